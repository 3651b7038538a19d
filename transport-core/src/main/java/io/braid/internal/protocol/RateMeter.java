package io.braid.internal.protocol;

/** Bytes acknowledged per time spent with data outstanding, over a sliding span of that time. */
final class RateMeter {
    private double bytes;
    private double busyNs;
    private double bytesPerNs;

    RateMeter(double guessBytesPerNs) {
        bytesPerNs = guessBytesPerNs;
    }

    void add(long newBytes, long newBusyNs, long spanNs) {
        double keepNs = Math.max(spanNs - newBusyNs, spanNs / 4);
        if (busyNs > keepNs) {
            bytes *= keepNs / busyNs;
            busyNs = keepNs;
        }
        bytes += (double) newBytes;
        busyNs += (double) Math.max(1, newBusyNs);
        bytesPerNs = bytes / busyNs;
    }

    /** Always positive. */
    double bytesPerNs() {
        return Math.max(bytesPerNs, 1e-6);
    }
}
