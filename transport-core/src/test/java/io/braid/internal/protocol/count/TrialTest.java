package io.braid.internal.protocol.count;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.protocol.count.Trial.Step;
import org.junit.jupiter.api.Test;

/** The figures are those that trials have measured on real sockets, in Mbit/s. */
class TrialTest {
    private static Throughput measured(int streams, double own, double others) {
        return new Throughput(streams, own, own / streams, others, false);
    }

    private static Trial after(double own, double others) {
        return new Trial(measured(1, own, others), false);
    }

    @Test
    void shouldSpareACappedLinkTheNarrowHalf() {
        assertThat(after(100, 0).onMeasured(measured(4, 390, 0), 1, false)).isEqualTo(Step.GAIN);
    }

    @Test
    void shouldNotTakeTheEndOfOtherSendersQueueForAGain() {
        Trial trial = after(208, 972);

        assertThat(trial.onMeasured(measured(4, 1187, 539), 1, false)).isEqualTo(Step.NEXT_HALF);
        assertThat(trial.onMeasured(measured(1, 990, 1700), 4, false)).isEqualTo(Step.DOUBT);
    }

    @Test
    void shouldTryAgainIfTheProcessWasStillSpeedingUp() {
        Trial trial = after(7, 0);

        assertThat(trial.onMeasured(measured(4, 46, 0), 1, true)).isEqualTo(Step.NEXT_HALF);
        assertThat(trial.onMeasured(measured(1, 100, 0), 4, true)).isEqualTo(Step.DOUBT);
    }

    @Test
    void shouldTryAgainIfASlowStreamMayHaveHeldTheWideHalfUp() {
        Trial trial = after(184, 0);
        trial.onReplaced();
        trial.onMeasured(measured(4, 193, 0), 1, true);

        assertThat(trial.onMeasured(measured(1, 198, 0), 4, true)).isEqualTo(Step.DOUBT);
    }

    @Test
    void shouldNotTakeAPoorNarrowHalfForAGain() {
        Trial trial = after(972, 0);
        trial.onMeasured(measured(4, 899, 0), 1, false);

        assertThat(trial.onMeasured(measured(1, 430, 0), 1, false)).isEqualTo(Step.MEASURE_ON);
        assertThat(trial.onMeasured(measured(1, 730, 0), 4, false)).isEqualTo(Step.NO_GAIN);
    }

    @Test
    void shouldBelieveASmallGainOnlyFromLongerHalves() {
        Trial trial = after(700, 0);
        for (int epochs : new int[] {1, 4, 16}) {
            assertThat(trial.leastEpochs()).isEqualTo(epochs);
            assertThat(trial.onMeasured(measured(4, 950, 0), epochs, false)).isEqualTo(Step.NEXT_HALF);
            assertThat(trial.onMeasured(measured(1, 700, 0), Math.max(4, epochs), false))
                    .isEqualTo(epochs < 16 ? Step.NEXT_HALF : Step.GAIN);
        }
    }

    @Test
    void shouldCountNothingThatOtherSendersLoseButWhatTheyGainLater() {
        Trial taking = after(250, 750);
        taking.onMeasured(measured(4, 570, 430), 1, false);
        Trial capped = after(448, 930);
        capped.onMeasured(measured(4, 1025, 925), 1, false);

        assertThat(taking.onMeasured(measured(1, 250, 750), 4, false)).isEqualTo(Step.DOUBT);
        assertThat(capped.onMeasured(measured(1, 398, 1993), 1, false)).isEqualTo(Step.GAIN);
    }
}
