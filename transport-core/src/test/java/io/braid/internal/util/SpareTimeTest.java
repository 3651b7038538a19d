package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import org.junit.jupiter.api.Test;

class SpareTimeTest {
    private final SpareTime time = new SpareTime(0);
    private long nowNs;

    /** For most of a second, the thread polls in vain and then is away, in turn. */
    private double alternate(long pollingUs, long awayUs) {
        for (long untilNs = nowNs + 800_000_000; nowNs < untilNs; ) {
            for (int i = 0; i < pollingUs; i++) {
                time.onTurn(nowNs += 1000);
            }
            time.onTurn(nowNs += awayUs * 1000);
        }
        return time.share();
    }

    @Test
    void shouldFollowTheShareOfTimeInWhichItPollsInVain() {
        assertThat(alternate(40, 60)).isCloseTo(0.4, within(0.04));
        assertThat(alternate(700, 300)).isCloseTo(0.7, within(0.02));
    }

    @Test
    void shouldTakeANewThreadForNeitherBusyNorIdle() {
        time.onTurn(nowNs += 1_000_000);
        assertThat(time.busyShare() + time.share()).isLessThan(0.1);

        alternate(40, 60);

        assertThat(time.busyShare()).isCloseTo(0.6, within(0.04));
    }

    @Test
    void shouldHaveNoneWhileOtherThreadsTakeTheCoreBetweenItsPolls() {
        alternate(100, 0);

        assertThat(alternate(3, 3000)).isLessThan(0.1);
    }

    @Test
    void shouldCountOnlyItsOwnShareOfACoreOnWhichOthersPollInVainToo() {
        assertThat(alternate(2, 18)).isCloseTo(0.25, within(0.01));
    }

    @Test
    void shouldHardlyChangeWhileTheProgramComputes() {
        alternate(100, 0);

        time.onTurn(nowNs += 5_000_000_000L);

        assertThat(time.share()).isGreaterThan(0.75);
    }

    @Test
    void shouldCountSleepAsIdle() {
        for (int i = 0; i < 400; i++) {
            time.beforeSleep(nowNs += 100_000);
            time.onTurn(nowNs += 400_000);
        }

        assertThat(time.share()).isGreaterThan(0.75);
    }
}
