package io.braid.internal.protocol.count;

import org.agrona.collections.Long2LongHashMap;

/**
 * The throughput of all links on one interface. Its clock runs only while one of this process's is loaded, so neither the gaps
 * between transfers nor links that gain at each other's cost show in it. One thread at a time.
 */
final class ThroughputMeter {
    /** Several time slices of a busy host. */
    private static final long MIN_EPOCH_NS = 24_000_000;

    /** TCP adjusts its window once in a round trip. */
    private static final int EPOCH_ROUND_TRIPS = 8;

    /** Bytes count a chunk at a time, so an epoch spans this many on each stream. */
    private static final int EPOCH_CHUNKS = 6;

    /** What one link has had acknowledged since it last reported. Only that link writes it, so it needs no monitor. */
    static final class Tally {
        private final long peerId;
        private long bytes;
        private int chunks;
        private long peerTotalBytes;
        private long roundTripNs;
        private long measurement = -1;

        Tally(long peerId) {
            this.peerId = peerId;
        }

        void add(long newBytes, long newPeerTotalBytes) {
            bytes += newBytes;
            chunks++;
            peerTotalBytes = Math.max(peerTotalBytes, newPeerTotalBytes);
        }
    }

    /** What each peer had received from anyone at its latest acknowledgement, since the clock last stopped. */
    private final Long2LongHashMap peerTotals = new Long2LongHashMap(0);

    private final SharedInterface shared;

    // The sums of all processes at the latest acknowledgement. The first is 0 if the clock has stopped since.
    private long sharedBytes;
    private long sharedLinkNs;

    private long unsharedLinkNs;
    private int loadedLinks;
    private long updatedNs;
    private long clockNs;
    private long roundTripNs;

    // The present measurement, which ends with the latest chunk.
    private long measurement;
    private long fromNs;
    private long toNs;

    /** The time for which each link was loaded, summed. */
    private long linkNs;

    private long longestGapNs;
    private long bytes;
    private long othersBytes;
    private long siblingsBytes;
    private long siblingsLinkNs;
    private int chunks;
    private int links;

    /** Slow starts, and the bursts that shapers allow, are left out of a measurement. */
    private boolean warmingUp = true;

    private boolean repeated;

    ThroughputMeter(SharedInterface shared) {
        this.shared = shared;
    }

    void onLoadChanged(Tally link, boolean loaded, long nowNs) {
        add(link, nowNs);
        if (loadedLinks == 0) {
            // No acknowledgement can come sooner, however fast the network is.
            updatedNs += link.roundTripNs;
        }
        loadedLinks += loaded ? 1 : -1;
        if (loadedLinks == 0) {
            peerTotals.clear();
            sharedBytes = 0;
        }
    }

    void onTick(Tally link, long linkRoundTripNs, long nowNs) {
        link.roundTripNs = linkRoundTripNs;
        roundTripNs = Math.max(roundTripNs, linkRoundTripNs);
        add(link, nowNs);
    }

    private void add(Tally link, long nowNs) {
        // Links on different threads may report their times slightly out of order.
        if (loadedLinks == 0 || nowNs - updatedNs > 0) {
            clockNs += loadedLinks == 0 ? 0 : nowNs - updatedNs;
            linkNs += loadedLinks * (nowNs - updatedNs);
            unsharedLinkNs += loadedLinks * (nowNs - updatedNs);
            updatedNs = nowNs;
        }
        if (link.chunks == 0) {
            return;
        }
        longestGapNs = Math.max(longestGapNs, clockNs - toNs);
        toNs = clockNs;
        links += link.measurement == measurement ? 0 : 1;
        link.measurement = measurement;
        bytes += link.bytes;
        chunks += link.chunks;
        long peerTotalBefore = peerTotals.get(link.peerId);
        if (link.peerTotalBytes > peerTotalBefore) {
            peerTotals.put(link.peerId, link.peerTotalBytes);
        }
        if (peerTotalBefore > 0) {
            othersBytes += Math.max(0, link.peerTotalBytes - peerTotalBefore) - link.bytes;
        }
        share(link.bytes);
        link.bytes = 0;
        link.chunks = 0;
    }

    /** Tells the other processes on the interface what this one has done, and learns the same of them. */
    private void share(long newBytes) {
        long allBytes = shared.addBytes(newBytes);
        long allLinkNs = shared.addLinkTime(unsharedLinkNs);
        if (sharedBytes != 0) {
            siblingsBytes += Math.max(0, allBytes - sharedBytes - newBytes);
            siblingsLinkNs += Math.max(0, allLinkNs - sharedLinkNs - unsharedLinkNs);
        }
        sharedBytes = allBytes;
        sharedLinkNs = allLinkNs;
        unsharedLinkNs = 0;
    }

    /**
     * How many epochs the measurement spans, with this many streams on each link. It says nothing below one.
     *
     * @param rough only time counts
     */
    double epochs(int streams, boolean rough) {
        double epochs = Math.min(
                (double) (toNs - fromNs) / epochNs(),
                rough ? chunks : (double) chunks / (EPOCH_CHUNKS * streams * Math.max(1, links)));
        if (warmingUp) {
            if (epochs >= 0.5) {
                warmingUp = false;
                clear();
            }
            return 0;
        }
        // One long gap is a process that was paused. Two in a row are how the network is.
        if (epochs >= 1 && longestGapNs > (toNs - fromNs) / 3 && !repeated && !rough) {
            restart();
            repeated = true;
            return 0;
        }
        return epochs;
    }

    long epochNs() {
        return Math.max(MIN_EPOCH_NS, EPOCH_ROUND_TRIPS * roundTripNs);
    }

    /** Starts a new measurement, with a warm-up. */
    void restart() {
        next();
        fromNs = clockNs;
        toNs = clockNs;
        warmingUp = true;
    }

    /** Starts a new measurement where this one ends. */
    void next() {
        repeated = false;
        clear();
    }

    private void clear() {
        measurement++;
        fromNs = toNs;
        linkNs = 0;
        longestGapNs = 0;
        roundTripNs = 0;
        bytes = 0;
        othersBytes = 0;
        siblingsBytes = 0;
        siblingsLinkNs = 0;
        chunks = 0;
        links = 0;
    }

    /** All the time for which a link has been loaded. */
    long clockNs() {
        return clockNs;
    }

    /** The measurement so far. */
    Throughput read(int streams) {
        double spanNs = (double) (toNs - fromNs);
        return new Throughput(
                streams,
                (bytes + siblingsBytes) / spanNs,
                bytes / Math.max((double) linkNs, spanNs) / streams,
                Math.max(0, othersBytes) / spanNs,
                2 * siblingsBytes > bytes);
    }

    /** How many of this process's have moved data, and how many of the others' were loaded on average. */
    double links() {
        return links + (double) siblingsLinkNs / (toNs - fromNs);
    }
}
