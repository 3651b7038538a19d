package io.braid.internal.protocol.striping;

/** Bytes acknowledged per time spent with data outstanding, over a sliding span of that time. */
public final class RateMeter {
    private static final long MIN_SPAN_NS = 16_000_000;

    /** From 100 MB/s on, copying costs a noticeable part of a core. */
    private static final double FAST_BYTES_PER_NS = 0.1;

    private double spanBytes;
    private double spanNs;
    private double bytesPerNs;
    private long totalBytes;
    private long busyNs;

    public RateMeter(double guessBytesPerNs) {
        bytesPerNs = guessBytesPerNs;
    }

    public void add(long newBytes, long newBusyNs, long roundTripNs) {
        totalBytes += newBytes;
        busyNs += newBusyNs;
        long fullSpanNs = Math.max(MIN_SPAN_NS, 3 * roundTripNs);
        double keepNs = (double) Math.max(fullSpanNs - newBusyNs, fullSpanNs / 4);
        if (spanNs > keepNs) {
            spanBytes *= keepNs / spanNs;
            spanNs = keepNs;
        }
        spanBytes += (double) newBytes;
        spanNs += (double) Math.max(1, newBusyNs);
        bytesPerNs = spanBytes / spanNs;
    }

    /** Always positive; a guess until {@link #isMeasured}. */
    public double bytesPerNs() {
        return Math.max(bytesPerNs, 1e-6);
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

    /** All the bytes that were measured. */
    long totalBytes() {
        return totalBytes;
    }
}
