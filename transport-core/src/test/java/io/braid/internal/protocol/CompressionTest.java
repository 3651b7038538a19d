package io.braid.internal.protocol;

import static io.braid.internal.protocol.Simulation.MS;
import static io.braid.internal.protocol.Simulation.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.codec.CodingPolicy.Mode;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.wire.FrameHeader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When a link compresses, in virtual time. The payload shrinks to about 0.69. */
class CompressionTest {
    private static final double GBIT = 1.0 / 8;
    private static final int MESSAGE_BYTES = 512 << 10;

    private Simulation network;
    private SimulatedCallers traffic;

    private void start(Mode mode, boolean checked, int streams, double rate) {
        LinkOptions options = new LinkOptions(120 * SECOND, 32 << 10, 1 << 20, 16 << 10, false, checked, mode);
        network = new Simulation(1, options, streams, false, rate);
        network.flowRate = number -> rate;
        traffic = new SimulatedCallers(network, 4, MESSAGE_BYTES, number -> MESSAGE_BYTES);
        traffic.compressibleFrom = 0;
    }

    @AfterEach
    void close() {
        network.close();
    }

    /** What the next while's payload takes on the wire, as a share of its size. */
    private double wireShare(long lengthNs) {
        StatsSink.Totals before = new StatsSink.Totals();
        StatsSink.Totals after = new StatsSink.Totals();
        network.receiver.addTo(before);
        traffic.stream(lengthNs);
        network.receiver.addTo(after);
        return (double) (after.wireBytesReceived - before.wireBytesReceived)
                / (after.bytesReceived - before.bytesReceived);
    }

    @Test
    void shouldBeFasterThanASlowWireFromTheStart() {
        start(Mode.IN_SPARE_TIME, true, 0, GBIT);

        assertThat(traffic.stream(300 * MS)).isGreaterThan(1.4 * GBIT);
    }

    @Test
    void shouldMultiplyItsGainWithThatOfMoreStreams() {
        start(Mode.IN_SPARE_TIME, true, 0, GBIT);
        network.flowRate = number -> GBIT / 8;
        traffic.stream(400 * MS);

        assertThat(traffic.stream(300 * MS)).isGreaterThan(1.38 * GBIT);
    }

    @Test
    void shouldNotTakeAStartOnAColdCodecForACappedFlow() {
        start(Mode.IN_SPARE_TIME, true, 0, GBIT);
        network.pathRates[0] = GBIT / 4;
        while (network.connectionCount < 2) {
            traffic.stream(MS);
        }
        network.pathRates[0] = GBIT;

        traffic.stream(500 * MS);

        assertThat(network.near.sockets).hasSize(1);
    }

    @Test
    void shouldSendNoiseAsItIsAndTakeUpCodingAfterIt() {
        start(Mode.IN_SPARE_TIME, true, 1, GBIT);
        traffic.compressibleFrom = Long.MAX_VALUE;
        assertThat(wireShare(100 * MS)).isEqualTo(1);

        traffic.compressibleFrom = traffic.received + 4;
        traffic.stream(30 * MS);

        assertThat(wireShare(50 * MS)).isLessThan(0.7);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shouldCodeOnlyWhileBothEndsHaveTimeToSpare(boolean senderIsBusy) {
        start(Mode.IN_SPARE_TIME, true, 1, GBIT);
        SimulatedEnd<?> busy = senderIsBusy ? network.near : network.far;
        assertThat(wireShare(50 * MS)).isLessThan(0.72);

        busy.spareTime = 0.1;
        traffic.stream(20 * MS);
        assertThat(wireShare(50 * MS)).as("enough to go on").isLessThan(0.7);

        busy.spareTime = 0.01;
        traffic.stream(20 * MS);
        busy.spareTime = 0.1;
        assertThat(wireShare(50 * MS)).as("too little to start").isEqualTo(1);

        busy.spareTime = 0.3;
        traffic.stream(25 * MS);
        assertThat(wireShare(50 * MS)).isLessThan(0.7);
    }

    @Test
    void shouldNotCodeForAWireThatIsFasterThanTheCodec() {
        start(Mode.IN_SPARE_TIME, true, 1, 4 * GBIT);
        network.near.codingNsPerByte = 10;
        traffic.stream(400 * MS);

        assertThat(wireShare(20 * MS)).isEqualTo(1);
    }

    @Test
    void shouldCodeWhateverItCostsIfToldTo() {
        start(Mode.ALWAYS, true, 1, 4 * GBIT);
        network.near.codingNsPerByte = 4;
        network.near.spareTime = 0;
        network.far.spareTime = 0;

        assertThat(wireShare(20 * MS)).isLessThan(0.7);
    }

    /** With no checksums, the damage reaches the decoder as a faulty peer's bytes would. */
    @Test
    void shouldLoseOnlyAStreamToABlockThatCannotBeDecoded() {
        start(Mode.ALWAYS, false, 1, GBIT);
        traffic.stream(10 * MS);
        InStream stream = network.receiver.streams.get(0);
        int methodOfNextBlock = stream.bodyLeft + FrameHeader.HEADER_BYTES + 3;
        network.connections.get(0).forward.damage(methodOfNextBlock - stream.stagedBytes, 0x40);

        assertThat(traffic.stream(100 * MS)).isGreaterThan(GBIT);
        assertThat(network.receiver.damagedFrames).isEqualTo(1);
        assertThat(network.connectionCount).isEqualTo(2);
    }
}
