package io.braid.internal.protocol;

import java.util.Arrays;

/**
 * Finds the sender's streams that are silent, stuck or slow, and gives them up. A replacement has another source port,
 * and so takes another path through the network.
 *
 * <p>A stream is blamed only while the peer is heard on others: a frozen peer costs no stream.
 */
final class StreamMonitor {
    /** What is known against one stream. */
    static final class Chart {
        /** Silent for too long: it gets no new work, and a replacement is dialled. */
        boolean suspect;

        /** It gets no new work, and is closed once it is idle. */
        boolean leaving;

        private long suspectSinceNs;
        private boolean peerHeardElsewhere;
        private long slowSinceBusyNs = -1;
        private long peerHeardNs;
    }

    /** A 250 Mbit/s flow: wrong in either direction costs one chunk. */
    private static final double FIRST_GUESS_BYTES_PER_NS = 0.03;

    /** The network may have become so slow that only the smallest chunks arrive before their stream is given up. */
    private static final int STALLED_GUESS_BYTES = 32 << 10;

    private static final long SILENCE_TIMEOUT_NS = 1_000_000_000;

    /** A peer that has just woken answers on all its streams within this time. */
    private static final long WAKING_NS = 100_000_000;

    private static final long MIN_STUCK_NS = 10_000_000;
    private static final long SLOW_FOR_NS = 40_000_000;
    private static final double SLOW_FRACTION = 1 / 3.0;
    private static final double FAIR_FRACTION = 0.75;

    /** Streams that still work are replaced at this rate at most, after a first burst. */
    private static final long REPLACEMENT_EVERY_NS = 500_000_000;

    private static final int REPLACEMENT_BURST = 24;

    private static final long PROBE_EVERY_NS = 500_000_000;
    private static final long PROBE_NS = 8_000_000;
    private static final int MAX_PROBE_BYTES = 256 << 10;

    private final Sender sender;
    private final ChunkScheduler scheduler;
    private double[] rates = new double[0];
    private long replacementsFromNs;
    private int fruitlessReplacements;
    private double typicalChunkNs;

    StreamMonitor(Sender sender, ChunkScheduler scheduler, long nowNs) {
        this.sender = sender;
        this.scheduler = scheduler;
        this.replacementsFromNs = nowNs - REPLACEMENT_BURST * REPLACEMENT_EVERY_NS;
    }

    void onProgress(OutStream stream, long timedNs, boolean payload) {
        stream.health.suspect = false;
        if (payload) {
            fruitlessReplacements = 0;
        }
        if (timedNs > 0) {
            // One very late chunk must not make the next look typical.
            double boundedNs = Math.min((double) timedNs, 4 * typicalChunkNs + MIN_STUCK_NS / 4.0);
            typicalChunkNs += (boundedNs - typicalChunkNs) / 16;
        }
    }

    void check(boolean bulkActive, long nowNs) {
        for (int i = 0; i < sender.streams.size(); i++) {
            OutStream stream = sender.streams.get(i);
            if (stream.health.leaving && stream.isIdle()) {
                sender.abort(stream);
            } else if (!stream.aborted && !stream.isIdle()) {
                checkSilence(stream, nowNs);
            }
        }
        for (int path = 0; bulkActive && sender.streams.size() > 1 && path < sender.pathCount(); path++) {
            double goodRate = goodRate(path);
            for (int i = 0; i < sender.streams.size(); i++) {
                OutStream stream = sender.streams.get(i);
                if (stream.path() == path && !stream.aborted && !stream.health.suspect) {
                    checkStuck(stream, goodRate, nowNs);
                    checkSlow(stream, goodRate, nowNs);
                }
            }
        }
    }

    private void checkSilence(OutStream stream, long nowNs) {
        Chart chart = stream.health;
        // Patience grows, so that a network too slow for one chunk a second still gets somewhere.
        long patienceNs = (SILENCE_TIMEOUT_NS << Math.min(fruitlessReplacements, 4)) + 4 * stream.roundTrip.ns();
        patienceNs +=
                (long) Math.min(2 * stream.waitingChunkBytes() / stream.rate.bytesPerNs(), 4 * SILENCE_TIMEOUT_NS);
        if (!chart.suspect && nowNs - stream.waitingSinceNs() > patienceNs) {
            chart.suspect = true;
            chart.suspectSinceNs = nowNs;
            chart.peerHeardElsewhere = false;
            sender.pingIdleStreams(nowNs);
        } else if (chart.suspect && !chart.peerHeardElsewhere && sender.heardNs - chart.suspectSinceNs > 0) {
            chart.peerHeardElsewhere = true;
            chart.suspectSinceNs = nowNs;
        } else if (chart.suspect && chart.peerHeardElsewhere && nowNs - chart.suspectSinceNs > WAKING_NS) {
            sender.onStreamError(stream, "a stream went silent");
            if (!anyOtherSuspect() && stream.holdsPayload()) {
                fruitlessReplacements++;
            }
        }
    }

    private boolean anyOtherSuspect() {
        for (int i = 0; i < sender.streams.size(); i++) {
            if (sender.streams.get(i).health.suspect && !sender.streams.get(i).aborted) {
                return true;
            }
        }
        return false;
    }

    /** A chunk far later than any sibling would be holds up the link: resending it elsewhere is quicker. */
    private void checkStuck(OutStream stream, double goodRate, long nowNs) {
        int chunkBytes = stream.waitingChunkBytes();
        if (chunkBytes == 0 || goodRate == 0) {
            return;
        }
        double expectedNs = Math.max(typicalChunkNs, chunkBytes / goodRate) + stream.roundTrip.ns();
        long limitNs = Math.max(MIN_STUCK_NS, (long) (6 * expectedNs));
        long sinceNs = stream.waitingSinceNs();
        if (nowNs - sinceNs < limitNs / 2 || !mayReplace(nowNs)) {
            return;
        }
        if (nowNs - sender.heardNs > limitNs / 4) {
            sender.pingOneIdleStream(nowNs);
        }
        boolean heardTwice = stream.health.peerHeardNs - sinceNs > 0 && sender.heardNs - stream.health.peerHeardNs > 0;
        if (stream.health.peerHeardNs - sinceNs <= 0 && sender.heardNs - sinceNs > limitNs / 2) {
            stream.health.peerHeardNs = nowNs;
        } else if (heardTwice && nowNs - sinceNs >= limitNs) {
            spendReplacement(nowNs);
            sender.onStreamError(stream, "a stream fell far behind its siblings");
        }
    }

    private void checkSlow(OutStream stream, double goodRate, long nowNs) {
        Chart chart = stream.health;
        if (!stream.isUsable()) {
            return;
        }
        boolean skipped = scheduler.isTooSlow(stream);
        // A stream that carries its share is no burden, however fast its siblings look in their short bursts.
        double shareRate = sender.throughput() / sender.streams.size();
        double enoughRate = Math.min(goodRate * SLOW_FRACTION, shareRate > 0 ? shareRate * FAIR_FRACTION : goodRate);
        if (stream.busyNs == 0 || stream.rate.bytesPerNs() >= enoughRate) {
            chart.slowSinceBusyNs = -1;
        } else if (chart.slowSinceBusyNs < 0) {
            chart.slowSinceBusyNs = stream.busyNs;
        } else if (stream.busyNs - chart.slowSinceBusyNs > SLOW_FOR_NS + 8 * (stream.roundTrip.ns() + typicalChunkNs)
                && mayReplace(nowNs)) {
            spendReplacement(nowNs);
            sender.redials++;
            stream.closeReason = "it stayed far slower than its siblings";
            chart.leaving = true;
            return;
        }
        // Padding, never payload, tells whether a skipped stream has recovered.
        long restNs = mayReplace(nowNs) && chart.slowSinceBusyNs >= 0 ? 0 : PROBE_EVERY_NS;
        if (skipped && stream.isIdle() && nowNs - stream.progressNs >= restNs) {
            sender.pad(stream, (int) Math.min(MAX_PROBE_BYTES, scheduler.bestRate() * PROBE_NS), nowNs);
        }
    }

    /** A new stream's rate: a modest one, and the lower the longer no payload has got through. */
    double guessRate(int path, long stalledNs) {
        double good = goodRate(path);
        double guess = good == 0 ? FIRST_GUESS_BYTES_PER_NS : good / 2;
        return stalledNs < SILENCE_TIMEOUT_NS ? guess : Math.min(guess, (double) STALLED_GUESS_BYTES / stalledNs);
    }

    /** What one good stream on each path would carry together. */
    double goodRateOfAllPaths() {
        double sum = 0;
        for (int path = 0; path < sender.pathCount(); path++) {
            sum += goodRate(path);
        }
        return sum;
    }

    /** The rate that a third of the path's measured streams reach, or 0. Other paths may rightly be faster. */
    double goodRate(int path) {
        if (rates.length < sender.streams.size()) {
            rates = new double[2 * sender.streams.size()];
        }
        int count = 0;
        for (int i = 0; i < sender.streams.size(); i++) {
            OutStream stream = sender.streams.get(i);
            if (stream.path() == path && stream.isUsable() && stream.busyNs > 0) {
                rates[count++] = stream.rate.bytesPerNs();
            }
        }
        Arrays.sort(rates, 0, count);
        return count == 0 ? 0 : rates[count * 2 / 3];
    }

    private boolean mayReplace(long nowNs) {
        return nowNs - replacementsFromNs >= REPLACEMENT_EVERY_NS;
    }

    private void spendReplacement(long nowNs) {
        long oldestNs = nowNs - REPLACEMENT_BURST * REPLACEMENT_EVERY_NS;
        replacementsFromNs = (replacementsFromNs - oldestNs < 0 ? oldestNs : replacementsFromNs) + REPLACEMENT_EVERY_NS;
    }
}
