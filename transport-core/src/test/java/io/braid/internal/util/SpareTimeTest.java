package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SpareTimeTest {
    private final SpareTime time = new SpareTime(0);
    private long nowNs;

    /** For a tenth of a second, the thread polls in vain and then is away, in turn. */
    private boolean alternate(long pollingUs, long awayUs) {
        for (long untilNs = nowNs + 100_000_000; nowNs < untilNs; ) {
            for (int i = 0; i < pollingUs; i++) {
                time.onTurn(nowNs += 1000);
            }
            time.onTurn(nowNs += awayUs * 1000);
        }
        return time.isAvailable();
    }

    @Test
    void shouldStartWhenHalfIdleAndStopOnlyWhenNearlySaturated() {
        assertThat(alternate(40, 60)).isFalse();
        assertThat(alternate(70, 30)).isTrue();
        assertThat(alternate(30, 70)).isTrue();
        assertThat(alternate(5, 95)).isFalse();
        assertThat(alternate(30, 70)).isFalse();
    }

    @Test
    void shouldHaveNoneWhileOtherThreadsTakeTheCoreBetweenItsPolls() {
        alternate(100, 0);

        assertThat(alternate(3, 3000)).isFalse();
    }

    @Test
    void shouldKeepItsVerdictWhileTheProgramComputes() {
        alternate(100, 0);

        time.onTurn(nowNs += 5_000_000_000L);

        assertThat(time.isAvailable()).isTrue();
    }

    @Test
    void shouldCountSleepAsIdle() {
        for (int i = 0; i < 100; i++) {
            time.beforeSleep(nowNs += 100_000);
            time.onTurn(nowNs += 400_000);
        }

        assertThat(time.isAvailable()).isTrue();
    }
}
