package io.braid.internal.protocol.striping;

import org.agrona.collections.Long2LongHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Measures all links on one interface together, in epochs of the time during which any of them is busy. So neither
 * pauses between transfers nor links that gain at each other's cost show in it. One thread at a time.
 */
final class ThroughputMeter {
    private static final int EPOCH_ROUND_TRIPS = 6;

    /** Bytes count a chunk at a time, so an epoch spans this many on each stream. */
    private static final int EPOCH_CHUNKS = 6;

    private final Epoch latest = new Epoch();
    private final Long2LongHashMap peerTotals = new Long2LongHashMap(0);
    private int busyLinks;
    private long markNs;

    /** A warm-up is an epoch that is thrown away: it holds slow starts and the bursts that shapers allow. */
    private boolean warmingUp = true;

    private boolean repeated;
    private long epoch;
    private long busyNs;
    private long bytes;
    private long othersBytes;
    private int chunks;
    private int links;
    private long roundTripNs;
    private long lastChunkBusyNs;
    private long longestGapNs;
    private long totalBusyNs;

    /** Counts up with each epoch. */
    long epoch() {
        return epoch;
    }

    long totalBusyNs() {
        return totalBusyNs;
    }

    boolean isWarmingUp() {
        return warmingUp;
    }

    void onBusyChanged(boolean busy, long nowNs) {
        advanceTo(nowNs);
        busyLinks += busy ? 1 : -1;
        if (busyLinks == 0) {
            // What the peers receive during a pause says nothing about sharing.
            peerTotals.clear();
        }
    }

    void onAcknowledged(long newBytes, boolean firstOfLink, long peerId, long peerTotalBytes, long nowNs) {
        advanceTo(nowNs);
        bytes += newBytes;
        chunks++;
        links += firstOfLink ? 1 : 0;
        longestGapNs = Math.max(longestGapNs, busyNs - lastChunkBusyNs);
        lastChunkBusyNs = busyNs;
        long before = peerTotals.get(peerId);
        if (peerTotalBytes > before) {
            peerTotals.put(peerId, peerTotalBytes);
        }
        if (before > 0) {
            othersBytes += Math.max(0, peerTotalBytes - before) - newBytes;
        }
    }

    void onRoundTrip(long linkRoundTripNs) {
        roundTripNs = Math.max(roundTripNs, linkRoundTripNs);
    }

    /** Forgets the epoch so far, and starts with a warm-up. */
    void restart() {
        warmingUp = true;
        startEpoch();
    }

    /** The epoch, if it has just become complete. It is valid until the next call. */
    @Nullable
    Epoch poll(int streams, long warmUpNs, long leastNs) {
        if (lastChunkBusyNs < Math.max(warmingUp ? warmUpNs : leastNs, EPOCH_ROUND_TRIPS * roundTripNs)
                || chunks * (warmingUp ? 2 : 1) < EPOCH_CHUNKS * streams * links) {
            return null;
        }
        // One long silence is a process that was paused. Two in a row are how the network is.
        boolean paused = longestGapNs > lastChunkBusyNs / 3 && !repeated;
        boolean valid = !warmingUp && !paused;
        latest.streams = streams;
        latest.links = links;
        latest.bytesPerNs = (double) bytes / lastChunkBusyNs;
        latest.othersBytesPerNs = (double) othersBytes / lastChunkBusyNs;
        repeated = paused && !warmingUp;
        warmingUp = false;
        startEpoch();
        return valid ? latest : null;
    }

    private void startEpoch() {
        epoch++;
        busyNs -= lastChunkBusyNs;
        bytes = 0;
        othersBytes = 0;
        chunks = 0;
        links = 0;
        roundTripNs = 0;
        lastChunkBusyNs = 0;
        longestGapNs = 0;
    }

    /** Links on different threads may report their times slightly out of order. */
    private void advanceTo(long nowNs) {
        if (busyLinks == 0) {
            markNs = nowNs;
        } else if (nowNs - markNs > 0) {
            busyNs += nowNs - markNs;
            totalBusyNs += nowNs - markNs;
            markNs = nowNs;
        }
    }
}
