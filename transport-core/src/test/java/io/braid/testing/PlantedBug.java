package io.braid.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import javax.tools.ToolProvider;

/**
 * One change to a source file in the package of a simulator, which has to notice it.
 *
 * @param right text that the class {@code type} has exactly once
 */
public record PlantedBug(String type, String right, String wrong) {
    private static final String CLASS_PATH = System.getProperty("java.class.path");

    /** Compiles the changed class into {@code folder}, and returns the output of the scenario, which must fail. */
    public String failureOf(Class<?> scenario, int seeds, Path folder) throws Exception {
        Path source = Path.of("src/main/java", scenario.getPackageName().replace('.', '/'), type + ".java");
        assertThat(source).content().containsOnlyOnce(right);
        Path broken = Files.writeString(
                folder.resolve(type + ".java"), Files.readString(source).replace(right, wrong));
        String[] options = {"-proc:none", "-cp", CLASS_PATH, "-d", folder.toString(), broken.toString()};
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, options))
                .isZero();
        String classPath = folder + File.pathSeparator + CLASS_PATH;
        return Program.run(1, Map.of(), Program.JAVA, "-cp", classPath, scenario.getName(), 0, seeds);
    }
}
