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
    static final long MAX_CHUNK_NS = 2_000_000;

    /** Below this, a chunk's system calls and acknowledgement cost more than splitting gains. */
    private static final long MIN_CHUNK_NS = 40_000;

    private static final int MIN_CHUNK_BYTES = 8 << 10;

    /** From this size on, a chunk's fixed costs are small beside those of its bytes. */
    private static final int CHEAP_CHUNK_BYTES = 128 << 10;

    /** NCCL's LL128 flags must not land before their data, so messages are cut on multiples of this. */
    private static final int CHUNK_ALIGNMENT = 128;

    /** A stream may always hold this much work, so that it does not run dry while its owner is away. */
    private static final long MIN_ALLOWANCE_NS = 500_000;

    /** Well below the time after which {@link StreamMonitor} takes a stream for silent. */
    private static final long MAX_LONG_CHUNK_NS = 200_000_000;

    /** While widths are compared, a long chunk keeps to these, so that an epoch still spans many. */
    private static final long MAX_MEASURED_CHUNK_NS = 10_000_000;

    private static final int MEASURED_CHUNK_BYTES = 32 << 10;

    /** After a chunk that takes this many round trips, a stream loses little by waiting one for the next. */
    private static final int LONG_CHUNK_TRIPS = 32;

    /** A stream this fast is limited by its thread, not by the network: 300 MB/s. */
    private static final double CPU_BOUND_BYTES_PER_NS = 0.3;

    /** Messages that follow each other this closely keep a worker awake. */
    private static final long STEADY_NS = 300_000;

    private final List<S> streams;
    private final int maxChunkBytes;
    private final boolean hasWorkers;

    /** Of each path's usable streams: how many there are, and the sum of their rates. */
    private final int[] pathStreams;

    private final double[] pathRates;

    private int usableCount;
    private double bestRate;
    private long chunkNs = MAX_CHUNK_NS;
    private long halfDrainNs;
    private long largeInlineNs;
    private int maxLongChunkBytes;
    private long maxLongChunkNs;
    private boolean sparePrimary;

    public ChunkScheduler(List<S> streams, int pathCount, int maxChunkBytes, boolean hasWorkers) {
        this.streams = streams;
        this.maxChunkBytes = maxChunkBytes;
        this.hasWorkers = hasWorkers;
        pathStreams = new int[pathCount];
        pathRates = new double[pathCount];
    }

    /** Whether a small message is worth striping like bulk data, which holds only while they pile up. */
    public static boolean isWorthStriping(long sizeBytes, InlineBudget budget) {
        return sizeBytes >= MIN_CHUNK_BYTES / 2 && budget.isBacklogged();
    }

    /** Workers copy the larger inline messages side by side, but waking one costs more than it saves. */
    public @Nullable S inlineStream(long sizeBytes, long nowNs) {
        if (hasWorkers && sizeBytes >= MIN_CHUNK_BYTES) {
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
        return stream.rate().isMeasured()
                && rate < bestRate / 4
                && MIN_CHUNK_BYTES / rate
                        > 2
                                        * (Math.max(chunkNs, halfDrainNs / 2)
                                                + stream.roundTrip().ns())
                                + MIN_ALLOWANCE_NS;
    }

    double bestRate() {
        return bestRate;
    }

    /**
     * Comes before each round of {@link #earliestToDeliver} and {@link #chunkBytes}.
     *
     * @param waitingBytes the bulk data that is waiting or in flight
     * @param measuring keeps chunks short however slow the link is
     */
    public void updateEstimates(long waitingBytes, boolean measuring) {
        double totalRate = 0;
        bestRate = 0;
        usableCount = 0;
        Arrays.fill(pathStreams, 0);
        Arrays.fill(pathRates, 0);
        int workerStreams = 0;
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (stream.isUsable()) {
                usableCount++;
                pathStreams[stream.path()]++;
                pathRates[stream.path()] += stream.rate().bytesPerNs();
                workerStreams += stream.isPrimary() ? 0 : 1;
                totalRate += stream.rate().bytesPerNs();
                bestRate = Math.max(bestRate, stream.rate().bytesPerNs());
            }
        }
        // Each stream gets about two chunks of all that is waiting, so that they finish together.
        halfDrainNs = (long) (waitingBytes / totalRate / 2);
        chunkNs = usableCount == 1 ? MAX_CHUNK_NS : Math.max(MIN_CHUNK_NS, Math.min(halfDrainNs, MAX_CHUNK_NS));
        maxLongChunkNs = measuring ? MAX_MEASURED_CHUNK_NS : MAX_LONG_CHUNK_NS;
        maxLongChunkBytes = measuring ? MEASURED_CHUNK_BYTES : CHEAP_CHUNK_BYTES;
        sparePrimary =
                hasWorkers && workerStreams > 1 && totalRate / usableCount > CPU_BOUND_BYTES_PER_NS && waitingBytes > 0;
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
            double rate = stream.rate().bytesPerNs();
            if (stream.backlogBytes() >= allowanceBytes(stream)) {
                continue;
            }
            double deliveryNs = (stream.backlogBytes() + Math.min(leftBytes, MIN_CHUNK_BYTES)) / rate;
            if (deliveryNs < bestNs) {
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

    /**
     * A stream takes a chunk while it holds less than this. So a second one is usually waiting when the first ends, but
     * not behind a long one: the two would hold up the link if the stream's rate was judged too well.
     */
    private double allowanceBytes(S stream) {
        double rate = stream.rate().bytesPerNs();
        // Until a stream is measured, a long path's worth of data could lie behind a crawling flow.
        long roundTripNs = stream.rate().isMeasured()
                ? stream.roundTrip().ns()
                : Math.min(stream.roundTrip().ns(), MAX_CHUNK_NS / 2);
        double aheadBytes = Math.min(timelyBytes(stream), rate * Math.max(chunkNs, LONG_CHUNK_TRIPS * roundTripNs));
        // Twice the round trip lets a measured rate that the allowance itself limits double each time.
        double bytes = Math.max(aheadBytes, rate * MIN_ALLOWANCE_NS) + rate * 2 * roundTripNs;
        return Math.min(bytes, trustedBytes(stream));
    }

    /** A shaped flow starts with a burst far above its rate, so a stream is trusted with what it has already carried. */
    private static double trustedBytes(StripedStream stream) {
        return (double) (CHEAP_CHUNK_BYTES + stream.rate().totalBytes());
    }

    /**
     * A chunk may take longer than the usual limit if the whole link is slow, but not if it is merely long: there,
     * messages must finish one after another, or the link stands idle while their acknowledgements travel.
     */
    private double timelyBytes(S stream) {
        double rate = stream.rate().bytesPerNs();
        long longChunkNs = Math.min(halfDrainNs - stream.roundTrip().ns(), maxLongChunkNs);
        // Bursts make a slow flow look fast, so for a long chunk it counts as no faster than its path's average.
        double averagedRate = Math.min(rate, pathRates[stream.path()] / Math.max(1, pathStreams[stream.path()]));
        double bytes = Math.max(rate * chunkNs, Math.min(averagedRate * longChunkNs, maxLongChunkBytes));
        return Math.min(bytes, trustedBytes(stream));
    }

    public int chunkBytes(S stream, long leftBytes) {
        long timelyBytes = Math.max(MIN_CHUNK_BYTES, (long) timelyBytes(stream));
        long limitBytes = maxChunkBytes & -CHUNK_ALIGNMENT;
        // A little more now saves a runt of a chunk later.
        if (leftBytes <= Math.min(limitBytes, timelyBytes + timelyBytes / 2)) {
            return (int) leftBytes;
        }
        return (int) Math.min(limitBytes, timelyBytes & -CHUNK_ALIGNMENT);
    }
}
