package io.braid.internal.protocol.sweep;

import io.braid.internal.protocol.striping.StreamCountController;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToDoubleFunction;

/** Hosts on one switch. Each has a queue on its way out, and a port with a bounded queue on its way in. */
final class SwitchedNetwork {
    private static final long TIME_SLICE_NS = 3_000_000;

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
        final Queue egress = new Queue();
        final Queue port = new Queue();
        final StreamCountController controller = new StreamCountController();
        final AtomicLong receivedBytes = new AtomicLong();
        int flowCount;
        private long pausedFromNs;
        private long pausedUntilNs;

        /** Now, or the end of the time for which the process has lost its core. */
        long runsAtNs() {
            while (crowded && pausedUntilNs <= events.nowNs) {
                // A process gets less done in its first second.
                double slowness = 1 + 3 * Math.max(0, 1 - pausedUntilNs / 1e9);
                pausedFromNs = pausedUntilNs + (long) (random.nextDouble() * TIME_SLICE_NS);
                pausedUntilNs = pausedFromNs + (long) (random.nextExponential() * TIME_SLICE_NS / 2 * slowness);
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

    /** The cap of each flow of a host, by the order of dialling. */
    IntToDoubleFunction flowCap = number -> Double.POSITIVE_INFINITY;

    /** Whether processes must share their cores. */
    boolean crowded;

    private int hostCount;

    SwitchedNetwork(long seed, double lineRate, long roundTripNs, long portQueueNs) {
        this.random = new Random(seed);
        this.lineRate = lineRate;
        this.oneWayNs = roundTripNs / 2;
        this.portQueueNs = portQueueNs;
    }

    /** How long a small packet takes now. */
    long latencyNs(Host from, Host to) {
        return from.egress.delayNs() + to.port.delayNs() + oneWayNs;
    }
}
