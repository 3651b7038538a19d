package io.braid.internal.protocol.striping;

/** Bytes acknowledged per time spent with data outstanding, over a sliding span of that time. */
public final class RateMeter {
    /** Several chunks, and several time slices of a busy host. */
    private static final long MIN_SPAN_NS = 16_000_000;

    /** From 100 MB/s on, copying costs a noticeable part of a core. */
    private static final double FAST_BYTES_PER_NS = 0.1;

    private double spanBytes;
    private double spanNs;
    private double bytesPerNs;
    private long busyNs;

    /** The guess counts for one chunk, since a shaper lets a flow start far faster than it can go on. */
    public RateMeter(double guessBytesPerNs) {
        bytesPerNs = guessBytesPerNs;
        spanNs = ChunkScheduler.MAX_CHUNK_NS;
        spanBytes = spanNs * guessBytesPerNs;
    }

    public void add(long newBytes, long newBusyNs, long roundTripNs) {
        busyNs += Math.max(1, newBusyNs);
        long fullSpanNs = Math.max(MIN_SPAN_NS, 3 * roundTripNs);
        double keepNs = (double) Math.max(fullSpanNs - newBusyNs, fullSpanNs / 4);
        if (spanNs > keepNs) {
            spanBytes *= keepNs / spanNs;
            spanNs = keepNs;
        }
        spanBytes += (double) newBytes;
        spanNs += (double) newBusyNs;
        bytesPerNs = spanBytes / spanNs;
    }

    /** Always positive; a guess until {@link #isMeasured}. */
    public double bytesPerNs() {
        return bytesPerNs;
    }

    public boolean isMeasured() {
        return busyNs > 0;
    }

    /** Whether it has been fast for longer than a burst lasts. */
    public boolean isFast() {
        return busyNs > MIN_SPAN_NS / 2 && bytesPerNs > FAST_BYTES_PER_NS;
    }

    /** All the time that was measured. */
    long busyNs() {
        return busyNs;
    }
}
