package io.braid.internal.codec;

/**
 * How fast all of a process's links together get their chunks over the wire, while any has some on its way. They share
 * the threads that would do the coding, so a slow stream among many is no sign of time to spare. Thread-safe.
 */
public final class WireRate {
    /** Several time slices of a busy host. */
    private static final double MEMORY_NS = 16e6;

    /** By then a link has found how many streams it needs. */
    private static final long SETTLING_NS = 250_000_000;

    private double spanBytes;
    private double spanNs;
    private long untilNs;
    private volatile long totalNs;
    private volatile double bytesPerNs = Double.POSITIVE_INFINITY;

    /** These bytes were on their way for {@code busyNs}, up to now. Other streams' may have been too. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // Only readers go without the monitor.
    synchronized void add(long bytes, long busyNs, long nowNs) {
        long newNs = spanBytes == 0 ? busyNs : Math.max(0, Math.min(busyNs, nowNs - untilNs));
        untilNs = spanBytes == 0 || newNs > 0 ? nowNs : untilNs;
        double kept = MEMORY_NS / (MEMORY_NS + (double) newNs);
        spanBytes = spanBytes * kept + (double) bytes;
        spanNs = spanNs * kept + (double) newNs;
        bytesPerNs = spanBytes / spanNs;
        totalNs += newNs;
    }

    /** Before that, what looks like a fast wire's limit may be that of the one thread which serves it. */
    boolean isSettled() {
        return totalNs > SETTLING_NS;
    }

    /** Infinite until it is measured. */
    double bytesPerNs() {
        return bytesPerNs;
    }
}
