package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.testing.Await;
import io.braid.testing.Slow;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Real connections are reset, damaged or go silent in mid-transfer, and every message still arrives once, in order, exact. */
@ParameterizedClass
@ValueSource(
        strings = {
            "BRAID_STREAMS=1 BRAID_ZERO_COPY=msg_zerocopy",
            "BRAID_STREAMS=4 BRAID_ZERO_COPY=splice BRAID_ZERO_COPY_MIN_BYTES=8KiB BRAID_THREADS=2",
            "BRAID_STREAMS=3 BRAID_SOCKETS=jdk BRAID_PROGRESS=threads",
            "TLS BRAID_STREAMS=4 BRAID_THREADS=2",
            "TLS BRAID_STREAMS=1 BRAID_TLS_PROVIDER=jdk BRAID_SOCKETS=jdk"
        })
class RecoveryTest {
    @Parameter
    String variables;

    private Engine near;
    private Engine far;
    private Relay relay;
    private CheckedTraffic out;
    private CheckedTraffic in;

    @BeforeEach
    void startTransfer() throws IOException {
        near = TcpFixture.engine(variables);
        far = TcpFixture.engine(variables);
        try (Acceptor acceptor = far.listen(0)) {
            relay = new Relay(acceptor.address());
            out = new CheckedTraffic(near.connect(0, relay.address()), true, CheckedTraffic.MIXED);
            in = new CheckedTraffic(TcpFixture.accept(acceptor), false, CheckedTraffic.MIXED);
        }
        CheckedTraffic.pass(out, in, 30);
    }

    @AfterEach
    void close() throws IOException {
        near.close();
        far.close();
        relay.close();
    }

    @Test
    void shouldGoOnWhenAllStreamsAreReset() {
        relay.hops.forEach(Relay.RelayedConnection::reset);
        CheckedTraffic.pass(out, in, 9);

        assertThat(TcpFixture.report(near).totals.redials).isPositive();
    }

    @Test
    void shouldSurviveResetAfterReset() {
        Random random = new Random(1);
        for (int round = 0; round < 60; round++) {
            List<Relay.RelayedConnection> hops = List.copyOf(relay.hops);
            if (!hops.isEmpty()) {
                hops.get(random.nextInt(hops.size())).reset();
            }
            CheckedTraffic.pass(out, in, 1 + random.nextInt(6));
        }

        assertThat(TcpFixture.report(near).totals.resentBytes).isPositive();
    }

    @Test
    void shouldResendWhatArrivesDamaged() {
        Random random = new Random(1);
        AtomicInteger toDamage = new AtomicInteger();
        relay.towardListener = bytes -> {
            if (toDamage.getAndSet(0) > 0) {
                bytes[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
            }
            return bytes;
        };
        for (int round = 0; round < 20; round++) {
            toDamage.set(1);
            CheckedTraffic.pass(out, in, 10);
        }

        assertThat(TcpFixture.report(far).totals.damagedFrames > 0).isEqualTo(!variables.startsWith("TLS"));
        assertThat(TcpFixture.report(near).totals.resentBytes).isPositive();
    }

    @Test
    @Slow
    void shouldReplaceOneSilentStreamAndThenAll() {
        relay.hops.get(0).swallow();
        CheckedTraffic.pass(out, in, 30);
        // Messages can get past a silent stream before it is given up.
        Await.until("the silent stream is given up", () -> {
            CheckedTraffic.pass(out, in, 1);
            return TcpFixture.report(near).totals.redials > 0;
        });
        relay.hops.forEach(Relay.RelayedConnection::swallow);
        CheckedTraffic.pass(out, in, 30);

        assertThat(TcpFixture.report(near).totals.redials).isGreaterThanOrEqualTo(2);
    }
}
