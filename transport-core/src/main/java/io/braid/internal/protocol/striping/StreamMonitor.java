package io.braid.internal.protocol.striping;

import static io.braid.internal.protocol.striping.StreamHealth.NOT_SLOW;

import io.braid.internal.protocol.striping.StreamHealth.Silence;
import java.util.Arrays;
import java.util.List;

/**
 * Finds the sender's streams that are silent, stuck or slow, and gives them up. A replacement has another source port,
 * and so takes another path through the network.
 *
 * <p>A stream is blamed only while the peer is heard on others: a frozen peer costs no stream.
 */
public final class StreamMonitor<S extends StripedStream> {
    /** What the monitor asks of the sender. */
    public interface Actions<S> {
        /** Closes a stream that has drained. */
        void close(S stream);

        /** Gives a stream up at once; what it holds is resent on others. */
        void abort(S stream, String cause);

        /** Drains a stream that still works, so that a new one takes its place. */
        void replace(S stream, String cause);

        /** Asks for an answer on each stream on which none is due. */
        void pingIdleStreams(long nowNs);

        void pingOneIdleStream(long nowNs);

        /** Sends padding, whose acknowledgement measures the stream. */
        void pad(S stream, int bytes, long nowNs);
    }

    /** A 250 Mbit/s flow: wrong in either direction costs one chunk. */
    private static final double FIRST_GUESS_BYTES_PER_NS = 0.03;

    /** The network may have become so slow that only the smallest chunks arrive before their stream is given up. */
    private static final int STALLED_GUESS_BYTES = 32 << 10;

    private static final long SILENCE_TIMEOUT_NS = 1_000_000_000;

    /** No sibling shows that a lone stream is stuck, so it is suspected as soon as TCP has had time to retransmit. */
    private static final long LONE_TIMEOUT_NS = 300_000_000;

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

    private final List<S> streams;
    private final int pathCount;
    private final Actions<S> actions;
    private final ChunkScheduler<S> scheduler;
    private double[] rates = new double[0];
    private long replacementsFromNs;
    private int fruitlessReplacements;
    private double typicalChunkNs;

    public StreamMonitor(List<S> streams, int pathCount, ChunkScheduler<S> scheduler, Actions<S> actions, long nowNs) {
        this.streams = streams;
        this.pathCount = pathCount;
        this.actions = actions;
        this.scheduler = scheduler;
        this.replacementsFromNs = nowNs - REPLACEMENT_BURST * REPLACEMENT_EVERY_NS;
    }

    public void onProgress(S stream, long timedNs, boolean payload) {
        stream.health().silence = Silence.NONE;
        if (payload) {
            fruitlessReplacements = 0;
        }
        if (timedNs > 0) {
            // One very late chunk must not make the next look typical.
            double boundedNs = Math.min((double) timedNs, 4 * typicalChunkNs + MIN_STUCK_NS / 4.0);
            typicalChunkNs += (boundedNs - typicalChunkNs) / 16;
        }
    }

    /**
     * Looks at every stream once.
     *
     * @param heardNs when the peer was last heard on any stream
     * @param throughput the link's latest, in bytes per nanosecond, or 0 if it is not measured
     */
    public void check(boolean bulkActive, long heardNs, double throughput, long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (stream.isDraining() && stream.isIdle()) {
                actions.close(stream);
            } else if (!stream.isAborted() && !stream.isIdle()) {
                checkSilence(stream, heardNs, nowNs);
            }
        }
        for (int path = 0; bulkActive && streams.size() > 1 && path < pathCount; path++) {
            double goodRate = goodRate(path);
            for (int i = 0; i < streams.size(); i++) {
                S stream = streams.get(i);
                if (stream.path() == path
                        && !stream.isAborted()
                        && !stream.health().isSuspect()) {
                    checkStuck(stream, goodRate, heardNs, nowNs);
                    checkSlow(stream, goodRate, throughput, nowNs);
                }
            }
        }
    }

    private void checkSilence(S stream, long heardNs, long nowNs) {
        StreamHealth health = stream.health();
        // The timeout grows, so that a network too slow for one chunk a second still gets somewhere.
        boolean loneChunk = streams.size() == 1 && stream.waitingChunkBytes() > 0 && fruitlessReplacements == 0;
        long timeoutNs = (loneChunk ? LONE_TIMEOUT_NS : SILENCE_TIMEOUT_NS << Math.min(fruitlessReplacements, 4))
                + 4 * stream.roundTrip().ns();
        timeoutNs +=
                (long) Math.min(2 * stream.waitingChunkBytes() / stream.rate().bytesPerNs(), 4 * SILENCE_TIMEOUT_NS);
        if (health.silence == Silence.NONE && nowNs - stream.waitingSinceNs() > timeoutNs) {
            health.silence = Silence.SUSPECTED;
            health.silenceChangedNs = nowNs;

            actions.pingIdleStreams(nowNs);
        } else if (health.silence == Silence.SUSPECTED && heardNs - health.silenceChangedNs > 0) {
            health.silence = Silence.PEER_HEARD_ELSEWHERE;
            health.silenceChangedNs = nowNs;
        } else if (health.silence == Silence.PEER_HEARD_ELSEWHERE && nowNs - health.silenceChangedNs > WAKING_NS) {
            actions.abort(stream, "a stream went silent");
            if (!anyOtherSuspect() && stream.holdsPayload()) {
                fruitlessReplacements++;
            }
        }
    }

    private boolean anyOtherSuspect() {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).health().isSuspect() && !streams.get(i).isAborted()) {
                return true;
            }
        }
        return false;
    }

    /** A chunk far later than any sibling would be holds up the link: resending it elsewhere is quicker. */
    private void checkStuck(S stream, double goodRate, long heardNs, long nowNs) {
        int chunkBytes = stream.waitingChunkBytes();
        if (chunkBytes == 0 || goodRate == 0) {
            return;
        }
        double expectedNs = Math.max(typicalChunkNs, chunkBytes / goodRate)
                + stream.roundTrip().ns();
        long limitNs = Math.max(MIN_STUCK_NS, (long) (6 * expectedNs));
        long sinceNs = stream.waitingSinceNs();
        if (nowNs - sinceNs < limitNs / 2 || !mayReplace(nowNs)) {
            return;
        }
        if (nowNs - heardNs > limitNs / 4) {
            actions.pingOneIdleStream(nowNs);
        }
        boolean heardTwice = stream.health().peerHeardNs - sinceNs > 0 && heardNs - stream.health().peerHeardNs > 0;
        if (stream.health().peerHeardNs - sinceNs <= 0 && heardNs - sinceNs > limitNs / 2) {
            stream.health().peerHeardNs = nowNs;
        } else if (heardTwice && nowNs - sinceNs >= limitNs) {
            spendReplacement(nowNs);
            actions.abort(stream, "a stream fell far behind its siblings");
        }
    }

    private void checkSlow(S stream, double goodRate, double throughput, long nowNs) {
        StreamHealth health = stream.health();
        if (!stream.isUsable()) {
            return;
        }
        boolean skipped = scheduler.isTooSlow(stream);
        // A stream that carries its share is no burden, however fast its siblings look in their short bursts.
        double shareRate = throughput / streams.size();
        double enoughRate = Math.min(goodRate * SLOW_FRACTION, shareRate > 0 ? shareRate * FAIR_FRACTION : goodRate);
        if (!stream.rate().isMeasured() || stream.rate().bytesPerNs() >= enoughRate) {
            health.slowSinceBusyNs = NOT_SLOW;
        } else if (health.slowSinceBusyNs == NOT_SLOW) {
            health.slowSinceBusyNs = stream.rate().busyNs();
        } else if (stream.rate().busyNs() - health.slowSinceBusyNs
                        > SLOW_FOR_NS + 8 * (stream.roundTrip().ns() + typicalChunkNs)
                && mayReplace(nowNs)) {
            spendReplacement(nowNs);
            actions.replace(stream, "it stayed far slower than its siblings");
            return;
        }
        // Padding, never payload, tells whether a skipped stream has recovered.
        long restNs = mayReplace(nowNs) && health.slowSinceBusyNs != NOT_SLOW ? 0 : PROBE_EVERY_NS;
        if (skipped && stream.isIdle() && nowNs - stream.progressNs() >= restNs) {
            actions.pad(stream, (int) Math.min(MAX_PROBE_BYTES, scheduler.bestRate() * PROBE_NS), nowNs);
        }
    }

    /** A new stream's rate: a modest one, and the lower the longer no payload has got through. */
    public double guessRate(int path, long stalledNs) {
        double good = goodRate(path);
        double guess = good == 0 ? FIRST_GUESS_BYTES_PER_NS : good / 2;
        return stalledNs < SILENCE_TIMEOUT_NS ? guess : Math.min(guess, (double) STALLED_GUESS_BYTES / stalledNs);
    }

    /** The rate that a third of the path's measured streams reach, or 0. Other paths may rightly be faster. */
    private double goodRate(int path) {
        if (rates.length < streams.size()) {
            rates = new double[2 * streams.size()];
        }
        int count = 0;
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (stream.path() == path && stream.isUsable() && stream.rate().isMeasured()) {
                rates[count++] = stream.rate().bytesPerNs();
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
