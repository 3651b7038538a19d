package io.braid.internal.protocol.striping;

/**
 * Finds how many streams per path a link needs: it doubles them for as long as that raises the throughput, and tries
 * again now and then. Throughput is measured in epochs of busy time, so pauses between transfers do not count.
 */
public final class StreamCountController {
    /** What the process can afford. */
    @FunctionalInterface
    public interface Limit {
        /** The most streams per path that are worth having for a link that moves {@code bytesPerSecond}. */
        int maxStreams(long bytesPerSecond);
    }

    public static final int MAX_STREAMS = 64;

    /** The width of a link that has carried no bulk data lately: one stream in all. */
    static final int SINGLE = 0;

    private static final long FIRST_EPOCH_NS = 4_000_000;
    private static final long MIN_EPOCH_NS = 16_000_000;

    /** Four of the smallest chunks. On a very slow link, fewer would make a trial's result a matter of chance. */
    private static final long MIN_EPOCH_BYTES_PER_STREAM = 32 << 10;

    /**
     * A shaped flow arrives in bursts of 64 KiB and more, so an epoch waits for several of them on each stream, unless
     * that takes longer than {@link #LONG_EPOCH_NS}.
     */
    private static final long STEADY_EPOCH_BYTES_PER_STREAM = 384 << 10;

    private static final long LONG_EPOCH_NS = 80_000_000;

    /** New streams need this long, and a few round trips, to reach their rates. */
    private static final long SETTLING_NS = 6_000_000;

    private static final double WORTHWHILE_GAIN = 1.06;

    /** Beyond this many streams a link goes only while each flow is plainly capped and the link plainly not full. */
    private static final int USUAL_LIMIT = 16;

    private static final double UNDIMINISHED = 0.85;
    private static final long FIRST_REST_NS = 250_000_000;
    private static final long MAX_REST_NS = 16_000_000_000L;
    private static final int CHANGED_FOR_EPOCHS = 6;
    private static final long NARROW_AFTER_NS = 60_000_000_000L;

    private final Limit processLimit;
    private final StreamMonitor<?> health;
    private final int fixedWidth;
    private int streamsPerPath = SINGLE;

    /** During a trial, the width before it; otherwise 0. */
    private int widthBefore;

    /** The link's throughput before the trial, or while resting. */
    private double rateBefore;

    /** What the link would have carried before the trial, had all its streams been good ones. */
    private double capacityBefore;

    /** The least rate of a good stream at any smaller width. While each stream keeps to it, the flows are capped. */
    private double narrowerFlowRate = Double.MAX_VALUE;

    /** While the link is beyond the usual limit: the rate of a capped flow, for whose sake it went there. */
    private double flowCap;

    /** Whether the last trial, if any, has been undone or kept without gain. */
    private boolean retrying;

    private long restNs = FIRST_REST_NS;
    private long restLeftNs;
    private int changedEpochs;

    private double latestRate;
    private long settlingLeftNs;
    private long epochBytes;
    private long epochBusyNs;
    private boolean busy;
    private long busyMarkNs;

    public StreamCountController(Limit processLimit, StreamMonitor<?> health, int fixedWidth, long nowNs) {
        this.processLimit = processLimit;
        this.health = health;
        this.fixedWidth = fixedWidth;
        this.busyMarkNs = nowNs;
    }

    public int streamsPerPath() {
        return streamsPerPath;
    }

    /** The throughput in the latest epoch, or 0. */
    public double latestRate() {
        return latestRate;
    }

    /** Whether it is comparing widths, for which an epoch must span many chunks. */
    public boolean isMeasuring() {
        return fixedWidth == 0 && (streamsPerPath == SINGLE || widthBefore > 0);
    }

    /** Accounts for the time up to now, and for payload that was just acknowledged. */
    public void account(long acknowledgedBytes, boolean busyFromNow, long nowNs) {
        if (busy && settlingLeftNs > 0) {
            settlingLeftNs -= nowNs - busyMarkNs;
        } else if (busy) {
            epochBusyNs += nowNs - busyMarkNs;
            epochBytes += acknowledgedBytes;
        }
        if (busy || busyFromNow) {
            busyMarkNs = nowNs;
        }
        busy = busyFromNow;
        if (busy && fixedWidth > 0) {
            streamsPerPath = fixedWidth;
        }
    }

    /** The set of streams has changed, so the epoch so far says nothing about the new one. */
    public void restartEpoch(long roundTripNs) {
        epochBytes = 0;
        epochBusyNs = 0;
        settlingLeftNs = streamsPerPath == SINGLE ? 0 : SETTLING_NS + 6 * roundTripNs;
    }

    public void tick(long roundTripNs, long nowNs) {
        if (!busy && nowNs - busyMarkNs > NARROW_AFTER_NS) {
            streamsPerPath = SINGLE;
            retrying = false;
        }
        account(0, busy, nowNs);
        if (fixedWidth > 0
                || epochBusyNs < (streamsPerPath == SINGLE ? FIRST_EPOCH_NS : MIN_EPOCH_NS + 6 * roundTripNs)) {
            return;
        }
        if (widthBefore > 0 && epochBytes < streamsPerPath * MIN_EPOCH_BYTES_PER_STREAM) {
            return;
        }
        if (epochBusyNs < LONG_EPOCH_NS && epochBytes < streamsPerPath * STEADY_EPOCH_BYTES_PER_STREAM) {
            return;
        }
        double rate = (double) epochBytes / epochBusyNs;
        latestRate = rate;
        restLeftNs -= epochBusyNs;
        epochBytes = 0;
        epochBusyNs = 0;
        int limit = processLimit.maxStreams((long) (rate * 1e9));
        if (streamsPerPath == SINGLE) {
            // One stream says little, as it may be a slow one, and four cost little.
            searchFrom(Math.min(4, limit));
        } else if (streamsPerPath > limit) {
            streamsPerPath = limit;
            rest(rate);
        } else if (widthBefore > 0) {
            judgeTrial(rate, limit);
        } else {
            changedEpochs = Math.abs(rate - rateBefore) > rateBefore / 5 ? changedEpochs + 1 : 0;
            if (changedEpochs >= CHANGED_FOR_EPOCHS) {
                restNs = FIRST_REST_NS;
                retrying = false;
            }
            if (restLeftNs <= 0 || changedEpochs >= CHANGED_FOR_EPOCHS) {
                retry(rate, limit);
            }
        }
    }

    private void searchFrom(int firstWidth) {
        streamsPerPath = firstWidth;
        widthBefore = 1;
        rateBefore = 0;
        capacityBefore = Double.MAX_VALUE;
        narrowerFlowRate = Double.MAX_VALUE;
        retrying = false;
    }

    private void retry(double rate, int limit) {
        if (streamsPerPath > USUAL_LIMIT && UNDIMINISHED * ratePerStream(rate) > flowCap) {
            // The cap has been lifted, or was a bottleneck shared with many links, which looks the same for a while.
            searchFrom(USUAL_LIMIT / 2);
            return;
        }
        startTrial(rate, limit);
        // Two chances only: where links share a bottleneck, each could go on gaining at the others' cost.
        narrowerFlowRate = Double.MAX_VALUE;
    }

    private void judgeTrial(double rate, int limit) {
        // A slow stream that is not replaced yet hides a gain in the throughput, but not in the capacity.
        boolean gained = rate >= rateBefore * WORTHWHILE_GAIN
                || (!retrying && streamsPerPath <= USUAL_LIMIT && capacity() >= capacityBefore * WORTHWHILE_GAIN);
        if (gained) {
            narrowerFlowRate = Math.min(narrowerFlowRate, capacityBefore / widthBefore);
            startTrial(rate, limit);
            return;
        }
        // A first trial beyond the usual limit may fail only because dialling so many streams kept the host busy.
        if (retrying || streamsPerPath <= USUAL_LIMIT) {
            narrowerFlowRate = Double.MAX_VALUE;
        }
        // The first step that gains nothing is kept: it is the slack that covers for a slow stream.
        boolean keep = !retrying && streamsPerPath <= USUAL_LIMIT;
        streamsPerPath = keep ? streamsPerPath : widthBefore;
        rest(keep ? rate : rateBefore);
    }

    private void startTrial(double rate, int hostLimit) {
        // Flows that have sped up since were held back by something other than a cap, such as a busy host.
        double flowRate = ratePerStream(rate);
        boolean eachIsCapped =
                flowRate >= UNDIMINISHED * narrowerFlowRate && UNDIMINISHED * flowRate <= narrowerFlowRate;
        int limit = eachIsCapped ? hostLimit : Math.min(hostLimit, USUAL_LIMIT);
        if (streamsPerPath >= limit) {
            rest(rate);
            return;
        }
        flowCap = narrowerFlowRate;
        widthBefore = streamsPerPath;
        rateBefore = rate;
        capacityBefore = capacity();
        streamsPerPath = Math.min(2 * streamsPerPath, limit);
    }

    /** One epoch's throughput may be far too high, when many long chunks happen to end in it. */
    private double ratePerStream(double rate) {
        return Math.min(rate, capacity()) / streamsPerPath;
    }

    private double capacity() {
        return streamsPerPath * health.goodRateOfAllPaths();
    }

    private void rest(double rate) {
        retrying = true;
        widthBefore = 0;
        rateBefore = rate;
        changedEpochs = 0;
        restLeftNs = restNs;
        restNs = Math.min(2 * restNs, MAX_REST_NS);
    }
}
