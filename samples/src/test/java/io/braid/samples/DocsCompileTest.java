package io.braid.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.testing.DocExamples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DocsCompileTest {
    private static final Path ROOT = Path.of(System.getProperty("braid.root"));

    @TempDir
    Path folder;

    /** The training page needs Spark and DJL, so the integrations compile it. */
    static List<Path> pages() throws IOException {
        try (Stream<Path> top = Files.list(ROOT);
                Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
            return Stream.concat(top, docs)
                    .filter(page -> page.toString().endsWith(".md") && !page.endsWith("training.md"))
                    .sorted()
                    .toList();
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void shouldCompileEveryJavaBlock(Path page) throws IOException {
        long fences = Files.readAllLines(page).stream()
                .filter(line -> line.strip().startsWith("```java"))
                .count();

        assertThat(DocExamples.assertCompile(page, folder)).isEqualTo(fences);
    }

    @Test
    void shouldNameTheLinesOfExamplesThatDoNotCompile() throws IOException {
        Path page = Files.writeString(folder.resolve("page.md"), """
                # A page
                ```java
                import java.io.File;
                link.shout(new File("x"));
                ```
                ```java
                package demo;
                public class Demo { Lnk link; }
                ```
                """);

        assertThatThrownBy(() -> DocExamples.assertCompile(page, folder))
                .hasMessageContainingAll("page.md:4: cannot find symbol", "page.md:8: cannot find symbol");
    }
}
