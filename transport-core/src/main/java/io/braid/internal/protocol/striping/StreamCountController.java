package io.braid.internal.protocol.striping;

import static io.braid.internal.protocol.striping.Epoch.SIGNIFICANT;

import io.braid.internal.util.Log;

/**
 * Finds how many streams the links on one interface need. They all get the same count, and it is one until more are
 * seen to pay. Thread-safe.
 *
 * <p>Every change comes from a <em>trial</em>, which compares the interface's throughput at two counts. If the higher
 * gains little, the lower is enough. Otherwise flows are the limit at the lower, and the gain says how many it takes.
 * Doubt favours fewer streams: a count is judged by the better of its last two epochs against a higher one, and by
 * the worse against a lower one. The {@link TrialSchedule} says when.
 */
public final class StreamCountController {
    /** A trial upwards multiplies the count by this, so that a real gain stands far out of the noise. */
    private static final int STEP = 4;

    /** Taking share from other senders, or chance, seldom gains this much. */
    private static final double PLAIN = 2;

    /** While the streams carry this share of what one flow can, the link is not full yet. */
    private static final double NEARLY_LINEAR = 0.75;

    /** Streams beyond the need cover for slow ones, and for those that wait for their next chunk. */
    private static final double HEADROOM = 1.5;

    /** A count stays while the need is within this share of it, as the measurement is no more exact. */
    private static final double TOLERANCE = 1 / 6.0;

    /** Several time slices of a busy host. */
    private static final long SHORT_EPOCH_NS = 24_000_000;

    /** Longer than a lone stream's backlog lasts, whose acknowledgements may be read all at once. */
    private static final long LONG_EPOCH_NS = 2 * ChunkScheduler.LONE_AHEAD_NS;

    private enum Phase {
        RESTING,
        TRYING_MORE,
        /** Back at one stream after a gain that is small or over an unsteady rate, which may have been chance. */
        CONFIRMING,
        TRYING_FEWER
    }

    private final ThroughputMeter meter = new ThroughputMeter();
    private final TrialSchedule schedule = new TrialSchedule();

    /** What a trial is compared with. */
    private final Epoch reference = new Epoch();

    private Phase phase = Phase.RESTING;
    private volatile int streams = 1;
    private volatile int openStreams = 1;
    private int streamsBeforeTrials = 1;

    // What has happened in the current trial.
    private boolean streamGivenUp;
    private boolean repeated;

    // What the trials since the last rest have shown.
    private boolean capsSeen;
    private double flowBytesPerNs;

    /** The count for one more link, to the process with this id. */
    public StreamCount join(long peerId) {
        return new Member(peerId);
    }

    private void onEpoch(Epoch epoch) {
        // Many busy links share the streams, so that a large job opens a bounded number.
        int limit = Math.max(STEP, StreamCount.MAX_STREAMS / epoch.links);
        switch (phase) {
            case RESTING -> considerTrial(epoch, limit);
            case TRYING_MORE -> {
                double gain = epoch.gainOver(reference);
                if (gain < SIGNIFICANT && streamGivenUp && !capsSeen && !repeated) {
                    // Waiting for one slow stream can fill a short epoch, and a long rest would follow the verdict.
                    repeated = true;
                    meter.restart();
                } else if (reference.streams == 1 && gain >= SIGNIFICANT && !(schedule.isSteady() && gain >= PLAIN)) {
                    startTrial(Phase.CONFIRMING, epoch, 1);
                } else {
                    judgeMore(reference, epoch, limit);
                }
            }
            case CONFIRMING -> judgeMore(epoch, reference, limit);
            case TRYING_FEWER -> judgeFewer(epoch, reference, limit);
        }
    }

    private void considerTrial(Epoch epoch, int limit) {
        if (!schedule.onEpoch(epoch, meter.totalBusyNs()) && streams <= limit) {
            return;
        }
        streamsBeforeTrials = streams;
        capsSeen = false;
        flowBytesPerNs = 0;
        if ((streams == 1 || schedule.hasFallen()) && 2 * streams <= limit) {
            startTrial(Phase.TRYING_MORE, schedule.better(), Math.min(STEP * streams, limit));
        } else {
            startTrial(Phase.TRYING_FEWER, schedule.worse(), streams / 2);
        }
    }

    private void judgeMore(Epoch fewer, Epoch more, int limit) {
        double gain = compare(fewer, more);
        if (gain < SIGNIFICANT) {
            // Once an earlier step has shown caps, the lower count may be only just enough.
            rest(capsSeen ? Math.min(needed(fewer, 1), more.streams) : fewer.streams);
        } else if (!tryBeyond(fewer, more, gain, limit)) {
            // The new streams are not at their best yet, so a later trial finds how many are spare.
            rest(more.streams);
        }
    }

    /** One halving at a time, since in a collective all hosts wait for the one that has too few streams. */
    private void judgeFewer(Epoch fewer, Epoch more, int limit) {
        double gain = compare(fewer, more);
        if (gain < SIGNIFICANT && fewer.streams == 1) {
            rest(1);
        } else if (!tryBeyond(fewer, more, gain, limit)) {
            int needed = needed(fewer, Math.max(1, gain));
            boolean near = Math.abs(needed - more.streams) < TOLERANCE * more.streams;
            rest(Math.min(near ? more.streams : needed, limit));
        }
    }

    /** Starts a trial beyond the higher count, if that does not seem to fill the link either. */
    private boolean tryBeyond(Epoch fewer, Epoch more, double gain, int limit) {
        flowBytesPerNs = Math.max(flowBytesPerNs, fewer.bytesPerNs / fewer.streams);
        boolean linear = gain * fewer.bytesPerNs >= NEARLY_LINEAR * more.streams * flowBytesPerNs;
        // Among the first few streams, one slow one would hide that.
        if (!(linear || (streamsBeforeTrials == 1 && !capsSeen && gain >= PLAIN)) || more.streams >= limit) {
            return false;
        }
        capsSeen = true;
        startTrial(Phase.TRYING_MORE, more, Math.min(STEP * more.streams, limit));
        return true;
    }

    private static double compare(Epoch fewer, Epoch more) {
        Log.debug("a trial measured " + fewer + ", and " + more);
        return more.gainOver(fewer);
    }

    private static int needed(Epoch capped, double gain) {
        return (int) Math.ceil(HEADROOM * gain * capped.streams);
    }

    private void startTrial(Phase trial, Epoch against, int count) {
        phase = trial;
        streamGivenUp = false;
        repeated = false;
        schedule.onTrial(meter.totalBusyNs());
        reference.set(against);
        openStreams = Math.max(openStreams, count);
        streams = count;
        meter.restart();
    }

    private void rest(int count) {
        schedule.onRest(count == streamsBeforeTrials, meter.totalBusyNs());
        phase = Phase.RESTING;
        streams = count;
        openStreams = count;
        meter.restart();
    }

    private final class Member implements StreamCount {
        private final ThroughputMeter.Link link;

        Member(long peerId) {
            link = new ThroughputMeter.Link(peerId);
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
        public void onBusyChanged(boolean busy, long nowNs) {
            synchronized (StreamCountController.this) {
                meter.onBusyChanged(link, busy, nowNs);
            }
        }

        @Override
        public void onAcknowledged(long bytes, long peerTotalBytes, long nowNs) {
            synchronized (StreamCountController.this) {
                meter.onAcknowledged(link, bytes, peerTotalBytes, nowNs);
            }
        }

        @Override
        public void onStreamGivenUp() {
            synchronized (StreamCountController.this) {
                streamGivenUp = true;
            }
        }

        @Override
        public void onTick(boolean settled, long roundTripNs, long nowNs) {
            synchronized (StreamCountController.this) {
                if (!settled && meter.isWarmingUp()) {
                    meter.restart();
                }
                meter.onRoundTrip(roundTripNs);
                // Beyond known caps a trial costs little, and some of its new streams may first have to be replaced.
                boolean thorough = phase == Phase.TRYING_MORE && capsSeen;
                Epoch epoch = meter.poll(
                        streams,
                        thorough ? LONG_EPOCH_NS : SHORT_EPOCH_NS / 2,
                        thorough || phase == Phase.RESTING || streams == 1 ? LONG_EPOCH_NS : SHORT_EPOCH_NS);
                if (epoch != null) {
                    onEpoch(epoch);
                }
            }
        }
    }
}
