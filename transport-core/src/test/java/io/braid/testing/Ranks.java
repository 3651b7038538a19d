package io.braid.testing;

import io.braid.Settings;
import io.braid.collective.Communicator;
import io.braid.collective.Exchange;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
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
    public static void each(int size, Body<Integer> body) throws InterruptedException {
        ExecutorService threads = Executors.newFixedThreadPool(size);
        CompletionService<Integer> results = new ExecutorCompletionService<>(threads);
        List<Object> futures = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            int rank = i;
            futures.add(results.submit(() -> {
                body.run(rank);
                return rank;
            }));
        }
        try {
            for (int i = 0; i < futures.size(); i++) {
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

    /** A loopback port that was free a moment ago. */
    public static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }
}
