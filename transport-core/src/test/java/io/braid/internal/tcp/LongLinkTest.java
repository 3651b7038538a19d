package io.braid.internal.tcp;

import static org.junit.jupiter.api.Assertions.assertTimeout;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.testing.Await;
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
    void holdTheRelayBehindASendThatHasFinished() throws IOException {
        try (Acceptor acceptor = far.listen(0)) {
            relay = new Relay(acceptor.address());
            relay.delayNs = 5_000_000;
            out = new CheckedTraffic(near.connect(0, relay.address()), true, number -> BULK_BYTES);
            in = new CheckedTraffic(TcpFixture.accept(acceptor), false, number -> BULK_BYTES);
        }
        Await.until("a send finishes ahead", () -> {
            long count = in.finished + 1;
            in.advanceTo(count);
            // While the relay holds it, only a copy can finish the send.
            relay.heldUntilNs = System.nanoTime() + Duration.ofDays(1).toNanos();
            if (out.advanceTo(count)) {
                return true;
            }
            relay.heldUntilNs = System.nanoTime();
            Await.until("the message arrives", () -> out.advanceTo(count) && in.advanceTo(count));
            return false;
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
        assertTimeout(Await.DEADLINE, near::close);

        // Longer than the sender waits for a silent stream.
        relay.heldUntilNs = System.nanoTime() + 1_400_000_000;
        Await.until("the message arrives", () -> in.advanceTo(out.finished));
    }

    @Test
    void shouldCloseDuringAStallWhenSendsAreUnfinished() {
        for (int i = 0; i < 1000; i++) {
            out.advanceTo(Long.MAX_VALUE);
        }

        assertTimeout(Await.DEADLINE, out.channel::close);
    }
}
