package io.braid.internal.protocol;

/**
 * Finds how many streams per path a link needs: it doubles them for as long as that raises the throughput, and tries
 * again now and then. Throughput is measured in epochs of busy time, so pauses between transfers do not count.
 */
final class Widener {
    /** The width of a link that has carried no bulk data lately: one stream in all. */
    static final int NARROW = 0;

    private static final long MIN_EPOCH_NS = 20_000_000;
    private static final long FIRST_EPOCH_NS = 4_000_000;
    private static final double WORTHWHILE_GAIN = 1.06;

    /** Beyond this many streams a link goes only while each flow is plainly capped and the link plainly not full. */
    private static final int USUAL_LIMIT = 16;

    private static final double NEARLY_DOUBLE = 1.8;
    private static final long FIRST_REST_NS = 250_000_000;
    private static final long MAX_REST_NS = 16_000_000_000L;
    private static final long NARROW_AFTER_NS = 60_000_000_000L;

    private final LinkHost host;
    private final int fixedWidth;
    private int width = NARROW;

    /** During a trial, the width before it; otherwise 0. */
    private int widthBefore;

    private double rateBefore;
    private boolean everRested;
    private long restNs = FIRST_REST_NS;
    private long restLeftNs;
    private int changedEpochs;

    private long epochBytes;
    private long epochBusyNs;
    private boolean busy;
    private long busyMarkNs;

    Widener(LinkHost host, int fixedWidth) {
        this.host = host;
        this.fixedWidth = fixedWidth;
    }

    int width() {
        return width;
    }

    /** Accounts for the time up to now, and for payload that was just acknowledged. */
    void account(long acknowledgedBytes, boolean busyFromNow, long nowNs) {
        if (busy) {
            epochBusyNs += nowNs - busyMarkNs;
            epochBytes += acknowledgedBytes;
        }
        if (busy || busyFromNow) {
            busyMarkNs = nowNs;
        }
        busy = busyFromNow;
        if (busy && fixedWidth > 0) {
            width = fixedWidth;
        }
    }

    /** The set of streams has changed, so the epoch so far says nothing about the new one. */
    void restartEpoch() {
        epochBytes = 0;
        epochBusyNs = 0;
    }

    void tick(long roundTripNs, long nowNs) {
        if (!busy && nowNs - busyMarkNs > NARROW_AFTER_NS) {
            width = NARROW;
            widthBefore = 0;
            everRested = false;
        }
        account(0, busy, nowNs);
        if (fixedWidth > 0 || epochBusyNs < (width == NARROW ? FIRST_EPOCH_NS : MIN_EPOCH_NS + 12 * roundTripNs)) {
            return;
        }
        double rate = (double) epochBytes / epochBusyNs;
        restLeftNs -= epochBusyNs;
        restartEpoch();
        int limit = host.widthLimit((long) (rate * 1e9));
        if (width == NARROW) {
            // One stream says little, as it may be a slow one, and four cost little.
            width = Math.min(4, limit);
            rateBefore = 0;
            widthBefore = 1;
        } else if (width > limit) {
            width = limit;
            rest(rate);
        } else if (widthBefore > 0) {
            judgeTrial(rate, limit);
        } else {
            changedEpochs = Math.abs(rate - rateBefore) > rateBefore / 4 ? changedEpochs + 1 : 0;
            if (changedEpochs >= 8) {
                restNs = FIRST_REST_NS;
            }
            if (restLeftNs <= 0 || changedEpochs >= 8) {
                startTrial(rate, Math.min(limit, USUAL_LIMIT));
            }
        }
    }

    private void judgeTrial(double rate, int limit) {
        if (rate >= rateBefore * WORTHWHILE_GAIN) {
            startTrial(rate, rate >= rateBefore * NEARLY_DOUBLE ? limit : Math.min(limit, USUAL_LIMIT));
            return;
        }
        // The first step that gains nothing is kept: it is the slack that covers for a slow stream.
        boolean keep = !everRested && width <= USUAL_LIMIT && rate >= rateBefore / WORTHWHILE_GAIN;
        width = keep ? width : widthBefore;
        rest(keep ? rate : rateBefore);
    }

    private void startTrial(double rate, int limit) {
        if (width >= limit) {
            rest(rate);
            return;
        }
        widthBefore = width;
        rateBefore = rate;
        width = Math.min(2 * width, limit);
    }

    private void rest(double rate) {
        everRested = true;
        widthBefore = 0;
        rateBefore = rate;
        changedEpochs = 0;
        restLeftNs = restNs;
        restNs = Math.min(2 * restNs, MAX_REST_NS);
    }
}
