package io.braid.internal.protocol.striping;

/** A path's round trip: the least time from queueing a frame to its acknowledgement. */
public final class RoundTripEstimator {
    /** Long enough for a queue to have been empty once, and short beside a second after a route has changed. */
    private static final long WINDOW_NS = 250_000_000;

    private static final long NONE = Long.MAX_VALUE;

    private long leastNs = NONE;
    private long leastEverNs = NONE;
    private long windowLeastNs = NONE;
    private long windowStartNs;

    public void add(long sampleNs, long nowNs) {
        if (windowLeastNs == NONE) {
            windowStartNs = nowNs;
        }
        leastNs = Math.min(leastNs, sampleNs);
        leastEverNs = Math.min(leastEverNs, sampleNs);
        windowLeastNs = Math.min(windowLeastNs, sampleNs);
        if (nowNs - windowStartNs >= WINDOW_NS) {
            // The short chunks that the scheduler queues must not pass for a longer route, or it would feed itself.
            if (windowLeastNs > 4 * leastNs + 3 * ChunkScheduler.MAX_CHUNK_NS) {
                leastNs = windowLeastNs * 3 / 4;
            }
            windowLeastNs = NONE;
        }
    }

    /** The next sample counts however long it is. */
    public void forget() {
        leastNs = NONE;
    }

    /** It follows a route that becomes longer. On a slow link that carries only long chunks, it includes one. */
    public long ns() {
        return leastNs == NONE ? 0 : leastNs;
    }

    /** No queue of the link's own making can raise this one. */
    long leastEverNs() {
        return leastEverNs == NONE ? 0 : leastEverNs;
    }
}
