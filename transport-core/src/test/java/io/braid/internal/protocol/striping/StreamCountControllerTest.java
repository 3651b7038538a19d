package io.braid.internal.protocol.striping;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One busy link in simulated time, whose rate each test dictates. */
class StreamCountControllerTest {
    private static final long TICK_NS = 1_000_000;
    private static final long FLOW_BYTES_PER_TICK = 30_000;

    /** Longer than one measurement of a trial with its warm-up, and shorter than two. */
    private static final int TRIAL_TICKS = 40;

    private final StreamCount count = new StreamCountController().join(1);
    private long nowNs;

    @BeforeEach
    void runUntilTheFirstTrial() {
        count.onBusyChanged(true, nowNs);
        // This one comes before the trial, and so must not prolong it.
        count.onStreamGivenUp();
        for (int tick = 0; tick < 1000 && count.streams() == 1; tick++) {
            carry(1, 1);
        }
        assertThat(count.streams()).isEqualTo(4);
    }

    @Test
    void aTrialWithoutGainEndsAfterOneMeasurement() {
        carry(1, TRIAL_TICKS);
        assertThat(count.streams()).isEqualTo(1);
    }

    @Test
    void aSlowStreamInTheTrialDoesNotHideTheCaps() {
        count.onStreamGivenUp();
        carry(1, TRIAL_TICKS);
        carry(4, TRIAL_TICKS);
        assertThat(count.streams()).isEqualTo(16);
    }

    @Test
    void aTrialEndsEvenIfStreamsKeepBeingGivenUp() {
        for (int tick = 0; tick < 2 * TRIAL_TICKS; tick++) {
            count.onStreamGivenUp();
            carry(1, 1);
        }
        assertThat(count.streams()).isEqualTo(1);
    }

    @Test
    void aPlainGainIsAcceptedDespiteASlowStream() {
        count.onStreamGivenUp();
        carry(3, TRIAL_TICKS);
        assertThat(count.streams()).isEqualTo(16);
    }

    /** Carries as much as this many capped flows would. */
    private void carry(int flows, int ticks) {
        for (int tick = 0; tick < ticks; tick++) {
            nowNs += TICK_NS;
            count.onAcknowledged(flows * FLOW_BYTES_PER_TICK, 0, nowNs);
            count.onTick(true, 0, nowNs);
        }
    }
}
