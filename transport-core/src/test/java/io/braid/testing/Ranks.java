package io.braid.testing;

import io.braid.Settings;
import io.braid.collective.Communicator;
import io.braid.collective.Exchange;
import java.io.IOException;
import java.net.BindException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletionService;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Runs the ranks of a job as threads of this JVM, over real sockets on loopback. */
public final class Ranks {
    /** The work of one rank. */
    public interface Body<T> {
        void run(T argument) throws Exception;
    }

    /** The range ends below the ports that launchers derive. No spare of a rendezvous is a multiple of the step away. */
    private static final int FIRST_PORT = 10_000;

    private static final int PORT_STEP = 8;
    private static final int PORT_COUNT = 1200;
    private static final List<DatagramSocket> RESERVATIONS = new ArrayList<>();

    private Ranks() {}

    /** Loopback, on {@code epoll} or {@code jdk} sockets. The first means whatever the system has. */
    public static Settings on(String sockets) {
        return Settings.defaults()
                .with("NCCL_SOCKET_IFNAME", "lo")
                .with("BRAID_SOCKETS", sockets.equals("epoll") ? "auto" : sockets);
    }

    /** Forms a group, runs the body on each of its ranks, and closes them. */
    public static void run(int size, Settings settings, Body<Communicator> body) throws InterruptedException {
        Exchange exchange = exchange(size);
        Settings shared = settings.with("BRAID_LOCAL_SIZE", String.valueOf(size));
        each(size, rank -> {
            try (Communicator world = Communicator.form(rank, size, exchange, shared)) {
                body.run(world);
            }
        });
    }

    /** Runs the body for each number below {@code size} at once. The first failure ends the others. */
    @SuppressWarnings("FutureReturnValueIgnored") // The completion service hands them out again.
    public static void each(int size, Body<Integer> body) throws InterruptedException {
        ExecutorService threads = Executors.newFixedThreadPool(size);
        CompletionService<Integer> results = new ExecutorCompletionService<>(threads);

        for (int i = 0; i < size; i++) {
            int rank = i;
            results.submit(() -> {
                body.run(rank);
                return rank;
            });
        }
        try {
            for (int i = 0; i < size; i++) {
                results.take().get();
            }
        } catch (ExecutionException e) {
            throw new AssertionError("a rank failed: " + e.getCause(), e.getCause());
        } finally {
            threads.shutdownNow();
            threads.awaitTermination(30, TimeUnit.SECONDS);
        }
    }

    /** For one use by {@code size} threads. */
    public static Exchange exchange(int size) {
        List<String> texts = new CopyOnWriteArrayList<>();
        CountDownLatch all = new CountDownLatch(size);
        return text -> {
            texts.add(text);
            all.countDown();
            all.await();
            return texts;
        };
    }

    /**
     * A free TCP port that stays free, as do its neighbours and its spares. The kernel gives none of this range to a
     * socket by itself, and a UDP socket of the same number reserves it among the test JVMs for as long as this one runs.
     */
    public static synchronized int freePort() throws IOException {
        int start = new Random().nextInt(PORT_COUNT);
        for (int attempt = 0; ; attempt++) {
            int port = FIRST_PORT + PORT_STEP * ((start + attempt) % PORT_COUNT);
            try (Socket probe = new Socket()) {
                RESERVATIONS.add(new DatagramSocket(port, InetAddress.getLoopbackAddress()));
                probe.bind(new InetSocketAddress(port));
                return port;
            } catch (BindException taken) {
                if (attempt == PORT_COUNT) {
                    throw taken;
                }
            }
        }
    }
}
