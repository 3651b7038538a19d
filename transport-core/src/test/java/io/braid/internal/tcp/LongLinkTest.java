package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Over a relay that delays, bulk sends finish before they are delivered. */
class LongLinkTest {
    private static final int BULK_BYTES = 40_000;

    private final Engine near = TcpFixture.engine("BRAID_STREAMS=2");
    private final Engine far = TcpFixture.engine("");
    private Relay relay;
    private CheckedTraffic out;
    private CheckedTraffic in;

    @BeforeEach
    void runUntilSendsFinishAhead() throws IOException {
        try (Acceptor acceptor = far.listen(0)) {
            relay = new Relay(acceptor.address());
            relay.delayNs = 5_000_000;
            out = new CheckedTraffic(near.connect(0, relay.address()), true, number -> BULK_BYTES);
            in = new CheckedTraffic(TcpFixture.accept(acceptor), false, number -> BULK_BYTES);
        }
        TcpFixture.until("sends finish ahead", () -> {
            long count = in.finished + 1;
            in.advanceTo(count);
            boolean ahead = out.advanceTo(count);
            TcpFixture.until("the message arrives", () -> out.advanceTo(count) && in.advanceTo(count));
            return ahead;
        });
    }

    @AfterEach
    void close() throws IOException {
        near.close();
        far.close();
        relay.close();
    }

    @Test
    void shouldDeliverABulkSendThatHasFinishedOnceAStalledNetworkRecovers() {
        long count = out.finished + 1;
        near.flush();
        relay.heldUntilNs = System.nanoTime() + 2_000_000_000;
        TcpFixture.until("the send finishes", () -> out.advanceTo(count));

        near.close();

        assertThat(System.nanoTime() - relay.heldUntilNs)
                .as("the close has not waited for it")
                .isNegative();
        TcpFixture.until("the message arrives", () -> in.advanceTo(count));
    }

    @Test
    void shouldCloseAtOnceWhenSendsAreUnfinished() {
        relay.heldUntilNs = System.nanoTime() + 5_000_000_000L;
        for (int i = 0; i < 1000; i++) {
            out.advanceTo(Long.MAX_VALUE);
        }
        long startNs = System.nanoTime();

        out.channel.close();

        assertThat(Duration.ofNanos(System.nanoTime() - startNs)).isLessThan(Duration.ofSeconds(2));
    }
}
