package io.braid.internal.protocol.count;

/**
 * Finds out whether single flows are the limit. It compares a <em>wide</em> half, on the present streams but at least
 * four, with a <em>narrow</em> half on a quarter of them. A gain must hold against the narrow half and against the rest
 * before the trial, so a process that is still speeding up cannot pass for one.
 */
final class Trial {
    /** Large enough that a real gain stands far out of the noise. */
    static final int RATIO = 4;

    /** A smaller ratio between two throughputs, or between two counts, may be noise however long they were measured. */
    static final double SIGNIFICANT = 1.25;

    /** A ratio that noise does not reach even in one epoch. Noise falls with the root of a measurement's length. */
    private static final double CLEAR = 2;

    /** A measurement that nothing waits for, and that has to show a small difference, spans this many epochs. */
    static final int THOROUGH_EPOCHS = 4;

    /** What follows a measurement. */
    enum Step {
        MEASURE_ON,
        NEXT_HALF,
        GAIN,
        NO_GAIN,
        /** No gain was seen, but something may have hidden one. */
        DOUBT
    }

    private final Throughput before;
    private Throughput wide;
    private Throughput narrow;
    private int wideStreams;
    private boolean narrowing;
    private boolean narrowUnderWay;
    private boolean replaced;
    private int halfEpochs;

    /** @param thorough whether {@code before} is, so that it can stand for the wide half */
    Trial(Throughput before, boolean thorough) {
        this.before = before;
        wide = before;
        narrow = before;
        wideStreams = Math.max(RATIO, before.streams());
        narrowing = thorough && before.streams() == wideStreams;
        halfEpochs = narrowing ? THOROUGH_EPOCHS : 1;
    }

    int streams() {
        return narrowing ? wideStreams / RATIO : wideStreams;
    }

    int openStreams() {
        return wideStreams;
    }

    /** How long the present half must be before it says anything. */
    int leastEpochs() {
        return narrowing ? 1 : halfEpochs;
    }

    /** A link has the streams of the present half. */
    void onSettled() {
        narrowUnderWay = narrowing;
    }

    /**
     * Whether the present half goes on while streams are replaced. A policer can stall every stream of a narrow half, which
     * would then never end. Among other senders, a full queue is the likelier cause.
     */
    boolean outlastsReplacements() {
        return narrowUnderWay && narrowing && wide.isAlone();
    }

    void onReplaced() {
        replaced = true;
    }

    Throughput wide() {
        return wide;
    }

    Throughput narrow() {
        return narrow;
    }

    /** @param compresses coding on a busy host can hold a link back as much as a cap does */
    Step onMeasured(Throughput now, double epochs, boolean compresses) {
        if (narrowing) {
            narrow = now;
            return judge(epochs);
        }
        wide = now;
        narrowing = true;
        // The narrow half costs the most just when the gain is in proportion, which nothing but a cap then explains.
        boolean undisturbed = before.streams() == 1 && before.isAlone() && wide.isAlone() && !compresses;
        if (undisturbed && isInProportion(wide, before)) {
            narrow = before;
            return Step.GAIN;
        }
        return Step.NEXT_HALF;
    }

    private Step judge(double epochs) {
        double gain = gain(before.streams() == narrow.streams() ? before : narrow);
        if (gain >= Math.pow(CLEAR, 1 / Math.sqrt(Math.min(epochs, halfEpochs)))) {
            return Step.GAIN;
        }
        if (epochs < Math.max(halfEpochs, gain >= SIGNIFICANT * SIGNIFICANT ? 1 : THOROUGH_EPOCHS)) {
            return Step.MEASURE_ON;
        }
        if (gain >= SIGNIFICANT) {
            halfEpochs *= THOROUGH_EPOCHS;
        } else if (narrow.streams() > 1) {
            wideStreams = Math.max(RATIO, narrow.streams());
        } else {
            // On a full link the streams slow down in proportion, and one stream carries the same before and after.
            // A slow stream can hold its siblings up so that it looks like that.
            boolean steady = !isInProportion(narrow, before) && !(replaced && wide.isAlone());
            return steady && wide.linkBytesPerNs() < SIGNIFICANT * narrow.linkBytesPerNs() ? Step.NO_GAIN : Step.DOUBT;
        }
        narrowing = false;
        return Step.NEXT_HALF;
    }

    /** What the peers lose from other senders is no gain: those would only answer with more streams of their own. */
    private double gain(Throughput earlier) {
        double lost = Math.min(earlier.othersBytesPerNs(), narrow.othersBytesPerNs()) - wide.othersBytesPerNs();
        return (wide.bytesPerNs() - Math.max(0, lost)) / Math.max(earlier.bytesPerNs(), narrow.bytesPerNs());
    }

    private static boolean isInProportion(Throughput more, Throughput less) {
        return more.bytesPerNs() * SIGNIFICANT >= RATIO * less.bytesPerNs();
    }
}
