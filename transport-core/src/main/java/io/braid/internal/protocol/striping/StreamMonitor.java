package io.braid.internal.protocol.striping;

import io.braid.internal.protocol.count.StreamCount;
import java.util.Arrays;
import java.util.List;

/**
 * Gives up the sender's streams that are <em>slow</em> beside their siblings, or <em>silent</em>. A replacement has
 * another source port, and so may take another route through the network. A frozen peer costs no stream.
 */
public final class StreamMonitor<S extends StripedStream> {
    /** What the monitor asks of the sender. */
    public interface Actions<S> {
        /** Gives a stream up at once; what it holds is resent on others. */
        void abort(S stream, String cause);

        /** Asks for an answer on each stream on which none is due. */
        void pingIdleStreams(long nowNs);

        /** Sends padding, whose acknowledgement measures the stream. */
        void pad(S stream, long nowNs);
    }

    /** A first chunk then fits TCP's first window, so it takes one round trip even behind a long queue. */
    private static final double FIRST_GUESS_BYTES_PER_NS = 0.01;

    /** Flows that compete for a link differ by less than this factor. */
    static final int SLOW_FACTOR = 4;

    /** A new flow needs about this many to reach its rate. */
    private static final int SLOW_START_ROUND_TRIPS = 8;

    /** Slow streams are replaced at this rate at most, once as many have been as a path can have. */
    private static final long REPLACEMENT_EVERY_NS = 500_000_000;

    private static final long REPLACEMENT_CREDIT_NS = StreamCount.MAX_STREAMS * REPLACEMENT_EVERY_NS;

    /** Longer than the receiver delays an acknowledgement, and than TCP needs to retransmit twice. */
    private static final long SILENCE_TIMEOUT_NS = 1_000_000_000;

    /** No sibling shows that a lone stream is stuck, so it is suspected as soon as TCP has had time to retransmit. */
    private static final long LONE_TIMEOUT_NS = 300_000_000;

    /** With another path to take, a stream is given up before TCP's shortest retransmission timeout. */
    private static final long OTHER_PATH_TIMEOUT_NS = 120_000_000;

    private final List<S> streams;
    private final int pathCount;
    private final PathProbation<S> probation;
    private final Actions<S> actions;
    private double[] rates = new double[0];
    private long replacementsFromNs;
    private int fruitlessReplacements;

    public StreamMonitor(List<S> streams, int pathCount, PathProbation<S> probation, Actions<S> actions, long nowNs) {
        this.streams = streams;
        this.pathCount = pathCount;
        this.probation = probation;
        this.actions = actions;
        this.replacementsFromNs = nowNs - REPLACEMENT_CREDIT_NS;
    }

    public void onProgress(S stream, boolean payload) {
        stream.health().silent.clear();
        fruitlessReplacements = payload ? 0 : fruitlessReplacements;
        probation.onProgress(stream);
    }

    /**
     * Looks at every stream once.
     *
     * @param heardNs when the peer was last heard on any stream
     */
    public void check(boolean bulkActive, long heardNs, long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (!stream.isAborted() && !stream.isIdle()) {
                checkSilent(stream, heardNs, nowNs);
            }
        }
        for (int path = 0; streams.size() > 1 && path < pathCount; path++) {
            double goodRate = bulkActive ? goodRate(path, nowNs) : 0;
            for (int i = 0; i < streams.size(); i++) {
                if (isWorking(streams.get(i), path)) {
                    checkSlow(streams.get(i), goodRate, heardNs, nowNs);
                }
            }
        }
    }

    private void checkSlow(S stream, double goodRate, long heardNs, long nowNs) {
        Suspicion slow = stream.health().slow;
        long graceNs = StripedStream.JITTER_NS
                + SLOW_START_ROUND_TRIPS * stream.roundTrip().ns();
        if (stream.backlogBytes() == 0
                || stream.expectedRate(nowNs) * SLOW_FACTOR >= goodRate
                || nowNs - replacementsFromNs < REPLACEMENT_EVERY_NS) {
            slow.clear();
        } else if (!slow.isRaised()) {
            slow.raise(nowNs);
            actions.pingIdleStreams(nowNs);
        } else if (isOvertaken(stream) && slow.isConfirmed(heardNs, graceNs, nowNs)) {
            replacementsFromNs = nowNs - Math.min(nowNs - replacementsFromNs, REPLACEMENT_CREDIT_NS);
            replacementsFromNs += REPLACEMENT_EVERY_NS;
            actions.abort(stream, "a stream fell far behind its siblings");
        }
    }

    /** If a later frame has got through on a sibling, what holds this stream up is no queue that all flows share. */
    private boolean isOvertaken(S stream) {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).path() == stream.path() && streams.get(i).answeredNs() - stream.oldestQueuedNs() > 0) {
                return true;
            }
        }
        return false;
    }

    private void checkSilent(S stream, long heardNs, long nowNs) {
        Suspicion silent = stream.health().silent;
        long timeoutNs = timeoutNs(stream);
        if (!silent.isRaised()) {
            long transferNs =
                    (long) (2 * stream.waitingChunkBytes() / stream.rate().bytesPerNs());
            long allowedNs = timeoutNs + 4 * stream.roundTrip().ns() + Math.min(transferNs, 4 * timeoutNs);
            if (nowNs - stream.waitingSinceNs() > allowedNs) {
                silent.raise(nowNs);
                probation.onSuspected(stream);
                actions.pingIdleStreams(nowNs);
            }
        } else if (silent.isConfirmed(heardNs, Math.min(timeoutNs, LONE_TIMEOUT_NS) / 3, nowNs)) {
            probation.onGivenUp(stream, nowNs);
            actions.abort(stream, "a stream went silent");
            fruitlessReplacements += stream.holdsPayload() && !anyOtherSuspect() ? 1 : 0;
        }
    }

    private long timeoutNs(S stream) {
        if (stream.backlogBytes() > 0 && probation.hasUsableStreamBesides(stream.path())) {
            return OTHER_PATH_TIMEOUT_NS;
        }
        boolean loneChunk = streams.size() == 1 && stream.waitingChunkBytes() > 0 && fruitlessReplacements == 0;
        // It grows, so that a network too slow for one chunk a second still gets somewhere.
        return loneChunk ? LONE_TIMEOUT_NS : SILENCE_TIMEOUT_NS << Math.min(fruitlessReplacements, 4);
    }

    private boolean anyOtherSuspect() {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).health().isSuspect() && !streams.get(i).isAborted()) {
                return true;
            }
        }
        return false;
    }

    /**
     * A new stream's rate: a modest one, and the lower the longer no payload has got through. The network may have
     * become so slow that only the smallest chunks arrive before their stream is given up.
     */
    public double guessRate(int path, long stalledNs, long nowNs) {
        double good = goodRate(path, nowNs);
        double guess = good == 0 ? FIRST_GUESS_BYTES_PER_NS : Math.min(FIRST_GUESS_BYTES_PER_NS, good / 2);
        return stalledNs < SILENCE_TIMEOUT_NS
                ? guess
                : Math.min(guess, (double) ChunkScheduler.MIN_CHUNK_BYTES / stalledNs);
    }

    /** The rate that a quarter of the path's measured streams reach, or 0. Other paths may rightly be faster. */
    private double goodRate(int path, long nowNs) {
        if (rates.length < streams.size()) {
            rates = new double[2 * streams.size()];
        }
        int count = 0;
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (isWorking(stream, path) && stream.rate().isMeasured()) {
                rates[count++] = stream.expectedRate(nowNs);
            }
        }
        Arrays.sort(rates, 0, count);
        return count == 0 ? 0 : rates[count * 3 / 4];
    }

    private static boolean isWorking(StripedStream stream, int path) {
        return stream.path() == path && !stream.isAborted() && !stream.health().isSuspect();
    }
}
