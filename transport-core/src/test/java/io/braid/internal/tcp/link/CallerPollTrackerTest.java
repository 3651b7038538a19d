package io.braid.internal.tcp.link;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A caller and the main loop on a simulated clock, which starts at any value and may wrap. */
@ParameterizedClass
@ValueSource(longs = {0, -7_300_000, 123_456_789_012L, Long.MAX_VALUE - 40_000_000})
class CallerPollTrackerTest {
    private static final long STEP_NS = 50_000;
    private static final long MS = 1_000_000;

    @Parameter
    long nowNs;

    private CallerPollTracker tracker;
    private long checkNs;
    private int checks;
    private int takeOvers;

    @BeforeEach
    void create() {
        tracker = new CallerPollTracker(nowNs);
    }

    @Test
    void shouldLeaveItsStreamsToACallerThatOwesAPollAndWaitsForACore() {
        for (int turn = 0; turn < 200; turn++) {
            poll(STEP_NS * (1 + turn % 13), true);
            stayAway(MS * (turn % 25));
        }
        assertThat(takeOvers).isZero();
        assertThat(tracker.isPolling()).isTrue();
    }

    @Test
    void shouldRelieveACallerThatBreaksItsPromise() {
        for (int turn = 1; turn <= 50; turn++) {
            poll(turn * 7L * STEP_NS, true);
            stayAway(43 * MS);
            assertThat(takeOvers).isEqualTo(turn);
        }
    }

    @Test
    void shouldSoonRelieveACallerThatOwesNoMorePolls() {
        for (int turn = 1; turn <= 50; turn++) {
            poll(turn * 7L * STEP_NS, true);
            poll(STEP_NS, false);
            stayAway(14 * MS);
            assertThat(takeOvers).isEqualTo(turn);
        }
    }

    @Test
    void shouldRelieveASleeperAtOnce() {
        poll(30 * MS, true);
        assertThat(tracker.onSleep(nowNs)).isTrue();
        check();
        assertThat(tracker.isPolling()).isFalse();
        assertThat(tracker.onSleep(nowNs)).isFalse();
    }

    @Test
    void shouldSeldomCheckOnACallerThatSpins() {
        poll(1000 * MS, false);
        assertThat(checks).isLessThan(130);
    }

    /** While the main loop has the streams, their input makes it check. */
    private void poll(long durationNs, boolean owesPoll) {
        for (long leftNs = durationNs; leftNs > 0; leftNs -= STEP_NS) {
            tracker.onCall(nowNs, owesPoll);
            if (!tracker.isPolling()) {
                check();
            }
            stayAway(STEP_NS);
        }
    }

    private void stayAway(long durationNs) {
        for (long leftNs = durationNs; leftNs > 0; leftNs -= STEP_NS) {
            nowNs += STEP_NS;
            if (tracker.isPolling() && nowNs - checkNs >= 0) {
                check();
            }
        }
    }

    private void check() {
        checks++;
        boolean changed = tracker.check(nowNs);
        if (tracker.isPolling()) {
            checkNs = tracker.nextCheckNs(nowNs);
            assertThat(checkNs - nowNs).isPositive();
        } else if (changed) {
            takeOvers++;
        }
    }
}
