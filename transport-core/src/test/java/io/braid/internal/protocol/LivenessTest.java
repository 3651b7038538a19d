package io.braid.internal.protocol;

import static io.braid.internal.protocol.Simulation.MS;
import static io.braid.internal.protocol.Simulation.SECOND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.PeerLostException;
import io.braid.internal.protocol.Simulation.Reach;
import io.braid.internal.protocol.Simulation.SimulatedConnection;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Telling a dead, a frozen and a late peer apart, in virtual time. */
class LivenessTest {
    private static final long TIMEOUT_NS = 20 * SECOND;

    private Simulation network;
    private SimulatedCallers traffic;

    private void start(long timeoutNs) {
        network = new Simulation(1, Simulation.options(timeoutNs), 4, false, 0.01);
        run();
    }

    private void run() {
        network.stepNs = MS;
        traffic = new SimulatedCallers(network, 2, 100_000, number -> 100_000);
        traffic.stream(100 * MS);
    }

    @AfterEach
    void close() {
        network.close();
    }

    @Test
    void shouldNeverFailAPeerThatIsMerelyLate() {
        start(TIMEOUT_NS);
        traffic.send(traffic.sent + 10);
        network.run(10 * TIMEOUT_NS);

        assertThat(traffic.stream(SECOND)).isPositive();
        assertThat(network.sender.redials).isZero();
    }

    @Test
    void shouldFailAFrozenPeerAfterTheTimeoutAndNoSooner() {
        start(TIMEOUT_NS);
        network.far.frozen = true;
        network.run(TIMEOUT_NS - SECOND);
        assertThat(network.sender.isEnded()).isFalse();

        network.run(2 * SECOND);

        assertThatThrownBy(network.sender::checkNotEnded)
                .isInstanceOf(PeerLostException.class)
                .hasMessageContainingAll("send to", "frozen or unreachable", "BRAID_PEER_TIMEOUT");
    }

    @Test
    void shouldWaitForEverWithATimeoutOfZeroAndKeepTheFrozenPeersStreams() {
        start(0);
        network.far.frozen = true;
        network.run(300 * SECOND);
        network.far.frozen = false;

        assertThat(traffic.stream(SECOND)).isPositive();
        assertThat(network.sender.redials).isZero();
    }

    @Test
    void shouldGiveUpOnlyTheStreamThatCarriedADamagedFrame() {
        start(TIMEOUT_NS);
        network.connections.get(1).forward.damage(100, 1);

        assertThat(traffic.stream(500 * MS)).isPositive();
        assertThat(network.receiver.damagedFrames).isEqualTo(1);
        assertThat(network.sender.redials).isEqualTo(1);
    }

    @Test
    void shouldNotGrantOnAStreamThatTheSenderHasAbandoned() {
        start(TIMEOUT_NS);
        InStream abandoned = network.receiver.onJoined(1000, true, 1, network.nowNs);
        network.far.attach(abandoned, new SimulatedByteStream(), new SimulatedByteStream());
        traffic.stream(100 * MS);

        for (int i = 0; i < 5; i++) {
            assertThat(traffic.stream(100 * MS)).isPositive();
        }
    }

    @Test
    void shouldNotBlameThePeerForAPauseOfBoth() {
        start(TIMEOUT_NS);
        network.near.frozen = true;
        network.far.frozen = true;
        network.run(3 * TIMEOUT_NS);
        network.near.frozen = false;
        network.run(SECOND);
        network.far.frozen = false;

        assertThat(traffic.stream(SECOND)).isPositive();
    }

    @Test
    void shouldTakeLastingRefusalsForDeathAtBothEnds() {
        start(TIMEOUT_NS);
        network.reach[0] = Reach.REFUSING;
        network.connections.forEach(flow -> flow.reset(true, true));

        network.run(1500 * MS);

        assertThatThrownBy(network.sender::checkNotEnded).hasMessageContaining("refuses connections");
        assertThatThrownBy(network.receiver::checkNotEnded).hasMessageContaining("refuses connections");
    }

    @Test
    void shouldOutwaitAPauseOfTheSenderBehindAFirewallThatAdmitsOneDirection() {
        network = new Simulation(1, Simulation.options(TIMEOUT_NS), 4, false, 0.01);
        network.oneWay = true;
        run();
        network.near.frozen = true;
        network.connections.forEach(flow -> flow.reset(true, true));
        network.run(4 * SECOND);
        network.near.frozen = false;

        assertThat(traffic.stream(SECOND)).isPositive();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shouldOutwaitAPauseOfTheReceiverWhileAFirewallRejectsOneInterface(boolean fromTheStart) {
        network = new Simulation(1, Simulation.options(TIMEOUT_NS), 4, false, 0.01, 0.01);
        network.reach[1] = fromTheStart ? Reach.REFUSING : Reach.OPEN;
        run();
        network.reach[1] = Reach.REFUSING;
        network.far.frozen = true;
        traffic.stream(4 * SECOND);
        network.far.frozen = false;

        assertThat(traffic.stream(SECOND)).isPositive();
    }

    @Test
    void shouldOutliveABriefRefusal() {
        start(TIMEOUT_NS);
        network.reach[0] = Reach.REFUSING;
        network.connections.forEach(flow -> flow.reset(true, true));
        network.run(400 * MS);
        network.reach[0] = Reach.OPEN;
        traffic.stream(300 * MS);

        assertThat(traffic.stream(100 * MS)).isPositive();
    }

    @Test
    void shouldResumeWithinASecondAfterAllStreamsAreReset() {
        start(TIMEOUT_NS);
        network.connections.forEach(flow -> flow.reset(true, true));
        traffic.stream(900 * MS);

        assertThat(traffic.stream(100 * MS)).isPositive();
        assertThat(network.sender.redials).isPositive();
    }

    @Test
    void shouldResumeSoonAfterAllStreamsGoSilent() {
        start(TIMEOUT_NS);
        network.connections.forEach(SimulatedConnection::blackHole);
        traffic.stream(1400 * MS);

        assertThat(traffic.stream(100 * MS)).isPositive();
    }

    @Test
    void shouldLetAClosingReceiverWaitUntilItsLastAcknowledgementCanBeRepeated() {
        start(TIMEOUT_NS);
        network.connections.forEach(flow -> flow.reset(true, true));
        network.far.step(network.nowNs);
        assertThat(network.receiver.isFlushed()).isFalse();

        network.run(20 * MS);

        assertThat(network.receiver.isFlushed()).isTrue();
    }

    @Test
    void shouldNameTheMtuWhenGreetingsPassAndDataDoesNot() {
        start(TIMEOUT_NS);
        network.flowRate = number -> 0;

        assertThatThrownBy(() -> traffic.stream(2 * TIMEOUT_NS)).hasMessageContaining("MTU");
    }
}
