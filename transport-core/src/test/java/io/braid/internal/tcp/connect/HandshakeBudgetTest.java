package io.braid.internal.tcp.connect;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class HandshakeBudgetTest {
    private static final long STEP_NS = 2_000_000;
    private static final long FLOOD_NS = 60_000_000_000L;

    /** The share of the time that a client gets which asks without a pause. */
    private static double share(boolean provesToBeAPeer) {
        HandshakeBudget budget = new HandshakeBudget(0);
        long workedNs = 0;
        for (long nowNs = 0; nowNs < FLOOD_NS; nowNs += STEP_NS) {
            if (budget.allows(nowNs)) {
                workedNs += STEP_NS;
                long chargedNs = budget.charge(STEP_NS);
                budget.refund(provesToBeAPeer ? chargedNs : 0);
            }
        }
        return (double) workedNs / FLOOD_NS;
    }

    @Test
    void shouldGiveStrangersAQuarterOfTheTimeAndPeersAll() {
        assertThat(share(false)).isBetween(0.24, 0.26);
        assertThat(share(true)).isEqualTo(1);
    }
}
