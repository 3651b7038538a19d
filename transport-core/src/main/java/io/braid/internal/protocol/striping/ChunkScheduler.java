package io.braid.internal.protocol.striping;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts messages into chunks and gives each stream only what it can deliver in time.
 *
 * <p>NCCL keeps a few MiB in flight, so one late chunk stalls a whole link. Chunks are therefore sized in time, not in
 * bytes: each takes its stream about as long as any other takes any other stream.
 */
public final class ChunkScheduler<S extends StripedStream> {
    /** Streams finish a transfer within about this time of each other. */
    static final long MAX_CHUNK_NS = 3_000_000;

    /** Below these, a chunk's system calls and acknowledgement cost more than splitting gains. */
    private static final long MIN_CHUNK_NS = 40_000;

    private static final int MIN_CHUNK_BYTES = 8 << 10;

    /** NCCL's LL128 flags must not land before their data, so messages are cut on multiples of this. */
    private static final int CHUNK_ALIGNMENT = 128;

    /** A stream may always hold this much work, so that it does not run dry while its owner is away. */
    private static final long MIN_AHEAD_NS = 500_000;

    /**
     * A lone stream has nothing to be balanced with, and must ride out any queue that plain TCP would. It is limited
     * only so that further streams, once there are any, soon get work.
     */
    static final long LONE_AHEAD_NS = 50_000_000;

    private static final long LONE_CHUNK_NS = LONE_AHEAD_NS / 4;

    /** A silence is forgotten after this many times its length. */
    private static final int SILENCE_MEMORY = 16;

    /** A shaped flow starts with a burst far above its rate, so a stream gets this plus what it has carried so far. */
    private static final int FIRST_TRUSTED_BYTES = 128 << 10;

    /** A stream this fast is limited by its thread, not by the network: 300 MB/s. */
    private static final double CPU_BOUND_BYTES_PER_NS = 0.3;

    /** The caller writes an inline message of up to this size in about the time that handing it to a worker takes. */
    private static final int MAX_CALLER_INLINE_BYTES = 16 << 10;

    /** Messages that follow each other this closely keep a worker awake. */
    private static final long STEADY_NS = 300_000;

    private final List<S> streams;
    private final int maxChunkBytes;
    private final boolean hasWorkers;
    private boolean lone;
    private double bestRate;
    private long chunkNs = MAX_CHUNK_NS;
    private long halfDrainNs;
    private long recentSilenceNs;
    private long largeInlineNs;
    private boolean sparePrimary;

    public ChunkScheduler(List<S> streams, int maxChunkBytes, boolean hasWorkers) {
        this.streams = streams;
        this.maxChunkBytes = maxChunkBytes & -CHUNK_ALIGNMENT;
        this.hasWorkers = hasWorkers;
    }

    /** Whether a small message is worth striping like bulk data, which holds only while they pile up. */
    public static boolean isWorthStriping(long sizeBytes, InlineBudget budget) {
        return sizeBytes >= MIN_CHUNK_BYTES / 2 && budget.isBacklogged();
    }

    /** Workers copy the larger inline messages side by side, but waking one costs more than it saves. */
    public @Nullable S inlineStream(long sizeBytes, long nowNs) {
        if (hasWorkers && sizeBytes > MAX_CALLER_INLINE_BYTES) {
            boolean steady = nowNs - largeInlineNs < STEADY_NS;
            largeInlineNs = nowNs;
            for (int i = 0; steady && i < streams.size(); i++) {
                S stream = streams.get(i);
                if (stream.isUsable() && !stream.isPrimary() && stream.rate().isFast()) {
                    return stream;
                }
            }
        }
        return smallMessageStream();
    }

    /** The stream for small messages and control frames. */
    public @Nullable S smallMessageStream() {
        S best = null;
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (stream.isUsable() && (best == null || rank(stream) > rank(best))) {
                best = stream;
            }
        }
        return best;
    }

    private int rank(S stream) {
        return (isTooSlow(stream) ? 0 : 2) + (stream.isPrimary() ? 1 : 0);
    }

    /** Whether even the smallest chunk on this stream would hold up its faster siblings. */
    boolean isTooSlow(S stream) {
        double rate = stream.rate().bytesPerNs();
        long toleratedNs =
                2 * (Math.max(chunkNs, halfDrainNs / 2) + stream.roundTrip().ns()) + MIN_AHEAD_NS;
        return stream.rate().isMeasured() && rate < bestRate / 4 && MIN_CHUNK_BYTES / rate > toleratedNs;
    }

    double bestRate() {
        return bestRate;
    }

    /**
     * Comes before each round of {@link #earliestToDeliver} and {@link #chunkBytes}.
     *
     * @param waitingBytes the bulk data that is waiting or in flight
     */
    public void updateEstimates(long waitingBytes) {
        double totalRate = 0;
        int usableCount = 0;
        int workerStreams = 0;
        bestRate = 0;
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (stream.isUsable()) {
                usableCount++;
                workerStreams += stream.isPrimary() ? 0 : 1;
                totalRate += stream.rate().bytesPerNs();
                bestRate = Math.max(bestRate, stream.rate().bytesPerNs());
            }
        }
        lone = usableCount == 1;
        // Each stream gets about two chunks of all that is waiting, so that they finish together.
        halfDrainNs = (long) (waitingBytes / totalRate / 2);
        // Finer chunks than the silences only cost a busy host more.
        long longestNs = Math.min(LONE_CHUNK_NS, Math.max(MAX_CHUNK_NS, recentSilenceNs / 2));
        chunkNs = lone ? LONE_CHUNK_NS : Math.max(MIN_CHUNK_NS, Math.min(halfDrainNs, longestNs));
        sparePrimary =
                hasWorkers && workerStreams > 1 && totalRate / usableCount > CPU_BOUND_BYTES_PER_NS && waitingBytes > 0;
    }

    /**
     * Payload was acknowledged, after none was on any stream for this long. Such a silence is mostly a process that
     * has lost its core, and the streams must hold enough to last through the next one.
     */
    public void onAcknowledged(long silenceNs) {
        recentSilenceNs = Math.min(LONE_AHEAD_NS, Math.max(silenceNs, recentSilenceNs - silenceNs / SILENCE_MEMORY));
    }

    /** The stream for the next chunk, or null if each holds enough. */
    public @Nullable S earliestToDeliver(long leftBytes) {
        S best = null;
        double bestNs = Double.MAX_VALUE;
        boolean anyCandidate = false;
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (!stream.isUsable() || isTooSlow(stream) || (sparePrimary && stream.isPrimary())) {
                continue;
            }
            anyCandidate = true;
            double deliveryNs = (stream.backlogBytes() + Math.min(leftBytes, MIN_CHUNK_BYTES))
                    / stream.rate().bytesPerNs();
            if (deliveryNs < bestNs && stream.backlogBytes() < allowanceBytes(stream)) {
                best = stream;
                bestNs = deliveryNs;
            }
        }
        if (!anyCandidate && sparePrimary) {
            sparePrimary = false;
            return earliestToDeliver(leftBytes);
        }
        return best;
    }

    /** A stream takes a chunk while it holds less than this, so a second one is waiting when the first ends. */
    private double allowanceBytes(S stream) {
        long aheadNs = lone ? LONE_AHEAD_NS : Math.max(chunkNs, Math.max(MIN_AHEAD_NS, recentSilenceNs));
        // Twice the round trip lets a measured rate that the allowance itself limits double each time. Until a stream
        // is measured, a long path's worth of data could lie behind a crawling flow.
        long roundTripsNs = stream.rate().isMeasured() ? 2 * stream.roundTrip().ns() : 0;
        return bytesWithin(stream, aheadNs + roundTripsNs);
    }

    private static double bytesWithin(StripedStream stream, long spanNs) {
        double trustedBytes = (double) (FIRST_TRUSTED_BYTES + stream.rate().totalBytes());
        return Math.min(stream.rate().bytesPerNs() * spanNs, trustedBytes);
    }

    public int chunkBytes(S stream, long leftBytes) {
        long timelyBytes = Math.max(MIN_CHUNK_BYTES, (long) bytesWithin(stream, chunkNs));
        // A little more now saves a very short chunk later.
        if (leftBytes <= Math.min(maxChunkBytes, timelyBytes + timelyBytes / 2)) {
            return (int) leftBytes;
        }
        return (int) Math.min(maxChunkBytes, timelyBytes & -CHUNK_ALIGNMENT);
    }
}
