package io.braid.internal.protocol.striping;

/**
 * Says when the next trial of another stream count is due, from the epochs since the last one. All times are the
 * {@link ThroughputMeter}'s busy time. One thread at a time.
 */
final class TrialSchedule {
    /**
     * A rest is at least this many times as long as the trial before it, which bounds what trials cost. It grows by as
     * much again while neither the count nor the throughput changes.
     */
    private static final int REST_PER_TRIAL = 7;

    /** The same for a rest that a lasting change of throughput cuts short. */
    private static final int SHORT_REST_PER_TRIAL = 4;

    private static final long MAX_REST_NS = 64_000_000_000L;

    /**
     * A capped flow keeps its rate to within this share. Flows that compete for a link or a core do not, and a trial
     * costs them most.
     */
    private static final double STEADY_VARIATION = 0.05;

    /** Loss or a busy thread can limit a flow too, and not steadily. So a trial waits only this long for that. */
    private static final long UNSTEADY_WAIT_NS = 8_000_000_000L;

    private final Epoch previous = new Epoch();
    private final Epoch latest = new Epoch();
    private long trialFromNs;
    private long restFromNs;
    private long restNs;

    /** The throughput that this rest began with, or 0 before its first epoch. */
    private double usualBytesPerNs;

    private boolean changed;

    /** Takes an epoch of the rest, and returns whether a trial is due. */
    boolean onEpoch(Epoch epoch, long nowNs) {
        previous.set(usualBytesPerNs == 0 ? epoch : latest);
        latest.set(epoch);
        // One stream that has sped up needs no trial, but a later fall is one from there.
        if (usualBytesPerNs == 0 || epoch.streams == 1) {
            usualBytesPerNs = Math.max(usualBytesPerNs, worse().bytesPerNs);
        }
        boolean changedBefore = changed;
        changed = hasFallen() || worse().bytesPerNs > usualBytesPerNs * Epoch.SIGNIFICANT;
        long restedNs = nowNs - restFromNs;
        if (epoch.streams == 1 && !isSteady()) {
            return restedNs >= restNs + UNSTEADY_WAIT_NS;
        }
        // The epoch that a change fell into is no reference, so one more must pass.
        return restedNs >= (changed && changedBefore ? SHORT_REST_PER_TRIAL * (restFromNs - trialFromNs) : restNs);
    }

    /** Of the rest's last two epochs. */
    Epoch better() {
        return latest.bytesPerNs > previous.bytesPerNs ? latest : previous;
    }

    Epoch worse() {
        return better() == latest ? previous : latest;
    }

    boolean hasFallen() {
        return better().bytesPerNs * Epoch.SIGNIFICANT < usualBytesPerNs;
    }

    boolean isSteady() {
        return (latest.variation + previous.variation) / 2 < STEADY_VARIATION;
    }

    void onTrial(long nowNs) {
        trialFromNs = nowNs;
    }

    void onRest(boolean sameCount, long nowNs) {
        restFromNs = nowNs;
        long leastNs = REST_PER_TRIAL * (nowNs - trialFromNs);
        long grownNs = REST_PER_TRIAL * Math.max(leastNs, changed ? 0 : restNs);
        restNs = Math.min(sameCount ? grownNs : leastNs, MAX_REST_NS);
        usualBytesPerNs = 0;
    }
}
