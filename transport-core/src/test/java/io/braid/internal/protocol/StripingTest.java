package io.braid.internal.protocol;

import static io.braid.internal.protocol.Simulation.MS;
import static io.braid.internal.protocol.Simulation.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.protocol.Simulation.Flow;
import io.braid.internal.protocol.Simulation.Reach;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How much of a simulated network the scheduler uses. Time is virtual, so the results are exact and repeatable. */
class StripingTest {
    private static final double MBIT = 1e6 / 8 / 1e9;
    private static final int KIB = 1024;

    private Simulation network;

    private Traffic start(int messageBytes, double... pathRates) {
        network = new Simulation(1, Simulation.options(120 * SECOND, 0), false, pathRates);
        network.flowRate = number -> 250 * MBIT;
        return new Traffic(network, 8, messageBytes, number -> messageBytes);
    }

    @AfterEach
    void close() {
        network.close();
    }

    @Test
    void shouldKeepOneStreamForSmallMessages() {
        Traffic traffic = start(64, 2000 * MBIT);

        traffic.stream(SECOND);

        assertThat(traffic.received).isGreaterThan(10_000);
        assertThat(network.flowCount).isEqualTo(1);
    }

    @Test
    void shouldWidenUntilCappedFlowsFillTheLinkAndNoFurther() {
        Traffic traffic = start(512 * KIB, 2000 * MBIT);
        traffic.stream(200 * MS);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.97 * 2000 * MBIT);
        assertThat(network.flowCount).isBetween(8, 16);
    }

    @Test
    void shouldWidenBeyondSixteenStreamsWhileEachFlowIsPlainlyCapped() {
        Traffic traffic = start(512 * KIB, 1000 * MBIT);
        network.flowRate = number -> 25 * MBIT;
        traffic.stream(SECOND);

        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.9 * 1000 * MBIT);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 25})
    void shouldReplaceSlowFlows(int slowMbit) {
        Traffic traffic = start(128 * KIB, 2000 * MBIT);
        network.flowRate = number -> (number % 4 == 0 ? slowMbit : 250) * MBIT;
        traffic.stream(800 * MS);

        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.95 * 2000 * MBIT);
        assertThat(network.near.sockets).hasSizeLessThanOrEqualTo(16);
        assertThat(network.flows).allMatch(flow -> flow.near.ended || flow.number % 4 != 0);
    }

    @Test
    void shouldFollowRatesThatChangeWithinASecond() {
        Traffic traffic = start(512 * KIB, 2000 * MBIT);
        network.flowRate = number -> 2000 * MBIT;
        traffic.stream(1500 * MS);

        network.flowRate = number -> (number % 3 == 0 ? 5 : 200) * MBIT;
        traffic.stream(SECOND);

        assertThat(traffic.stream(300 * MS)).isGreaterThan(0.9 * 2000 * MBIT);
    }

    @Test
    void shouldCoverTheRoundTripOfALongLink() {
        Traffic traffic = start(512 * KIB, 1000 * MBIT);
        network.delayNs = 10 * MS;
        traffic.stream(2 * SECOND);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.9 * 1000 * MBIT);
    }

    @Test
    void shouldRecoverWhenTheRouteBecomesLong() {
        Traffic traffic = start(512 * KIB, 500 * MBIT);
        traffic.stream(500 * MS);

        network.delayNs = 10 * MS;
        traffic.stream(SECOND);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.9 * 500 * MBIT);
    }

    @Test
    void shouldUseUnequalPathsAndOutliveTheLossOfOne() {
        Traffic traffic = start(512 * KIB, 200 * MBIT, 800 * MBIT);
        traffic.stream(500 * MS);
        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.95 * 1000 * MBIT);

        network.reach[1] = Reach.SILENT;
        network.flows.stream().filter(flow -> flow.dial.path() == 1).forEach(Flow::blackHole);
        traffic.stream(1500 * MS);
        assertThat(traffic.stream(SECOND)).isGreaterThan(0.85 * 200 * MBIT);

        network.reach[1] = Reach.OPEN;
        traffic.stream(3 * SECOND);
        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.9 * 1000 * MBIT);
    }
}
