package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Slow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The driver's ring and fan-in. With --verify, a rank checks bytes that only the rank of origin could have made. */
class DriverLockstepTest extends PluginFixture {
    /** Over n ranks, a ring sends 2(n-1) buffers in each operation; a worker sends one and gets one back. */
    @ParameterizedTest
    @CsvSource({
        "ring --ranks 2, 2",
        "ring --ranks 3 --links 2 --inflight 2, 4",
        "fanin --ranks 2, 2",
        "fanin --ranks 6 --links 2 --inflight 1, 6",
    })
    @Slow
    void shouldPassOnEveryByteOfEveryOperation(String mode, int buffers) throws Exception {
        String output = tree.drive(DEFAULTS, mode + " --verify --size 70001 --buffer 1200000 --operations 3");

        assertThat(output)
                .contains("\"bytes\":" + 3 * buffers * 1_200_000 + ",\"verified\":true")
                .containsPattern("\"operation_seconds\":\\[[0-9.]+,[0-9.]+,[0-9.]*[1-9]0*]");
    }

    @Test
    void shouldSendTheWholeBufferInEveryBurst() throws Exception {
        assertThat(tree.drive(DEFAULTS, "bursts --links 2 --size 64K --buffer 1M --operations 3 --pause 0.01"))
                .contains("\"bytes\":" + (3 << 20));
    }
}
