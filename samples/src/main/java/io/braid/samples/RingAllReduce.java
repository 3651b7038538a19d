package io.braid.samples;

import io.braid.Link;
import io.braid.Listener;
import io.braid.Request;
import io.braid.Transport;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * A ring allreduce on the point-to-point API. To run it after {@code mvn package -DskipTests}:
 *
 * <pre>{@code
 * java -cp "target/braid/lib/braid/*" samples/src/main/java/io/braid/samples/RingAllReduce.java
 * }</pre>
 *
 * <p>Each rank cuts its data into one part per rank. The parts go round the ring twice: first each rank adds its own
 * numbers to the part that it receives, then the finished sums are passed on. For real work take {@code Communicator},
 * which also overlaps the adding with the transfer.
 */
public final class RingAllReduce {
    private RingAllReduce() {}

    /** Replaces the floats in {@code data}, a direct buffer in native byte order, by their sums over all ranks. */
    static void allReduce(int rank, int size, Link toNext, Link fromPrevious, ByteBuffer data) {
        ByteBuffer incoming = floats(data.capacity() / Float.BYTES / size + 1);
        for (int step = 0; step < 2 * (size - 1); step++) {
            boolean adding = step < size - 1;
            ByteBuffer part = part(data, rank - step - 1, size);
            // Post both before waiting for either: a send may wait for its receive, and every rank sends.
            Request receive = fromPrevious.receive(adding ? incoming : part);
            Request send = toNext.send(part(data, rank - step, size));
            receive.await();
            send.await();
            for (int offset = 0; adding && offset < part.capacity(); offset += Float.BYTES) {
                part.putFloat(offset, part.getFloat(offset) + incoming.getFloat(offset));
            }
        }
    }

    private static ByteBuffer part(ByteBuffer data, int index, int size) {
        long count = data.capacity() / Float.BYTES;
        int wrapped = Math.floorMod(index, size);
        int from = (int) (count * wrapped / size);
        int to = (int) (count * (wrapped + 1) / size);
        return data.slice(from * Float.BYTES, (to - from) * Float.BYTES).order(ByteOrder.nativeOrder());
    }

    static ByteBuffer floats(int count) {
        return ByteBuffer.allocateDirect(count * Float.BYTES).order(ByteOrder.nativeOrder());
    }

    /**
     * Runs one rank per buffer, each on a thread, over real sockets. Ranks in separate processes differ only in how
     * they learn the next rank's address: see {@code Address.toText()}.
     */
    static void runRanks(List<ByteBuffer> dataByRank) throws InterruptedException, ExecutionException {
        int size = dataByRank.size();
        ExecutorService threads = Executors.newFixedThreadPool(size);
        try (Transport transport = Transport.open()) {
            List<Listener> listeners =
                    dataByRank.stream().map(data -> transport.listen()).toList();
            List<Callable<Void>> ranks = new ArrayList<>();
            for (int index = 0; index < size; index++) {
                int rank = index;
                ranks.add(() -> {
                    try (Link toNext = transport.connect(
                                    listeners.get((rank + 1) % size).address());
                            Link fromPrevious = listeners.get(rank).accept(Duration.ofSeconds(30))) {
                        allReduce(rank, size, toNext, fromPrevious, dataByRank.get(rank));
                    }
                    return null;
                });
            }
            for (Future<Void> rank : threads.invokeAll(ranks)) {
                rank.get();
            }
        } finally {
            threads.shutdown();
        }
    }

    /** Sums a million floats over four ranks, and checks every one. */
    public static void main(String[] args) throws InterruptedException, ExecutionException {
        int count = 1_000_000;
        List<ByteBuffer> dataByRank = List.of(floats(count), floats(count), floats(count), floats(count));
        for (int rank = 0; rank < dataByRank.size(); rank++) {
            for (int i = 0; i < count; i++) {
                dataByRank.get(rank).putFloat(i * Float.BYTES, (float) (i + rank));
            }
        }
        runRanks(dataByRank);
        for (ByteBuffer data : dataByRank) {
            for (int i = 0; i < count; i++) {
                if (data.getFloat(i * Float.BYTES) != 4 * i + (0 + 1 + 2 + 3)) {
                    throw new IllegalStateException("element " + i + " is " + data.getFloat(i * Float.BYTES));
                }
            }
        }
        System.out.println("4 ranks hold the right sums of " + count + " floats");
    }
}
