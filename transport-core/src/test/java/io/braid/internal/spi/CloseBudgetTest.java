package io.braid.internal.spi;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.util.Deadline;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class CloseBudgetTest {
    private long nowNs;
    private final CloseBudget budget = new CloseBudget(() -> nowNs);

    @Test
    void shouldLetManyClosesOfFrozenLinksWaitUnderASecondInAll() {
        for (int link = 0; link < 1000; link++) {
            waitInVain();
        }

        assertThat(Duration.ofNanos(nowNs)).isBetween(CloseBudget.FULL, Duration.ofMillis(700));
    }

    @Test
    void shouldGiveACloseTheWholeWaitAgainAfterAQuietTime() {
        waitInVain();
        nowNs += Duration.ofMinutes(1).toNanos();

        assertThat(waitInVain()).isEqualTo(CloseBudget.FULL);
    }

    private Duration waitInVain() {
        Duration allowed = budget.beginWait().length();
        nowNs += allowed.toNanos();
        budget.endWait(Deadline.after(Duration.ZERO));
        return allowed;
    }
}
