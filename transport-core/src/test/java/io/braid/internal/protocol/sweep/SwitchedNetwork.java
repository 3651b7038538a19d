package io.braid.internal.protocol.sweep;

import io.braid.internal.protocol.count.SharedInterface;
import io.braid.internal.protocol.count.StreamCountController;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToDoubleFunction;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** Hosts on one switch. Each has a queue on its way out, and a port with a bounded queue on its way in. */
final class SwitchedNetwork {
    private static final long TIME_SLICE_NS = 3_000_000;
    private static final int LONG_PAUSE_EVERY = 400;
    private static final int CLOCK_JITTER_NS = 20_000;

    /** First in, first out, at the line rate. */
    final class Queue {
        private long freeNs;

        /** When these bytes will have left. */
        long add(int bytes) {
            freeNs = Math.max(freeNs, events.nowNs) + (long) (bytes / lineRate);
            return freeNs;
        }

        long delayNs() {
            return Math.max(0, freeNs - events.nowNs);
        }
    }

    /** One process, with what its links share. */
    final class Host {
        final long id = ++hostCount;
        final Queue egress;
        final Queue port;
        final StreamCountController controller;
        private final AtomicBuffer shared;
        final AtomicLong receivedBytes = new AtomicLong();
        private long pausedFromNs;
        private long pausedUntilNs;

        Host() {
            egress = new Queue();
            port = new Queue();
            shared = new UnsafeBuffer(ByteBuffer.allocateDirect(SharedInterface.MEMORY_BYTES));
            controller = new StreamCountController(new SharedInterface(shared, id));
        }

        /** Another process on the same machine. */
        Host(Host neighbour) {
            egress = neighbour.egress;
            port = neighbour.port;
            shared = neighbour.shared;
            controller = new StreamCountController(new SharedInterface(shared, id));
        }

        /** Now, or the end of the time for which the process has lost its core. */
        long runsAtNs() {
            while (crowded && pausedUntilNs <= events.nowNs) {
                // A process gets less done in its first second, and now and then it stops for many slices.
                double slowness =
                        random.nextInt(LONG_PAUSE_EVERY) == 0 ? 20 : 1 + 2 * Math.max(0, 1 - pausedUntilNs / 1e9);
                pausedFromNs = pausedUntilNs + (long) (random.nextDouble() * TIME_SLICE_NS);
                pausedUntilNs = pausedFromNs + (long) (random.nextExponential() * TIME_SLICE_NS / 3 * slowness);
            }
            return crowded && pausedFromNs <= events.nowNs ? pausedUntilNs : events.nowNs;
        }
    }

    final Events events = new Events();
    final Random random;

    /** In bytes per nanosecond, as are all rates here. */
    final double lineRate;

    final long oneWayNs;
    final long portQueueNs;

    /** The share of packets that is lost whatever the load. */
    double lossRate;

    /** The cap of a flow now, by the route that was drawn for it. */
    IntToDoubleFunction flowCap = route -> Double.POSITIVE_INFINITY;

    /** Whether what exceeds a flow's cap is dropped, and not queued. */
    boolean policed;

    /** Whether processes must share their cores. */
    boolean crowded;

    private int hostCount;

    SwitchedNetwork(long seed, double lineRate, long roundTripNs, long portQueueNs) {
        this.random = new Random(new SplittableRandom(seed).nextLong());
        this.lineRate = lineRate;
        this.oneWayNs = roundTripNs / 2;
        this.portQueueNs = portQueueNs;
    }

    /** A thread reads the clock before it gets a link's lock, so the times that a link is given are not in order. */
    long clockNs() {
        return events.nowNs - random.nextInt(CLOCK_JITTER_NS);
    }

    /** How long a small packet takes now. */
    long latencyNs(Host from, Host to) {
        return from.egress.delayNs() + to.port.delayNs() + oneWayNs;
    }
}
