package io.braid.internal.protocol.sweep;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.protocol.sweep.SweepCase.Caps;
import io.braid.testing.Repeats;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The real striping code on seeded networks, from the first byte on. */
class SweepTest {
    private static final long FIRST_SEED = Long.getLong("sweep.first", 0);
    private static final int STARTS = 20;

    /** So many seeds in a row have each workload under each kind of caps. */
    private static final int COMBINATIONS = Workload.values().length * Caps.values().length;

    /** A crowded host's processes lose their cores half of the time, and now and then for tens of milliseconds. */
    @ParameterizedTest(name = "{0} on {1} at {2} Gbit/s, crowded: {3}")
    @CsvSource({
        "RING,   STEADY,  0.8, false, 0.93, 0.95",
        "RING,   STEADY,  0.8, true,  0.70, 0.80",
        "RING,   UNEVEN,  0.8, false, 0.80, 0.88",
        "RING,   UNEVEN,  0.8, true,  0.68, 0.78",
        "RING,   POLICED, 0.8, false, 0.85, 0.88",
        "RING,   NONE,    1,   false, 0.94, 0.98",
        "RING,   NONE,    1,   true,  0.90, 0.93",
        "BURSTS, UNEVEN,  2,   true,  0.88, 0.93",
        "FAN_IN, NONE,    1,   true,  0.73, 0.78",
        "FAN_IN, STEADY,  1,   true,  0.55, 0.66"
    })
    void shouldFillTheLinkOnEveryStart(
            Workload workload, Caps caps, double gbit, boolean crowded, double worst, double median) {
        double[] shares = LongStream.range(FIRST_SEED, FIRST_SEED + Repeats.of(STARTS))
                .mapToDouble(seed -> SweepCase.start(seed, workload, caps, gbit, crowded)
                        .run(0)
                        .overall())
                .sorted()
                .toArray();

        assertThat(shares[0]).as("the worst start's share of the line").isGreaterThan(worst);
        assertThat(shares[shares.length / 2]).as("the median start's").isGreaterThan(median);
    }

    @ParameterizedTest
    @EnumSource(names = {"NONE", "STEADY", "UNEVEN"})
    void shouldNotLetProcessesOnOneInterfaceOutbidEachOther(Caps caps) {
        for (long seed = FIRST_SEED; seed < FIRST_SEED + Repeats.of(STARTS / 4); seed++) {
            SweepCase.Result found =
                    SweepCase.start(seed, Workload.NEIGHBOURS, caps, 2, false).run(0);

            assertThat(found.overall()).as("share of the line, seed %d", seed).isGreaterThan(0.88);
            assertThat(found.evenness()).as("the slowest link, seed %d", seed).isGreaterThan(0.6);
            assertThat(found.streams()).as("streams, seed %d", seed).isLessThanOrEqualTo(4);
        }
    }

    private static Stream<SweepCase> cases(boolean lockStep) {
        return LongStream.range(FIRST_SEED, FIRST_SEED + Repeats.of(3 * COMBINATIONS))
                .mapToObj(SweepCase::draw)
                .filter(network -> network.workload().isLockStep() == lockStep);
    }

    static Stream<SweepCase> steadyCases() {
        return cases(false);
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("steadyCases")
    void shouldFillAnyLinkAndHardlyLoseToOneStream(SweepCase network) {
        Outcome outcome = Outcome.of(network);
        boolean healthy = network.caps() == Caps.NONE;

        assertThat(outcome.overOneStream).isGreaterThan(healthy ? 0.98 : 0.95);
        assertThat(outcome.shareAtTheEnd).isGreaterThan(healthy ? 0.95 : 0.85);
    }

    /** Each step waits for the slowest stream of the slowest host, so one host that has not found its count shows. */
    @Test
    void shouldFillMostLinksInLockStep() {
        List<Outcome> outcomes = cases(true)
                .parallel()
                .map(Outcome::of)
                .sorted(Comparator.comparingDouble(Outcome::shareAtTheEnd))
                .toList();

        assertThat(outcomes).allMatch(outcome -> outcome.overOneStream > 0.85, "is not far behind one stream");
        assertThat(outcomes.get(0)).matches(worst -> worst.shareAtTheEnd > 0.5);
        assertThat(outcomes.get(outcomes.size() / 10)).matches(poor -> poor.shareAtTheEnd > 0.7);
        assertThat(outcomes.get(outcomes.size() / 2)).matches(median -> median.shareAtTheEnd > 0.9);
    }

    /**
     * @param overOneStream the speed of the whole run, as a multiple of that on one stream
     * @param shareAtTheEnd of what one stream would carry without the caps
     */
    private record Outcome(SweepCase network, double overOneStream, double shareAtTheEnd) {
        static Outcome of(SweepCase network) {
            SweepCase.Result found = network.run(0);
            SweepCase.Result one = network.run(1);
            SweepCase.Result uncapped =
                    network.caps() == Caps.NONE ? one : network.withoutCaps().run(1);
            return new Outcome(network, found.overall() / one.overall(), found.last() / uncapped.last());
        }
    }
}
