package io.braid.bridge;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Program;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A process that runs {@link BridgeProcessMain}, and the commands to it. */
public final class BridgeProcess implements AutoCloseable {
    private final Process process;
    private final PrintStream commands;
    private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();
    private final List<String> otherOutput = new CopyOnWriteArrayList<>();

    private volatile boolean ended;

    /** @param prefix a command that runs the JVM, such as "env LD_PRELOAD=..." */
    public BridgeProcess(Map<String, String> variables, String... prefix) throws IOException {
        List<String> command = new ArrayList<>(List.of(prefix));
        command.addAll(List.of(Program.JAVA, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx64m"));
        command.addAll(List.of("-XX:ErrorFile=target/hs_err_%p.log", "-cp", System.getProperty("java.class.path")));
        command.add(BridgeProcessMain.class.getName());
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().putAll(variables);
        process = builder.start();
        commands = new PrintStream(process.getOutputStream(), true, StandardCharsets.UTF_8);
        Thread reader = new Thread(this::read);
        reader.setDaemon(true);
        reader.start();
    }

    private void read() {
        try (BufferedReader lines = process.inputReader(StandardCharsets.UTF_8)) {
            lines.lines().forEach(line -> {
                if (line.startsWith(BridgeProcessMain.ANSWER)) {
                    answers.add(line.substring(BridgeProcessMain.ANSWER.length()));
                } else if (!line.startsWith("WARNING: ") && !line.isEmpty()) {
                    // Newer JDKs warn of native access.
                    otherOutput.add(line);
                }
            });
        } catch (IOException | UncheckedIOException e) {
            otherOutput.add(e.toString());
        }
        ended = true;
        answers.add("the process ended: " + otherOutput);
    }

    /** Makes a link from this process to {@code receiver}. */
    public void linkTo(BridgeProcess receiver) throws InterruptedException {
        send("connect " + receiver.run("listen"));
        receiver.run("accept");
        assertThat(answer()).isEqualTo("ok ");
    }

    public void send(String command) {
        commands.println(command);
    }

    /** "ok" and a result, or an exception's simple name and its message. */
    public String answer() throws InterruptedException {
        String answer = answers.poll(ended ? 1 : 90, TimeUnit.SECONDS);
        assertThat(answer).as("an answer in time, beside %s", otherOutput).isNotNull();
        return answer;
    }

    public String attempt(String command) throws InterruptedException {
        send(command);
        return answer();
    }

    /** The result of a command that must succeed. */
    public String run(String command) throws InterruptedException {
        String answer = attempt(command);
        assertThat(answer).as(command).startsWith("ok ");
        return answer.substring(3);
    }

    /** Whatever else the process has written. */
    public List<String> otherOutput() {
        return otherOutput;
    }

    public void signal(String name) throws IOException, InterruptedException {
        Program.run(0, Map.of(), "sh", "-c", "kill -" + name + " " + process.pid());
    }

    public void kill() throws InterruptedException {
        process.destroyForcibly().waitFor();
    }

    public boolean exitsWithin(Duration timeout) throws InterruptedException {
        return process.waitFor(timeout.toMillis(), TimeUnit.MILLISECONDS);
    }

    public int awaitExit() throws InterruptedException {
        assertThat(process.waitFor(60, TimeUnit.SECONDS)).isTrue();
        return process.exitValue();
    }

    /** Lets the process close its engine and exit, and kills it if it does not. */
    @Override
    public void close() throws InterruptedException {
        commands.close();
        if (!process.waitFor(10, TimeUnit.SECONDS)) {
            kill();
        }
    }
}
