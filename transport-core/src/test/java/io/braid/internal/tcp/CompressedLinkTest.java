package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink;
import io.braid.testing.Await;
import io.braid.testing.Payloads;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Compression on real sockets. The payload shrinks to about 0.69. */
class CompressedLinkTest {
    private CheckedTraffic out;
    private CheckedTraffic in;

    private void connect(Engine near, byte[] address, Acceptor acceptor) {
        out = new CheckedTraffic(near.connect(0, address), true, CheckedTraffic.MIXED);
        in = new CheckedTraffic(TcpFixture.accept(acceptor), false, CheckedTraffic.MIXED);
        out.kind = Payloads.COMPRESSIBLE;
        in.kind = Payloads.COMPRESSIBLE;
    }

    private static double wireShare(Engine receiver) {
        StatsSink.Totals totals = TcpFixture.report(receiver).totals;
        return (double) totals.wireBytesReceived / totals.bytesReceived;
    }

    @ParameterizedTest
    @CsvSource({
        "on,   on,   BRAID_STREAMS=1,                        true",
        "on,   on,   BRAID_STREAMS=1 BRAID_THREADS=2,        true",
        "on,   on,   BRAID_STREAMS=4 BRAID_THREADS=2,        true",
        "on,   on,   BRAID_PROGRESS=threads,                 true",
        "on,   on,   BRAID_SOCKETS=jdk BRAID_CHUNK_BYTES=9k, true",
        "on,   on,   TLS,                                    true",
        "auto, auto, BRAID_STREAMS=1,                        false",
        "on,   off,  BRAID_STREAMS=1,                        false",
        "off,  on,   BRAID_STREAMS=1,                        false"
    })
    void shouldCompressWithinAHostOnlyIfBothEndsAreToldTo(
            String sender, String receiver, String both, boolean shrinks) {
        try (Engine near = TcpFixture.engine(both + " BRAID_COMPRESSION=" + sender);
                Engine far = TcpFixture.engine(both + " BRAID_COMPRESSION=" + receiver)) {
            Acceptor acceptor = far.listen(0);
            connect(near, acceptor.address(), acceptor);

            CheckedTraffic.pass(out, in, 140);

            assertThat(wireShare(far)).isBetween(shrinks ? 0.6 : 1, shrinks ? 0.75 : 1);
        }
    }

    /** A process that ends by _exit right after a barrier relies on this. */
    @Test
    void shouldWriteASmallMessageInsideItsPostWhileAWorkerDoesTheCoding() {
        try (Engine near = TcpFixture.engine("BRAID_COMPRESSION=on BRAID_STREAMS=1 BRAID_THREADS=2");
                Engine far = TcpFixture.engine("BRAID_COMPRESSION=on")) {
            Acceptor acceptor = far.listen(0);
            connect(near, acceptor.address(), acceptor);
            int writtenAtOnce = 0;

            // Every seventh message has 8 bytes. It is left to the worker only if that is at the socket just then.
            for (int sent = 7; sent <= 20 * 7; sent += 7) {
                int goal = sent;
                Await.until("all have finished", () -> Boolean.logicalAnd(out.advanceTo(goal), in.advanceTo(goal)));
                long before = TcpFixture.report(near).totals.wireBytesSent;
                out.advanceTo(sent + 1);
                writtenAtOnce += TcpFixture.report(near).totals.wireBytesSent > before ? 1 : 0;
            }

            assertThat(writtenAtOnce).isGreaterThan(10);
        }
    }

    @Test
    void shouldHandEvenNoiseToAWorkerWhileTheCallerIsBusy() {
        try (Engine near = TcpFixture.engine("BRAID_COMPRESSION=on BRAID_STREAMS=1 BRAID_THREADS=2");
                Engine far = TcpFixture.engine("BRAID_COMPRESSION=off BRAID_PROGRESS=caller")) {
            Set<Thread> before = workers();
            Acceptor acceptor = far.listen(0);
            connect(near, acceptor.address(), acceptor);

            // This thread also fills and checks every byte.
            CheckedTraffic.pass(out, in, 700);

            assertThat(wireShare(far)).isEqualTo(1);
            assertThat(workers()).hasSizeGreaterThan(before.size());
        }
    }

    private static Set<Thread> workers() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("braid-io-"))
                .collect(Collectors.toSet());
    }

    @Test
    void shouldDeliverExactlyThroughResets() throws Exception {
        try (Engine near = TcpFixture.engine("BRAID_COMPRESSION=on BRAID_STREAMS=2 BRAID_THREADS=2");
                Engine far = TcpFixture.engine("BRAID_COMPRESSION=on BRAID_THREADS=2")) {
            Acceptor acceptor = far.listen(0);
            try (Relay relay = new Relay(acceptor.address())) {
                connect(near, relay.address(), acceptor);
                for (int i = 0; i < 10; i++) {
                    CheckedTraffic.pass(out, in, 9);
                    relay.hops.forEach(Relay.RelayedConnection::reset);
                }
                CheckedTraffic.pass(out, in, 9);

                assertThat(TcpFixture.report(near).totals.redials).isPositive();
                assertThat(wireShare(far)).isLessThan(0.75);
            }
        }
    }
}
