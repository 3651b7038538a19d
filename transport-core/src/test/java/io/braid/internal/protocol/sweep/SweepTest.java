package io.braid.internal.protocol.sweep;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The real striping code on seeded networks. Each block of 24 seeds has each workload under each kind of caps. */
class SweepTest {
    static Stream<SweepCase> cases() {
        long first = Long.getLong("sweep.first", 0);
        return LongStream.range(first, first + Integer.getInteger("sweep.seeds", 6))
                .mapToObj(SweepCase::draw);
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("cases")
    void shouldFillTheLinkAndNeverLoseToOneStream(SweepCase network) {
        SweepCase.Result found = network.run(0);
        SweepCase.Result one = network.run(1);
        boolean healthy = network.caps() == SweepCase.Caps.NONE;
        double possible = healthy ? one.last() : network.withoutCaps().run(1).last();

        double least = healthy && network.workload() != Workload.FAN_IN ? 0.98 : 0.95;
        assertThat(found.overall()).as("against one stream").isGreaterThan(least * one.overall());
        // A lock-step workload has only a few messages to stripe, and each step waits for the slowest stream.
        double share = healthy ? 0.95 : network.workload().isLockStep() ? 0.75 : 0.85;
        assertThat(found.last()).as("share of the line at the end").isGreaterThan(share * possible);
    }
}
