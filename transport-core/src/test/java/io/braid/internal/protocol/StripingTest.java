package io.braid.internal.protocol;

import static io.braid.internal.protocol.Simulation.MS;
import static io.braid.internal.protocol.Simulation.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.protocol.Simulation.Reach;
import io.braid.internal.protocol.Simulation.SimulatedConnection;
import java.util.Arrays;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How much of a simulated network the scheduler uses. Time is virtual, so the results are exact and repeatable. */
class StripingTest {
    private static final double MBIT = 1e6 / 8 / 1e9;
    private static final int KIB = 1024;

    private Simulation network;

    private SimulatedCallers start(int messageBytes, double... pathRates) {
        network = new Simulation(1, Simulation.options(120 * SECOND), 0, false, pathRates);
        network.flowRate = number -> 250 * MBIT;
        return new SimulatedCallers(network, 8, messageBytes, number -> messageBytes);
    }

    @AfterEach
    void close() {
        network.close();
    }

    @Test
    void shouldKeepOneStreamForSmallMessages() {
        SimulatedCallers traffic = start(64, 2000 * MBIT);

        traffic.stream(SECOND);

        assertThat(traffic.received).isGreaterThan(10_000);
        assertThat(network.connectionCount).isEqualTo(1);
    }

    @Test
    void shouldUseAnExpiringStreamUntilItsSuccessorIsAdmitted() {
        network = new Simulation(1, Simulation.options(120 * SECOND), 1, false, 200 * MBIT);
        SimulatedCallers traffic = new SimulatedCallers(network, 8, 64 * KIB, number -> 64 * KIB);
        traffic.stream(100 * MS);
        OutStream old = network.sender.streams.get(0);
        network.reach[0] = Simulation.Reach.REFUSING;

        network.sender.expire(old, network.nowNs);
        assertThat(traffic.stream(2 * SECOND)).isGreaterThan(0.98 * 200 * MBIT);

        network.reach[0] = Simulation.Reach.OPEN;
        assertThat(traffic.stream(2 * SECOND)).isGreaterThan(0.98 * 200 * MBIT);
        assertThat(network.sender.streams).hasSize(1).doesNotContain(old);
        assertThat(network.sender.redials).isZero();
    }

    @Test
    void shouldWidenUntilCappedFlowsFillTheLinkAndNoFurther() {
        SimulatedCallers traffic = start(512 * KIB, 2000 * MBIT);
        traffic.stream(500 * MS);

        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.97 * 2000 * MBIT);
        assertThat(network.connectionCount).isBetween(8, 16);
    }

    @Test
    void shouldGoBackToOneStreamWhereMoreGainNothingAndTryEverMoreRarely() {
        SimulatedCallers traffic = start(512 * KIB, 200 * MBIT);
        network.stepNs = MS;

        assertThat(traffic.stream(10 * SECOND)).isGreaterThan(0.98 * 200 * MBIT);
        assertThat(network.connectionCount).as("three trials").isLessThanOrEqualTo(1 + 3 * 3);
        assertThat(network.near.sockets).hasSize(1);
    }

    @Test
    void shouldNotKeepStreamsForARateThatFellDuringATrial() {
        SimulatedCallers traffic = start(512 * KIB, 200 * MBIT);
        network.stepNs = MS;
        while (network.sender.streams.stream().noneMatch(OutStream::isStandingBy)) {
            traffic.stream(MS);
        }
        network.pathRates[0] = 140 * MBIT;
        traffic.stream(300 * MS);
        assertThat(network.near.sockets).hasSizeGreaterThan(1);

        traffic.stream(5 * SECOND);

        assertThat(network.near.sockets).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"1, 3", "2, 3", "2, 4", "3, 4", "5, 4"})
    void shouldKeepAFixedNumberOfStreamsOnAnyNumberOfPaths(int streams, int paths) {
        double[] rates = new double[paths];
        Arrays.fill(rates, 100 * MBIT);
        network = new Simulation(1, Simulation.options(120 * SECOND), streams, false, rates);
        network.stepNs = MS;
        SimulatedCallers traffic = new SimulatedCallers(network, 8, 128 * KIB, number -> 128 * KIB);
        traffic.stream(SECOND);
        assertThat(traffic.stream(SECOND)).isGreaterThan(0.9 * Math.min(streams, paths) * 100 * MBIT);
        assertThat(network.near.sockets).hasSize(streams);

        network.reach[0] = Reach.SILENT;
        network.connections.stream().filter(flow -> flow.dial.path() == 0).forEach(SimulatedConnection::blackHole);
        traffic.stream(4 * SECOND);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.9 * Math.min(streams, paths - 1) * 100 * MBIT);
    }

    @Test
    void shouldWidenAgainWhenCapsTighten() {
        SimulatedCallers traffic = start(512 * KIB, 1000 * MBIT);
        network.flowRate = number -> 125 * MBIT;
        traffic.stream(SECOND);

        network.flowRate = number -> 25 * MBIT;
        traffic.stream(SECOND);

        assertThat(traffic.stream(300 * MS)).isGreaterThan(0.9 * 1000 * MBIT);
    }

    @Test
    void shouldWidenBeyondSixteenStreamsWhileEachFlowIsPlainlyCapped() {
        SimulatedCallers traffic = start(512 * KIB, 1000 * MBIT);
        network.flowRate = number -> 25 * MBIT;
        traffic.stream(SECOND);

        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.9 * 1000 * MBIT);
    }

    @ParameterizedTest
    @CsvSource({"35, 96", "50, 96", "100, 96", "50, 32"})
    void shouldSeeTheCapsOfFlowsThatStartWithABurst(int flowMbit, int burstKib) {
        SimulatedCallers traffic = start(512 * KIB, 2000 * MBIT);
        network.flowRate = number -> flowMbit * MBIT;
        network.burstBytes = burstKib * KIB;
        traffic.stream(SECOND);

        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.9 * 2000 * MBIT);
    }

    @Test
    void shouldNotPutTheWholeWindowOnAFirstStreamThatStartsWithABurst() {
        SimulatedCallers traffic = start(512 * KIB, 20_000 * MBIT);
        network.flowRate = number -> 35 * MBIT;
        network.burstBytes = 256 * KIB;
        network.stepNs = 10_000;
        network.delayNs = 10_000;
        traffic.stream(10 * MS);

        assertThat(network.connections.get(0).forward.unsent()).isLessThan(768 * KIB);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 10, 20})
    void shouldNotMistakeAVerySlowLinkForCappedFlows(int linkMbit) {
        SimulatedCallers traffic = start(512 * KIB, linkMbit * MBIT);
        network.stepNs = MS;

        assertThat(traffic.stream(200 * SECOND / linkMbit)).isGreaterThan(0.9 * linkMbit * MBIT);
        assertThat(network.near.sockets).hasSizeLessThanOrEqualTo(16);
    }

    @ParameterizedTest
    @ValueSource(ints = {300, 2000})
    void shouldCarryOnWhenAFastLinkBecomesVerySlow(int linkKbit) {
        SimulatedCallers traffic = start(512 * KIB, 2000 * MBIT);
        traffic.stream(300 * MS);

        network.pathRates[0] = linkKbit * MBIT / 1000;
        network.stepNs = 2 * MS;

        assertThat(traffic.stream(100_000 * SECOND / linkKbit)).isGreaterThan(0.6 * network.pathRates[0]);
    }

    @ParameterizedTest
    @CsvSource({"250, 12", "50, 48"})
    void shouldShedStreamsWhenTheCapsAreLoosened(int flowMbit, int streams) {
        SimulatedCallers traffic = start(512 * KIB, 1000 * MBIT);
        network.flowRate = number -> 10 * MBIT;
        traffic.stream(1500 * MS);
        assertThat(network.near.sockets).hasSize(64);

        network.flowRate = number -> flowMbit * MBIT;
        network.stepNs = MS;
        traffic.stream(20 * SECOND);

        assertThat(traffic.stream(2 * SECOND)).as("even with a trial").isGreaterThan(0.9 * 1000 * MBIT);
        assertThat(network.near.sockets).hasSizeLessThanOrEqualTo(streams);
    }

    @ParameterizedTest
    @ValueSource(ints = {50, 2000, 10_000})
    void shouldKeepCappedFlowsBusyBetweenChunks(int delayUs) {
        network = new Simulation(1, Simulation.options(120 * SECOND), 4, false, 2000 * MBIT);
        network.flowRate = number -> 100 * MBIT;
        network.delayNs = delayUs * 1000L;
        SimulatedCallers traffic = new SimulatedCallers(network, 8, 512 * KIB, number -> 512 * KIB);
        traffic.stream(SECOND);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.95 * 400 * MBIT);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 25})
    void shouldReplaceSlowFlows(int slowMbit) {
        SimulatedCallers traffic = start(128 * KIB, 2000 * MBIT);
        network.flowRate = number -> (number % 4 == 0 ? slowMbit : 250) * MBIT;
        traffic.stream(slowMbit < 10 ? 2 * SECOND : 800 * MS);

        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.95 * 2000 * MBIT);
        assertThat(network.near.sockets).as("at most three times what it takes").hasSizeLessThanOrEqualTo(24);
        assertThat(network.connections).allMatch(flow -> flow.near.ended || flow.number % 4 != 0);
    }

    @Test
    void shouldLeaveALoneStreamThatBeginsToCrawl() {
        SimulatedCallers traffic = start(512 * KIB, 2000 * MBIT);
        network.flowRate = number -> 2000 * MBIT;
        traffic.stream(500 * MS);

        network.flowRate = number -> (number % 3 == 0 ? 5 : 200) * MBIT;
        traffic.stream(3 * SECOND);

        assertThat(traffic.stream(300 * MS)).isGreaterThan(0.9 * 2000 * MBIT);
    }

    @Test
    void shouldCoverTheRoundTripOfALongLink() {
        SimulatedCallers traffic = start(512 * KIB, 1000 * MBIT);
        network.delayNs = 10 * MS;
        traffic.stream(2 * SECOND);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.9 * 1000 * MBIT);
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 128})
    void shouldFillALongLinkThatTheCallersBuffersDoNotCover(int messageKib) {
        SimulatedCallers traffic = start(messageKib * KIB, 1000 * MBIT);
        network.delayNs = 10 * MS;
        traffic.stream(2 * SECOND);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.9 * 1000 * MBIT);
    }

    @ParameterizedTest
    @CsvSource({"0, 2000", "0, 1000", "10, 200"})
    void shouldCopyNoBulkDataWhereTheCallersBuffersCoverTheRoundTrip(int delayMs, int linkMbit) {
        SimulatedCallers traffic = start(512 * KIB, linkMbit * MBIT);
        network.delayNs += delayMs * MS;
        traffic.stream(2 * SECOND);

        for (int i = 0; i < 100; i++) {
            traffic.stream(5 * MS);
            assertThat(network.sender.inlineBytesInUse()).isZero();
        }
    }

    @Test
    void shouldCopyAheadOnlyWhatItDeliversWellWithinASecond() {
        SimulatedCallers traffic = start(64 * KIB, 40 * MBIT);
        network.delayNs = 100 * MS;
        traffic.stream(10 * SECOND);
        long finished = traffic.sent;
        assertThat(finished).isGreaterThan(traffic.received + 8);

        traffic.stream(700 * MS);

        assertThat(traffic.received).isGreaterThanOrEqualTo(finished);
    }

    /** Whichever measurement the pause falls into. */
    @ParameterizedTest
    @ValueSource(ints = {55, 130, 200, 285})
    void shouldFindTheSameWidthWhenAProcessIsPaused(int pauseAtMs) {
        SimulatedCallers traffic = start(128 * KIB, 2000 * MBIT);
        traffic.stream(pauseAtMs * MS);
        (pauseAtMs % 2 == 0 ? network.near : network.far).frozen = true;
        network.run(100 * MS);
        network.near.frozen = false;
        network.far.frozen = false;
        traffic.stream(500 * MS);

        assertThat(traffic.stream(150 * MS)).isGreaterThan(0.97 * 2000 * MBIT);
        assertThat(network.connectionCount).isBetween(8, 16);
    }

    @Test
    void shouldNotFillALongPathBehindAFirstFlowThatCrawls() {
        SimulatedCallers traffic = start(512 * KIB, 100 * MBIT);
        network.flowRate = number -> (number == 0 ? 1 : 25) * MBIT;
        network.delayNs = 25 * MS;
        traffic.stream(6 * SECOND);

        assertThat(traffic.stream(2 * SECOND)).isGreaterThan(0.85 * 100 * MBIT);
    }

    @Test
    void shouldReplaceASlowFlowWhenSmallMessagesPileUp() {
        SimulatedCallers traffic = start(16 * KIB, 4000 * MBIT);
        network.flowRate = number -> (number % 4 == 0 ? 50 : 500) * MBIT;
        network.delayNs = MS / 5;
        traffic.stream(SECOND);

        assertThat(traffic.stream(200 * MS)).isGreaterThan(0.9 * 4000 * MBIT);
    }

    @Test
    void shouldRecoverWhenTheRouteBecomesLong() {
        SimulatedCallers traffic = start(512 * KIB, 500 * MBIT);
        traffic.stream(500 * MS);

        network.delayNs = 10 * MS;
        traffic.stream(SECOND);

        assertThat(traffic.stream(SECOND)).isGreaterThan(0.9 * 500 * MBIT);
    }

    @Test
    void shouldUseUnequalPathsAndOutliveTheLossOfOne() {
        SimulatedCallers traffic = start(512 * KIB, 200 * MBIT, 800 * MBIT);
        traffic.stream(500 * MS);
        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.95 * 1000 * MBIT);

        network.reach[1] = Reach.SILENT;
        network.connections.stream().filter(flow -> flow.dial.path() == 1).forEach(SimulatedConnection::blackHole);
        traffic.stream(1500 * MS);
        assertThat(traffic.stream(SECOND)).isGreaterThan(0.85 * 200 * MBIT);

        network.reach[1] = Reach.OPEN;
        traffic.stream(3 * SECOND);
        assertThat(traffic.stream(500 * MS)).isGreaterThan(0.9 * 1000 * MBIT);
    }
}
