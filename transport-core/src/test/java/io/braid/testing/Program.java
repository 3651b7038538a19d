package io.braid.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A child process whose two outputs go to one file. Closing it ends the process and all that it started. */
public final class Program implements AutoCloseable {
    /** The launcher of the JVM that runs the tests. */
    public static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();

    private static final Duration LIMIT = Duration.ofMinutes(8);

    private final Process process;
    private final Path outputFile;

    private Program(Process process, Path outputFile) {
        this.process = process;
        this.outputFile = outputFile;
    }

    /** Starts the command, with {@code variables} added to this process's environment. */
    public static Program start(Map<String, String> variables, Object... command) throws IOException {
        File output = Files.createTempFile("braid-test", ".log").toFile();
        List<String> words = Stream.of(command).map(String::valueOf).toList();
        ProcessBuilder builder =
                new ProcessBuilder(words).redirectErrorStream(true).redirectOutput(output);
        builder.environment().putAll(variables);
        return new Program(builder.start(), output.toPath());
    }

    /** Runs a command that must end with {@code status}, and returns its output. */
    public static String run(int status, Map<String, String> variables, Object... command)
            throws IOException, InterruptedException {
        try (Program program = start(variables, command)) {
            return program.await(status);
        }
    }

    /** The jar or folder that a class came from. */
    public static String origin(Class<?> type) throws URISyntaxException {
        return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI())
                .toString();
    }

    /** Waits for the process, which must end with {@code status}, and returns its output. */
    public String await(int status) throws IOException, InterruptedException {
        boolean ended = process.waitFor(LIMIT.toMillis(), TimeUnit.MILLISECONDS);
        String output = new String(Files.readAllBytes(outputFile), StandardCharsets.UTF_8);
        assertTrue(ended, () -> "still running after " + LIMIT + ":\n" + output);
        assertEquals(status, process.exitValue(), output);
        return output;
    }

    @Override
    public void close() throws IOException {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroyForcibly();
        descendants.forEach(ProcessHandle::destroyForcibly);
        Files.delete(outputFile);
    }
}
