package io.braid.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs Jazzer in a JVM of its own, since it instruments classes and ends the process when it is done. */
public final class Fuzzing {
    private Fuzzing() {}

    /**
     * Fails if {@code target}'s {@code public static void fuzzerTestOneInput} throws for any input. The properties
     * {@code fuzz.runs} and {@code fuzz.seed} make a longer or another run.
     *
     * @param scratch an empty folder
     * @param seeds valid inputs to start from
     */
    public static void run(Class<?> target, int runs, Path scratch, List<byte[]> seeds)
            throws IOException, InterruptedException {
        Needs.that(System.getProperty("os.name").equals("Linux"), "Jazzer is only run on Linux");
        Path corpus = Files.createDirectories(scratch.resolve("corpus"));
        for (int i = 0; i < seeds.size(); i++) {
            Files.write(corpus.resolve("seed-" + i), seeds.get(i));
        }
        Path log = scratch.resolve("jazzer.log");
        Process jazzer = new ProcessBuilder(
                        Program.JAVA,
                        "-ea",
                        "-Xmx512m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        "com.code_intelligence.jazzer.Jazzer",
                        "--target_class=" + target.getName(),
                        "--instrumentation_includes=io.braid.**",
                        "--custom_hook_includes=io.braid.**",
                        // A child inherits the peak resident size of the JVM that runs the tests.
                        "-rss_limit_mb=0",
                        "-malloc_limit_mb=256",
                        "-runs=" + Integer.getInteger("fuzz.runs", runs),
                        "-seed=" + Integer.getInteger("fuzz.seed", 1),
                        corpus.toString())
                .directory(scratch.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            boolean ended = jazzer.waitFor(1, TimeUnit.HOURS);
            String output = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
            assertThat(ended && jazzer.exitValue() == 0)
                    .as("Jazzer ends without a finding:%n%s", output.substring(Math.max(0, output.length() - 6000)))
                    .isTrue();
            assertThat(output).contains("Instrumented io.braid.", "Done ");
        } finally {
            jazzer.destroyForcibly();
        }
    }
}
