package io.braid.internal.cli.launch;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * A shell process that signals the ranks, and that ends them once its input closes: so they cannot outlive this
 * process, however it dies. Where setsid exists, each rank leads a process group, and its children go with it.
 */
final class ProcessReaper implements AutoCloseable {
    private final Optional<Path> setsid = Shell.find("setsid");
    private final Process shell;
    private final PrintStream commands;

    private ProcessReaper(String script, Duration gracePeriod) throws IOException {
        String tenths = Long.toString(gracePeriod.toMillis() / 100);
        shell = inOwnGroup(new ProcessBuilder("/bin/sh", "-c", script, "braid-reaper", tenths))
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.DISCARD)
                .start();
        commands = new PrintStream(shell.getOutputStream(), true, StandardCharsets.US_ASCII);
    }

    static ProcessReaper start(Duration gracePeriod) throws IOException {
        try (InputStream script =
                Objects.requireNonNull(ProcessReaper.class.getResourceAsStream("process-reaper.sh"))) {
            return new ProcessReaper(new String(script.readAllBytes(), StandardCharsets.US_ASCII), gracePeriod);
        }
    }

    Process launch(ProcessBuilder builder) throws IOException {
        Process process = inOwnGroup(builder).start();
        commands.println("watch " + target(process));
        return process;
    }

    /** Ends what a finished rank left running, and forgets its id before the system can use that again. */
    void release(Process process) {
        commands.println("release " + target(process));
    }

    void signal(String name) {
        commands.println("signal " + name);
    }

    /** Sends the signal, and SIGKILL to whatever is left after the grace period. */
    void stop(String name) {
        commands.println("stop " + name);
    }

    /** Stops the ranks that still run, and waits for that. */
    @Override
    public void close() {
        commands.close();
        shell.onExit().join();
    }

    private String target(Process process) {
        return (setsid.isPresent() ? "-" : "") + process.pid();
    }

    private ProcessBuilder inOwnGroup(ProcessBuilder builder) {
        List<String> command = new ArrayList<>(builder.command());
        setsid.ifPresent(program -> command.add(0, program.toString()));
        return builder.command(command);
    }
}
