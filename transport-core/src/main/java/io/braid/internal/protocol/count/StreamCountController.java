package io.braid.internal.protocol.count;

import static io.braid.internal.protocol.count.Trial.SIGNIFICANT;
import static io.braid.internal.protocol.count.Trial.THOROUGH_EPOCHS;

import io.braid.internal.util.Log;
import org.jspecify.annotations.Nullable;

/**
 * Finds how many streams the links on one interface need. They all get the same count, since they would otherwise gain
 * at each other's cost. Thread-safe.
 *
 * <p>A {@link Trial} that finds a gain has measured what one flow carries. The count is then what the throughput takes,
 * with headroom, and grows with it. The next trial follows a rest, or a fall of the throughput.
 */
public final class StreamCountController {
    /** It covers for slow streams, and takes up more throughput as soon as there is any. */
    private static final int HEADROOM = 2;

    /** The first rest after no gain. A trial costs a full link under one epoch, and a missed gain half of the rest. */
    private static final int REST_EPOCHS = 40;

    /** Rests grow while trials agree, up to the time for which a job may miss a change that lowers no throughput. */
    private static final long MAX_REST_NS = 64_000_000_000L;

    private final SharedInterface shared;
    private final ThroughputMeter meter;
    private @Nullable Trial trial;
    private int restingStreams = 1;

    /** The count may have to change again at once. */
    private boolean countIsNew = true;

    /** What one stream carries; infinite while one on each link fills the interface. */
    private double flowBytesPerNs = Double.POSITIVE_INFINITY;

    private int leastStreams = 1;

    // The latest measurement, and the highest that two in a row have reached since the trial.
    private Throughput latest = Throughput.NONE;
    private double usualBytesPerNs;

    private long restNs;
    private long trialDueNs;
    private volatile boolean compresses;
    private volatile int streams = 1;
    private volatile int openStreams = 1;

    public StreamCountController(SharedInterface shared) {
        this.shared = shared;
        meter = new ThroughputMeter(shared);
    }

    /** The count for one more link, to the process with this id. */
    public StreamCount join(long peerId) {
        return new Member(peerId);
    }

    private void advance(boolean settled) {
        boolean leads = shared.lead(ownStreams(), ownOpenStreams(), meter.clockNs(), meter.epochNs());
        if (shared.isFollowing()) {
            restAt(restingStreams);
        } else if (!settled && !(trial != null && trial.outlastsReplacements())) {
            meter.restart();
        } else if (leads) {
            measure();
        }
        streams = shared.isFollowing() ? shared.leadersStreams() : ownStreams();
        openStreams = shared.isFollowing() ? shared.leadersOpenStreams() : ownOpenStreams();
    }

    private int ownStreams() {
        return trial == null ? restingStreams : trial.streams();
    }

    private int ownOpenStreams() {
        return trial == null ? restingStreams : trial.openStreams();
    }

    private void measure() {
        if (trial != null) {
            trial.onSettled();
        }
        // The slower the first stream, the more a trial is needed, so the first one waits for no number of chunks.
        double epochs = meter.epochs(ownStreams(), latest.bytesPerNs() == 0);
        if (epochs < (trial != null ? trial.leastEpochs() : countIsNew ? 1 : THOROUGH_EPOCHS)) {
            return;
        }
        Throughput now = meter.read(ownStreams());
        if (trial == null) {
            follow(now);
            return;
        }
        Trial.Step step = trial.onMeasured(now, epochs, compresses);
        switch (step) {
            case MEASURE_ON -> {}
            case NEXT_HALF -> meter.restart();
            case NO_GAIN -> end(trial, step, REST_EPOCHS);
            case DOUBT -> end(trial, step, THOROUGH_EPOCHS);
            // The next trial's narrow half will lose half of the link.
            case GAIN -> end(trial, step, Trial.RATIO * Trial.RATIO * REST_EPOCHS);
        }
    }

    private void end(Trial ended, Trial.Step result, int restEpochs) {
        // The narrow half's flow may have been a slow one.
        flowBytesPerNs = result == Trial.Step.GAIN
                ? Math.max(ended.narrow().flowBytesPerNs(), ended.wide().flowBytesPerNs())
                : Double.POSITIVE_INFINITY;
        // In lock step a host gains little until its neighbours widen too, so doubt must not keep each on one stream.
        leastStreams = result == Trial.Step.DOUBT || ended.narrow().isShared() ? HEADROOM : 1;
        latest = ended.wide();
        int count = needed();
        Log.debug("a trial measured " + latest + " and " + ended.narrow() + ", and keeps " + count + " streams");
        boolean agrees = count < 2 * restingStreams && restingStreams < 2 * count;
        restNs = Math.max(meter.epochNs() * restEpochs, agrees ? Math.min(Trial.RATIO * restNs, MAX_REST_NS) : 0);
        trialDueNs = meter.clockNs() + restNs;
        usualBytesPerNs = 0;
        restAt(count);
    }

    private void follow(Throughput now) {
        usualBytesPerNs = Math.max(usualBytesPerNs, Math.min(now.bytesPerNs(), latest.bytesPerNs()));
        boolean fallen = Math.max(now.bytesPerNs(), latest.bytesPerNs()) * SIGNIFICANT * SIGNIFICANT < usualBytesPerNs;
        latest = now;
        // A trial that has underrated a flow would otherwise have the count grow without end.
        flowBytesPerNs = Math.max(flowBytesPerNs, now.flowBytesPerNs());
        int needed = needed();
        boolean grows = needed > restingStreams && needed >= Math.min(limit(), SIGNIFICANT * restingStreams);
        if (grows || restingStreams > limit()) {
            restAt(needed);
        } else if (limit() >= Trial.RATIO && (fallen || meter.clockNs() >= trialDueNs)) {
            trial = new Trial(now, !countIsNew);
            meter.restart();
        } else {
            countIsNew = false;
            meter.next();
        }
    }

    private int needed() {
        long count = Math.round(HEADROOM * latest.linkBytesPerNs() / flowBytesPerNs);
        // One slow stream hardly shows in the throughput of several processes or many links, so it needs a sibling.
        int least = limit() < Trial.RATIO ? HEADROOM : leastStreams;
        return (int) Math.max(least, Math.min(limit(), count));
    }

    /** Many busy links share the streams, so that a large job opens a bounded number, and runs no trials. */
    private int limit() {
        return Math.max(HEADROOM, (int) (StreamCount.MAX_STREAMS / meter.links()));
    }

    private void restAt(int count) {
        trial = null;
        restingStreams = count;
        countIsNew = true;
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
        public void onReplaced() {
            synchronized (StreamCountController.this) {
                if (trial != null) {
                    trial.onReplaced();
                }
            }
        }

        @Override
        public void onTick(boolean settled, long roundTripNs, long nowNs) {
            synchronized (StreamCountController.this) {
                meter.onTick(tally, roundTripNs, nowNs);
                advance(settled);
            }
        }
    }
}
