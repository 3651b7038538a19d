package io.braid.internal.protocol.striping;

import io.braid.internal.util.Log;

/**
 * Finds how many streams the links on one interface need. They all get the same count, since they would otherwise gain
 * at each other's cost. Thread-safe.
 *
 * <p>A <em>trial</em> compares the interface's throughput with the streams that it has, at least four, and with a
 * quarter of them. If the quarter carries about as much, it is kept and tried in turn. Otherwise single flows are the
 * limit, and the trial has measured it: the count is then what the throughput takes, with headroom, and grows with it.
 */
public final class StreamCountController {
    /** Large enough that a real gain stands far out of the noise. */
    private static final int TRIAL_RATIO = 4;

    /** A smaller ratio between two throughputs, or between two counts, may be noise. */
    private static final double SIGNIFICANT = 1.25;

    /** It covers for slow streams, and takes up more throughput as soon as there is any. */
    private static final int HEADROOM = 2;

    /** A measurement that nothing waits for, and that has to show a small difference, spans this many epochs. */
    private static final int THOROUGH_EPOCHS = 4;

    /**
     * A trial that finds no gain can lose about four. One that finds a clear gain loses several times as much, and is followed
     * by a rest that is longer by {@link #TRIAL_RATIO}, as is one that agrees with the trial before.
     */
    private static final int REST_EPOCHS = 160;

    private static final long MAX_REST_NS = 64_000_000_000L;

    private enum Phase {
        /** The count is new, and may have to change again at once. */
        STARTING,
        RESTING,
        WIDE,
        NARROW
    }

    private final ThroughputMeter meter = new ThroughputMeter();
    private Phase phase = Phase.STARTING;
    private volatile int streams = 1;
    private volatile int openStreams = 1;
    private volatile boolean compresses;

    /** What one stream carries; infinite while one on each link fills the interface. */
    private double flowBytesPerNs = Double.POSITIVE_INFINITY;

    // The latest measurement outside a trial, and the latest trial's wide half.
    private final Throughput latest = new Throughput();
    private final Throughput wide = new Throughput();

    /** The highest that two measurements in a row have reached since the trial. */
    private double usualBytesPerNs;

    private long restNs;
    private long trialDueNs;

    /** The count for one more link, to the process with this id. */
    public StreamCount join(long peerId) {
        return new Member(peerId);
    }

    private void decide() {
        // The slower the first stream, the more a trial is needed, so the first one waits for no number of chunks.
        double epochs = meter.epochs(streams, restNs == 0 && phase == Phase.STARTING);
        if (epochs < (phase == Phase.RESTING ? THOROUGH_EPOCHS : 1)) {
            return;
        }
        Throughput now = meter.read(streams);
        switch (phase) {
            case STARTING, RESTING -> follow(now);
            case WIDE -> {
                wide.set(now);
                // A gain in proportion is no chance, so the rest before the trial can stand for its narrow half.
                // But a codec that the JIT has not compiled yet can have held that rest back just as much.
                if (latest.streams == 1 && !compresses && wide.gainOver(latest) * SIGNIFICANT >= TRIAL_RATIO) {
                    rest(Math.max(latest.flowBytesPerNs, wide.flowBytesPerNs), TRIAL_RATIO * REST_EPOCHS);
                } else {
                    enter(Phase.NARROW, Math.max(1, streams / TRIAL_RATIO));
                }
            }
            case NARROW -> judge(now, epochs);
        }
    }

    private void judge(Throughput narrow, double epochs) {
        double gain = wide.gainOver(narrow);
        // The more the narrow half loses, the sooner that is certain.
        if (gain > 1 && epochs * (1 - 1 / gain) >= THOROUGH_EPOCHS * (1 - 1 / SIGNIFICANT)) {
            rest(narrow.flowBytesPerNs, gain > SIGNIFICANT * SIGNIFICANT ? TRIAL_RATIO * REST_EPOCHS : REST_EPOCHS);
        } else if (epochs >= THOROUGH_EPOCHS && streams > 1) {
            startTrial();
        } else if (epochs >= THOROUGH_EPOCHS) {
            // On a full link the streams slow down in proportion. If not, something else may have hidden the gain.
            boolean doubtful = narrow.flowBytesPerNs * SIGNIFICANT < wide.flowBytesPerNs * wide.streams;
            rest(Double.POSITIVE_INFINITY, doubtful ? THOROUGH_EPOCHS : REST_EPOCHS);
        }
    }

    private void rest(double measuredFlowBytesPerNs, int restEpochs) {
        flowBytesPerNs = measuredFlowBytesPerNs;
        int count = needed(wide);
        Log.debug("a trial measured " + latest + " and then " + wide + ", and keeps " + count + " streams");
        boolean agrees = count < 2 * latest.streams && latest.streams < 2 * count;
        long leastNs = meter.epochNs() * restEpochs;
        restNs = Math.max(leastNs, agrees ? Math.min(TRIAL_RATIO * restNs, MAX_REST_NS) : 0);
        trialDueNs = meter.clockNs() + restNs;
        usualBytesPerNs = 0;
        latest.set(wide);
        enter(Phase.STARTING, count);
    }

    private void follow(Throughput now) {
        usualBytesPerNs = Math.max(usualBytesPerNs, Math.min(now.bytesPerNs, latest.bytesPerNs));
        boolean fallen = Math.max(now.bytesPerNs, latest.bytesPerNs) * SIGNIFICANT * SIGNIFICANT < usualBytesPerNs;
        latest.set(now);
        int needed = needed(now);
        if ((needed > streams && needed >= Math.min(limit(), SIGNIFICANT * streams)) || streams > limit()) {
            enter(Phase.STARTING, needed);
        } else if (fallen || meter.clockNs() >= trialDueNs) {
            startTrial();
        } else {
            phase = Phase.RESTING;
            meter.next();
        }
    }

    private int needed(Throughput measured) {
        double flows = measured.streams * measured.flowBytesPerNs / flowBytesPerNs;
        return (int) Math.max(1, Math.min(limit(), Math.round(HEADROOM * flows)));
    }

    /** Many busy links share the streams, so that a large job opens a bounded number. */
    private int limit() {
        return Math.max(TRIAL_RATIO, StreamCount.MAX_STREAMS / meter.links());
    }

    private void startTrial() {
        enter(Phase.WIDE, Math.max(TRIAL_RATIO, streams));
    }

    private void enter(Phase next, int count) {
        phase = next;
        openStreams = next == Phase.NARROW ? streams : count;
        streams = count;
        meter.restart();
    }

    private final class Member implements StreamCount {
        private final ThroughputMeter.Tally tally;

        Member(long peerId) {
            tally = new ThroughputMeter.Tally(peerId);
        }

        @Override
        public int streams() {
            return streams;
        }

        @Override
        public int openStreams() {
            return openStreams;
        }

        @Override
        public void onLoadChanged(boolean loaded, long nowNs) {
            synchronized (StreamCountController.this) {
                meter.onLoadChanged(tally, loaded, nowNs);
            }
        }

        @Override
        public void onAcknowledged(long bytes, long peerTotalBytes) {
            tally.add(bytes, peerTotalBytes);
        }

        @Override
        public void onCompressed() {
            compresses = true;
        }

        @Override
        public void onTick(boolean settled, long roundTripNs, long nowNs) {
            synchronized (StreamCountController.this) {
                meter.onTick(tally, roundTripNs, nowNs);
                if (settled) {
                    decide();
                } else {
                    meter.restart();
                }
            }
        }
    }
}
