package io.braid.internal.protocol.striping;

import java.util.ArrayList;
import java.util.List;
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

    /** One link's part of the measurement. */
    static final class Link {
        private final long peerId;
        private long markNs;
        private long bytes;
        private long busyNs;
        private double previousBytesPerNs;

        Link(long peerId) {
            this.peerId = peerId;
        }
    }

    /** Those that have moved data in this epoch. */
    private final List<Link> links = new ArrayList<>();

    private final Epoch latest = new Epoch();
    private final Long2LongHashMap peerTotals = new Long2LongHashMap(0);
    private int busyLinks;
    private long markNs;

    /** A warm-up is an epoch that is thrown away: it holds slow starts and the bursts that shapers allow. */
    private boolean warmingUp = true;

    private boolean repeated;
    private long busyNs;
    private long bytes;
    private long othersBytes;
    private int chunks;
    private long roundTripNs;
    private long lastChunkBusyNs;
    private long longestGapNs;
    private long totalBusyNs;

    long totalBusyNs() {
        return totalBusyNs;
    }

    boolean isWarmingUp() {
        return warmingUp;
    }

    void onBusyChanged(Link link, boolean busy, long nowNs) {
        link.markNs = nowNs;
        advanceTo(nowNs);
        busyLinks += busy ? 1 : -1;
        if (busyLinks == 0) {
            // What the peers receive during a pause says nothing about sharing.
            peerTotals.clear();
        }
    }

    void onAcknowledged(Link link, long newBytes, long peerTotalBytes, long nowNs) {
        advanceTo(nowNs);
        bytes += newBytes;
        chunks++;
        if (link.bytes == 0) {
            links.add(link);
        }
        link.bytes += newBytes;
        link.busyNs += Math.max(1, nowNs - link.markNs);
        link.markNs = nowNs;
        longestGapNs = Math.max(longestGapNs, busyNs - lastChunkBusyNs);
        lastChunkBusyNs = busyNs;
        long before = peerTotals.get(link.peerId);
        if (peerTotalBytes > before) {
            peerTotals.put(link.peerId, peerTotalBytes);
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
                || chunks * (warmingUp ? 2 : 1) < EPOCH_CHUNKS * streams * links.size()) {
            return null;
        }
        // One long silence is a process that was paused. Two in a row are how the network is.
        boolean paused = longestGapNs > lastChunkBusyNs / 3 && !repeated;
        boolean valid = !warmingUp && !paused;
        latest.streams = streams;
        latest.links = links.size();
        latest.variation = measureLinks();
        latest.bytesPerNs = (double) bytes / lastChunkBusyNs;
        latest.othersBytesPerNs = (double) othersBytes / lastChunkBusyNs;
        repeated = paused && !warmingUp;
        warmingUp = false;
        startEpoch();
        return valid ? latest : null;
    }

    /** Returns {@link Epoch#variation}. */
    private double measureLinks() {
        double weighted = 0;
        double allNs = 0;
        for (int i = 0; i < links.size(); i++) {
            Link link = links.get(i);
            double rate = (double) link.bytes / link.busyNs;
            weighted +=
                    link.busyNs * Math.abs(rate - link.previousBytesPerNs) / Math.max(rate, link.previousBytesPerNs);
            allNs += (double) link.busyNs;
            link.previousBytesPerNs = rate;
        }
        return weighted / allNs;
    }

    private void startEpoch() {
        for (int i = 0; i < links.size(); i++) {
            links.get(i).bytes = 0;
            links.get(i).busyNs = 0;
        }
        busyNs -= lastChunkBusyNs;
        bytes = 0;
        othersBytes = 0;
        chunks = 0;
        links.clear();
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
