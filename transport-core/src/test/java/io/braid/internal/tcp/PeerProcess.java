package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.util.Wakeup;
import io.braid.testing.Await;
import io.braid.testing.Program;
import io.braid.testing.Variables;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** An engine in a process of its own. It obeys one command a line, and answers each with a line. */
final class PeerProcess implements AutoCloseable {
    private final Process process;
    private final BufferedReader answers;
    private final PrintStream commands;

    /** Starts it, behind {@code prefix} if that is a command such as {@code ip netns exec}. */
    PeerProcess(String variables, String... prefix) throws IOException {
        List<String> words = new ArrayList<>(List.of(prefix));
        words.addAll(List.of(Program.JAVA, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp"));
        words.addAll(List.of(System.getProperty("java.class.path"), PeerProcess.class.getName()));
        ProcessBuilder builder = new ProcessBuilder(words).redirectError(ProcessBuilder.Redirect.DISCARD);
        builder.environment().putAll(Variables.parse(variables));
        process = builder.start();
        answers = new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8));
        commands = new PrintStream(process.getOutputStream(), true, StandardCharsets.UTF_8);
    }

    void tell(String command) {
        commands.println(command);
    }

    String answer() {
        try {
            return answers.readLine();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    String ask(String command) {
        tell(command);
        return answer();
    }

    byte[] address() {
        return HexFormat.of().parseHex(ask("address"));
    }

    static String connect(byte[] address) {
        return "connect " + HexFormat.of().formatHex(address);
    }

    /** Returns once all its threads have stopped, which on a busy host is well after the signal. */
    void freeze() throws IOException, InterruptedException {
        signal("STOP");
        Await.until("the peer has stopped", () -> {
            File[] threads = new File("/proc/" + process.pid() + "/task").listFiles();
            return threads == null
                    || Arrays.stream(threads)
                            .allMatch(thread -> ProcFiles.field(thread + "/status", "State:")
                                    .startsWith("T"));
        });
    }

    void resume() throws IOException, InterruptedException {
        signal("CONT");
    }

    private void signal(String name) throws IOException, InterruptedException {
        Program.run(0, Map.of(), "sh", "-c", "kill -" + name + " " + process.pid());
    }

    int exitStatus() throws InterruptedException {
        return process.waitFor();
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }

    public static void main(String[] arguments) throws Exception {
        loadAllClasses();
        Commands servant = new Commands();
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = lines.readLine(); line != null && !line.equals("exit"); line = lines.readLine()) {
            try {
                System.out.println(servant.obey(line.split(" ", -1)));
            } catch (BraidException | AssertionError e) {
                System.out.println(e);
            }
        }
    }

    /** Unlike the jar that users have, a folder of classes cannot be read once descriptors have run out. */
    private static void loadAllClasses() throws Exception {
        Path folder = Path.of(Program.origin(TcpEngine.class));
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.toList()) {
                String name = folder.relativize(file).toString().replace('/', '.');
                if (name.endsWith(".class")) {
                    Class.forName(name.substring(0, name.lastIndexOf('.')), false, PeerProcess.class.getClassLoader());
                }
            }
        }
    }

    /** Commands that move messages act on the first link. */
    private static final class Commands {
        private final Engine engine = Engines.open(Config.of(System.getenv()));
        private final Acceptor acceptor = engine.listen(0);
        private Channel first;
        private boolean sending;
        private CheckedTraffic traffic;
        private FixedAddressEngine.PairSource fixedAddress;

        Object obey(String[] words) throws IOException {
            return switch (words[0]) {
                case "address" -> HexFormat.of().formatHex(acceptor.address());
                case "connect" -> {
                    Channel channel = engine.connect(0, HexFormat.of().parseHex(words[1]));
                    Await.until("it is connected", channel::isConnected);
                    yield adopt(channel, true);
                }
                case "accept" -> adopt(TcpFixture.accept(acceptor), false);
                case "serve" -> {
                    fixedAddress = fixedAddressEngine().listenAt(socketAddress(words), "secret");
                    yield "ok";
                }
                case "join" -> {
                    fixedAddress = fixedAddressEngine().connectTo(socketAddress(words), "secret");
                    yield adopt(takePair().in(), false);
                }
                case "admit" -> adopt(takePair().out(), true);
                case "move" -> move(Long.parseLong(words[1]), Integer.parseInt(words[2]));
                case "close" -> {
                    engine.close();
                    yield "ok";
                }
                case "post" -> {
                    traffic.advanceTo(Long.parseLong(words[1]));
                    // As a caller that goes to sleep, so that the grant leaves now.
                    first.signalOnProgress(new Wakeup());
                    yield "ok";
                }
                case "spawn" -> new ProcessBuilder("sleep", "20").start().pid();
                case "streams" -> TcpFixture.report(engine).streams;
                case "bytes" -> TcpFixture.report(engine).bytesByDevice.getOrDefault(words[1], 0L);
                case "fallbacks" -> TcpFixture.report(engine).totals.zeroCopyFallbacks;
                case "zero-copy-bytes" -> TcpFixture.report(engine).totals.zeroCopyBytes;
                default -> throw new IllegalArgumentException(words[0]);
            };
        }

        private static FixedAddressEngine fixedAddressEngine() {
            return (FixedAddressEngine) TcpFixture.engine("");
        }

        private static InetSocketAddress socketAddress(String[] words) {
            return new InetSocketAddress(words[1], Integer.parseInt(words[2]));
        }

        private FixedAddressEngine.LinkPair takePair() {
            FixedAddressEngine.LinkPair[] pair = new FixedAddressEngine.LinkPair[1];
            Await.until("a pair of links is ready", () -> (pair[0] = fixedAddress.poll()) != null);
            return pair[0];
        }

        private String adopt(Channel channel, boolean sends) {
            if (first == null) {
                first = channel;
                sending = sends;
            }
            return "ok";
        }

        private String move(long upTo, int sizeBytes) {
            traffic = traffic != null ? traffic : new CheckedTraffic(first, sending, number -> sizeBytes);
            Await.until(upTo + " messages have moved", () -> traffic.advanceTo(upTo));
            return "ok";
        }
    }
}
