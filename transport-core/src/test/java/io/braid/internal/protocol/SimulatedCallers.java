package io.braid.internal.protocol;

import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import io.braid.testing.Payloads;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.LongToIntFunction;

/**
 * The callers at both ends of a simulated link. Like NCCL they reuse a buffer as soon as it is handed back, so a read
 * or a write that comes too late shows.
 */
final class SimulatedCallers {
    private static final byte SCRIBBLE = 0x5a;
    private static final int SLACK_BYTES = 64;

    private final Simulation simulation;
    private final LongToIntFunction sizeOf;
    private final ArrayDeque<ByteBuffer> freeSends = new ArrayDeque<>();
    private final ArrayDeque<ByteBuffer> freeReceives = new ArrayDeque<>();
    private final ArrayDeque<ByteBuffer> sends = new ArrayDeque<>();
    private final ArrayDeque<ByteBuffer> receives = new ArrayDeque<>();
    private final ByteBuffer scribbled;
    private long postedSends;
    private long postedReceives;
    long sent;
    long received;
    long receivedBytes;

    /** Whether receives are read before they finish, as a GPU does under NCCL's LL protocols. */
    boolean watching;

    /** The first message that is not noise. */
    long compressibleFrom = Long.MAX_VALUE;

    SimulatedCallers(Simulation simulation, int inFlight, int maxBytes, LongToIntFunction sizeOf) {
        this.simulation = simulation;
        this.sizeOf = sizeOf;
        scribbled = scribble(ByteBuffer.allocateDirect(maxBytes + SLACK_BYTES));
        for (int i = 0; i < inFlight; i++) {
            freeSends.add(ByteBuffer.allocateDirect(maxBytes));
            freeReceives.add(scribble(ByteBuffer.allocateDirect(maxBytes + SLACK_BYTES)));
        }
    }

    /** Collects finished sends, and posts more up to message {@code limit}. */
    void send(long limit) {
        while (!sends.isEmpty() && simulation.sender.take() != Channel.PENDING) {
            freeSends.add(scribble(sends.remove()));
            sent++;
        }
        while (postedSends < limit && !freeSends.isEmpty()) {
            ByteBuffer payload =
                    Payloads.fill(freeSends.element(), content(postedSends), sizeOf.applyAsInt(postedSends));
            simulation.sender.post(Memory.addressOf(payload), payload.limit(), simulation.nowNs);
            sends.add(freeSends.remove());
            postedSends++;
        }
    }

    /** Reuses the buffers of the sends that a closed link has cancelled. */
    void reuseCancelled() {
        sends.forEach(SimulatedCallers::scribble);
        sends.clear();
    }

    /** Checks finished receives, and posts more up to message {@code limit}. */
    void receive(long limit) {
        while (!receives.isEmpty()) {
            long sizeBytes = simulation.receiver.take();
            if (sizeBytes == Channel.PENDING) {
                checkWatched();
                break;
            }
            ByteBuffer space = receives.remove();
            int expected = sizeOf.applyAsInt(received);
            check(sizeBytes == expected, "message " + received + " has " + sizeBytes + " bytes, not " + expected);
            check(Payloads.matches(space, content(received), expected), "message " + received + " has wrong bytes");
            check(space.slice(expected, SLACK_BYTES).equals(scribbled.slice(0, SLACK_BYTES)), "a write past the end");
            freeReceives.add(scribble(space));
            received++;
            receivedBytes += sizeBytes;
        }
        while (postedReceives < limit && !freeReceives.isEmpty()) {
            ByteBuffer space = freeReceives.element();
            check(space.equals(scribbled), "a write to a buffer that was handed back");
            if (watching) {
                simulation.receiver.postWatched(Memory.addressOf(space), space.capacity(), simulation.nowNs);
            } else {
                simulation.receiver.post(Memory.addressOf(space), space.capacity(), simulation.nowNs);
            }
            receives.add(freeReceives.remove());
            postedReceives++;
        }
    }

    private long content(long number) {
        return number < compressibleFrom ? number : number + Payloads.COMPRESSIBLE;
    }

    private void checkWatched() {
        ByteBuffer space = receives.element();
        check(
                !watching
                        || space.equals(scribbled)
                        || Payloads.matches(space, content(received), sizeOf.applyAsInt(received)),
                "a watched receive shows bytes that are not checked");
    }

    /** Keeps both ends busy, and returns the rate in bytes per nanosecond. */
    double stream(long lengthNs) {
        long before = receivedBytes;
        for (long untilNs = simulation.nowNs + lengthNs; simulation.nowNs < untilNs; simulation.step()) {
            receive(Long.MAX_VALUE);
            send(Long.MAX_VALUE);
        }
        return (double) (receivedBytes - before) / lengthNs;
    }

    static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }

    private static ByteBuffer scribble(ByteBuffer buffer) {
        Memory.fill(Memory.addressOf(buffer), buffer.capacity(), SCRIBBLE);
        return buffer.clear();
    }
}
