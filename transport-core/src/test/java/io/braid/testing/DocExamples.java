package io.braid.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Compiles the {@code java} blocks of a Markdown page against the test class path. A block is a whole source file if it
 * declares a type in its first column. Any other block is statements, after optional imports, and may use what
 * {@link #WRAPPER} declares.
 */
public final class DocExamples {
    private static final Pattern BLOCK = Pattern.compile("(?ms)^ *```java *\n(.*?)^ *```");
    private static final Pattern TYPE =
            Pattern.compile("(?m)^((public|final|abstract) )*(class|record|interface|enum) ");
    private static final Pattern PACKAGE = Pattern.compile("\\A\\s*(package [^;]+;)?");
    private static final Pattern OWN_IMPORTS = Pattern.compile("\\A(\\s*import [^;]+;)*");
    private static final String IMPORTS = "import io.braid.*; import io.braid.collective.*; import java.nio.*;"
            + " import java.time.*; import java.util.*; ";
    private static final String WRAPPER = "abstract class Example { Communicator world; Transport transport; Link link;"
            + " abstract float[] compute(int rank, int size); void run() throws Exception { ";

    private DocExamples() {}

    /** Fails with the page's own line numbers if a block does not compile, and returns how many blocks it has. */
    public static int assertCompile(Path page, Path outputDir) throws IOException {
        String text = Files.readString(page);
        List<String> errors = new ArrayList<>();
        int blocks = 0;
        for (Matcher block = BLOCK.matcher(text); block.find(); blocks++) {
            long linesBefore = text.substring(0, block.start(1)).lines().count();
            for (Diagnostic<?> found : compile(asSourceFile(block.group(1)), outputDir)) {
                if (found.getKind() == Diagnostic.Kind.ERROR) {
                    errors.add(page.getFileName() + ":" + (linesBefore + found.getLineNumber()) + ": "
                            + found.getMessage(Locale.ROOT));
                }
            }
        }
        assertThat(errors).as("errors in the Java examples").isEmpty();
        return blocks;
    }

    /** Adds no line breaks, so that line numbers still hold. */
    private static String asSourceFile(String block) {
        if (TYPE.matcher(block).find()) {
            return PACKAGE.matcher(block).replaceFirst("$0" + IMPORTS);
        }
        return IMPORTS + OWN_IMPORTS.matcher(block).replaceFirst("$0" + WRAPPER) + "}}";
    }

    private static List<Diagnostic<? extends JavaFileObject>> compile(String source, Path outputDir) {
        JavaFileObject file =
                new SimpleJavaFileObject(URI.create("string:///Example.java"), JavaFileObject.Kind.SOURCE) {
                    @Override
                    public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                        return source;
                    }

                    @Override
                    public boolean isNameCompatible(String simpleName, Kind kind) {
                        return !simpleName.endsWith("-info");
                    }
                };
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        List<String> options =
                List.of("-proc:none", "-cp", System.getProperty("java.class.path"), "-d", outputDir.toString());
        ToolProvider.getSystemJavaCompiler()
                .getTask(null, null, diagnostics, options, null, List.of(file))
                .call();
        return diagnostics.getDiagnostics();
    }
}
