package io.braid.internal.protocol.striping;

import java.util.Arrays;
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

    static final int MIN_CHUNK_BYTES = 8 << 10;

    /** NCCL's LL128 flags must not land before their data, so messages are cut on multiples of this. */
    private static final int CHUNK_ALIGNMENT = 128;

    /** A stream may always hold this much work, so that it does not run dry while its owner is away. */
    private static final long MIN_AHEAD_NS = 500_000;

    /** Several time slices of a busy host. More would leave too much behind a stream that turns out to be slow. */
    private static final long STRIPED_AHEAD_NS = 10_000_000;

    /**
     * A lone stream has nothing to be balanced with, and must ride out any queue that plain TCP would. It is limited
     * only so that further streams, once there are any, soon get work.
     */
    private static final long LONE_AHEAD_NS = 50_000_000;

    /** A gap between acknowledgements is forgotten after this many times its length. */
    private static final int GAP_MEMORY = 16;

    /**
     * Chunks of a few milliseconds cost a host with many slow streams a tenth of its speed. So they may grow, by this
     * share of the time for which their stream has been measured.
     */
    private static final int MEASURED_PER_CHUNK = 128;

    /** A stream this fast is limited by its thread, not by the network: 300 MB/s. */
    private static final double CPU_BOUND_BYTES_PER_NS = 0.3;

    /** The caller writes an inline message of up to this size in about the time that handing it to a worker takes. */
    private static final int MAX_CALLER_INLINE_BYTES = 16 << 10;

    /** Messages that follow each other this closely keep a worker awake. */
    private static final long STEADY_NS = 300_000;

    private final List<S> streams;
    private final int maxChunkBytes;
    private final boolean hasWorkers;
    private final double[] pathRates;
    private final int[] pathStreams;
    private double bestRate;
    private double wireShare = 1;
    private long longestGapNs;
    private long chunkNs = MAX_CHUNK_NS;
    private long aheadNs = LONE_AHEAD_NS;
    private long largeInlineNs;
    private boolean sparePrimary;

    public ChunkScheduler(List<S> streams, int pathCount, int maxChunkBytes, boolean hasWorkers) {
        this.streams = streams;
        this.pathRates = new double[pathCount];
        this.pathStreams = new int[pathCount];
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
    public boolean isTooSlow(S stream) {
        double rate = stream.rate().bytesPerNs();
        return stream.rate().isMeasured()
                && rate * StreamMonitor.SLOW_FACTOR < bestRate
                && MIN_CHUNK_BYTES / rate > aheadNs + 2 * stream.roundTrip().ns();
    }

    /**
     * Comes before each round of {@link #earliestToDeliver} and {@link #chunkBytes}.
     *
     * @param waitingBytes the bulk data that is waiting or in flight
     * @param wireShare what a byte of it will probably take on the wire, in which the rates are
     */
    public void updateEstimates(long waitingBytes, double wireShare) {
        this.wireShare = wireShare;
        double totalRate = 0;
        int usableCount = 0;
        int workerStreams = 0;
        bestRate = 0;
        Arrays.fill(pathRates, 0);
        Arrays.fill(pathStreams, 0);
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (stream.isUsable()) {
                usableCount++;
                pathRates[stream.path()] += stream.rate().bytesPerNs();
                pathStreams[stream.path()]++;
                workerStreams += stream.isPrimary() ? 0 : 1;
                totalRate += stream.rate().bytesPerNs();
                bestRate = Math.max(bestRate, stream.rate().bytesPerNs());
            }
        }
        if (usableCount == 1) {
            aheadNs = LONE_AHEAD_NS;
            chunkNs = LONE_AHEAD_NS / 4;
        } else {
            // Half of the data is held back, to even out what the rates got wrong.
            long halfDrainNs = (long) (waitingBytes * wireShare / totalRate / 2);
            aheadNs = Math.max(MIN_AHEAD_NS, Math.min(halfDrainNs, Math.max(STRIPED_AHEAD_NS, 2 * longestGapNs)));
            chunkNs = Math.max(MIN_CHUNK_NS, Math.min(halfDrainNs, Math.max(MAX_CHUNK_NS, longestGapNs)));
        }
        sparePrimary =
                hasWorkers && workerStreams > 1 && totalRate / usableCount > CPU_BOUND_BYTES_PER_NS && waitingBytes > 0;
    }

    /**
     * Payload was acknowledged, after none was on any of several busy streams for this long. Such a gap is mostly a
     * process that has lost its core. The streams must hold enough to last through the next one, and finer chunks would
     * only cost CPU time.
     */
    public void onAcknowledged(long gapNs) {
        longestGapNs = Math.min(LONE_AHEAD_NS, Math.max(gapNs, longestGapNs - gapNs / GAP_MEMORY));
    }

    /** The stream for the next chunk, or null if each holds enough. */
    public @Nullable S earliestToDeliver(long leftBytes, long nowNs) {
        S best = null;
        double bestNs = Double.MAX_VALUE;
        boolean anyCandidate = false;
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (!stream.isUsable() || isTooSlow(stream) || (sparePrimary && stream.isPrimary())) {
                continue;
            }
            anyCandidate = true;
            double rate = stream.expectedRate(nowNs);
            double offered = offeredRate(stream, rate);
            double deliveryNs = (stream.backlogBytes() + Math.min(leftBytes, MIN_CHUNK_BYTES)) / offered;
            if (deliveryNs < bestNs && stream.backlogBytes() < Math.max(rate, offered) * allowanceNs(stream)) {
                best = stream;
                bestNs = deliveryNs;
            }
        }
        if (!anyCandidate && sparePrimary) {
            sparePrimary = false;
            return earliestToDeliver(leftBytes, nowNs);
        }
        return best;
    }

    /**
     * Behind a queue that all flows share, and within a policer's burst, a stream carries whatever it is given. Its rate
     * would then only confirm its share. So each is offered its path's average, unless it is far below that.
     */
    private double offeredRate(S stream, double rate) {
        return Math.min(2 * rate, pathRates[stream.path()] / pathStreams[stream.path()]);
    }

    /**
     * A stream takes a chunk while it holds less work than this. Twice the round trip lets a rate that the allowance
     * itself limits double each time. A rate is trusted only about as far ahead as it has been measured.
     */
    private long allowanceNs(S stream) {
        return Math.min(
                aheadNs + 2 * stream.roundTrip().ns(),
                MAX_CHUNK_NS + 2 * stream.rate().busyNs());
    }

    public int chunkBytes(S stream, long leftBytes) {
        long spanNs = Math.min(chunkNs, MAX_CHUNK_NS + stream.rate().busyNs() / MEASURED_PER_CHUNK);
        long timelyBytes = Math.max(
                MIN_CHUNK_BYTES, (long) (offeredRate(stream, stream.rate().bytesPerNs()) * spanNs / wireShare));
        // A little more now saves a very short chunk later.
        if (leftBytes <= Math.min(maxChunkBytes, timelyBytes + timelyBytes / 2)) {
            return (int) leftBytes;
        }
        return (int) Math.min(maxChunkBytes, timelyBytes & -CHUNK_ALIGNMENT);
    }
}
