package io.braid.bridge;

import com.sun.jna.NativeLibrary;
import io.braid.Address;
import io.braid.Settings;
import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Log;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Obeys one command a line, on the link that it made last, and answers each with one line. */
public final class BridgeProcessMain {
    static final String ANSWER = "answer: ";

    private final BufferedReader commands =
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    private final List<String> log = new CopyOnWriteArrayList<>();
    private final List<NativeLibrary> loaded = new ArrayList<>();
    private Engine engine;
    private Acceptor acceptor;
    private Traffic link;

    private BridgeProcessMain() {}

    public static void main(String[] arguments) throws IOException {
        BridgeProcessMain process = new BridgeProcessMain();
        Log.redirect((level, line) -> process.log.add(line));
        for (String line = process.commands.readLine(); line != null; line = process.commands.readLine()) {
            try {
                System.out.println(ANSWER + "ok " + process.execute(line.split(" ", -1)));
            } catch (RuntimeException e) {
                System.out.println(ANSWER + e.getClass().getSimpleName() + " " + e.getMessage());
            }
        }
        if (process.engine != null) {
            process.engine.close();
        }
    }

    private Object execute(String[] words) throws IOException {
        switch (words[0]) {
            case "open" -> engine();
            case "listen" -> {
                acceptor = engine().listen(0);
                return Address.fromBytes(acceptor.address()).toText();
            }
            case "accept" -> {
                link = Traffic.accept(acceptor);
                acceptor.close();
            }
            case "connect" ->
                link = Traffic.connect(engine(), Address.fromText(words[1]).toBytes());
            case "post" ->
                link.post(
                        Arrays.stream(words).skip(1).mapToLong(Long::parseLong).toArray());
            case "await" -> {
                return link.awaitAll();
            }
            case "poll" -> {
                return link.channel().poll() == Channel.PENDING ? "pending" : "done";
            }
            case "await-failure" -> link.awaitFailure();
            case "register" -> link.registerBuffers();
            case "close" -> {
                return timed(link.channel()::close);
            }
            case "deregister" -> {
                return timed(link::deregisterOpenBuffers);
            }
            case "close-engine" -> {
                return timed(engine::close);
            }
            case "scrub" -> link.scrub();
            case "untouched" -> {
                return link.isUntouched();
            }
            // UCX warns on the C library's standard output, which is buffered.
            case "flush-output" ->
                NativeLibrary.getProcess().getFunction("fflush").invokeInt(new Object[] {null});
            case "exit" -> System.exit(0);
            case "backends" -> {
                return Traffic.backends(engine);
            }
            case "log" -> {
                return log;
            }
            case "mapped" -> {
                return Files.readString(Path.of("/proc/self/maps")).contains(words[1]);
            }
            case "load" -> loaded.add(NativeLibrary.getInstance(words[1]));
            case "null-checks" -> {
                return nullChecks();
            }
            case "collectives" -> {
                return collectives(Integer.parseInt(words[1]), Integer.parseInt(words[2]));
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        return "";
    }

    private Engine engine() {
        if (engine == null) {
            engine = Engines.open(Config.of(System.getenv()));
        }
        return engine;
    }

    private static long timed(Runnable action) {
        long startNs = System.nanoTime();
        action.run();
        return (System.nanoTime() - startNs) / 1_000_000;
    }

    /** Compiled code finds a null by taking SIGSEGV. */
    private static int nullChecks() {
        int caught = 0;
        String[] texts = {"a", null};
        for (int i = 1; i <= 200_000; i++) {
            try {
                caught += texts[i % 20_000 == 0 ? 1 : 0].length() - 1;
            } catch (NullPointerException e) {
                caught++;
            }
        }
        return caught;
    }

    /** Runs each collective on small and large data, and returns the names of those with a wrong result. */
    private List<String> collectives(int rank, int size) {
        List<String> wrong = new ArrayList<>();
        try (Communicator world = Communicator.form(rank, size, this::exchange, Settings.fromEnvironment())) {
            int rankSum = size * (size - 1) / 2;
            for (int count : new int[] {0, 5, 300_001}) {
                int[] all = IntStream.range(0, size * count).map(i -> i + rank).toArray();
                int[] part = Arrays.copyOf(all, count);
                int[] out = new int[size * count];
                world.allReduce(Tensor.of(all), Tensor.of(out), ReduceOp.SUM);
                check(wrong, "allReduce", out, i -> size * i + rankSum);
                world.allGather(Tensor.of(part), Tensor.of(out));
                check(wrong, "allGather", out, i -> i % count + i / count);
                world.allToAll(Tensor.of(all), Tensor.of(out));
                check(wrong, "allToAll", out, i -> rank * count + i % count + i / count);
                world.reduce(Tensor.of(all), Tensor.of(out), ReduceOp.MAX, 1);
                check(wrong, "reduce", rank == 1 ? out : new int[0], i -> i + size - 1);
                world.reduceScatter(Tensor.of(all), Tensor.of(part), ReduceOp.SUM);
                check(wrong, "reduceScatter", part, i -> size * (rank * count + i) + rankSum);
                world.broadcast(Tensor.of(all), 1);
                check(wrong, "broadcast", all, i -> i + 1);
                world.barrier();
            }
        }
        return wrong;
    }

    private static void check(List<String> wrong, String name, int[] got, IntUnaryOperator wanted) {
        if (!IntStream.range(0, got.length).allMatch(i -> got[i] == wanted.applyAsInt(i))) {
            wrong.add(name + " of " + got.length);
        }
    }

    private List<String> exchange(String text) throws IOException {
        System.out.println(ANSWER + text);
        return List.of(commands.readLine().split("\t", -1));
    }
}
