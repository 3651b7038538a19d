package io.braid;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Ranks;
import io.braid.testing.SeededDelays;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** Several threads wait on one link, with no timeout, while others take their results for them. */
class LinkWaitersTest {
    @Test
    void shouldWakeEveryThreadWhoseRequestIsDone() throws InterruptedException {
        int waiters = 4;
        int each = 400;
        try (Transport transport = Transport.open(Ranks.on("epoll"));
                Listener listener = transport.listen();
                Link out = transport.connect(listener.address());
                Link in = listener.accept(Duration.ofMinutes(1))) {
            Ranks.each(waiters + 1, role -> {
                SeededDelays delays = new SeededDelays(role);
                ByteBuffer bytes = ByteBuffer.allocateDirect(8);
                for (int i = 0; i < (role == 0 ? waiters * each : each); i++) {
                    if (role == 0 && i % 4 == 0) {
                        // Long enough for the others to stop polling and sleep.
                        LockSupport.parkNanos(delays.nextInt(2_500_000));
                    }
                    delays.pause();
                    assertThat((role == 0 ? out.send(bytes) : in.receive(bytes)).await())
                            .isEqualTo(8);
                }
            });
        }
    }
}
