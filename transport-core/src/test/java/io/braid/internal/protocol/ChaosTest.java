package io.braid.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.PlantedBug;
import io.braid.testing.Slow;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChaosTest {
    private static final int SEEDS = Integer.getInteger("chaos.seeds", 3000);

    @Test
    void shouldDeliverEveryMessageOnceInOrderAndExactWhateverTheFaults() {
        Long only = Long.getLong("chaos.seed");

        long redials = only == null ? ChaosScenario.run(0, SEEDS) : ChaosScenario.run(only, only + 1);

        assertThat(redials).as("streams that the faults cost").isGreaterThanOrEqualTo(only == null ? SEEDS : 0);
    }

    /** The simulator is worth as much as the bugs that it can find. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            resending what had arrived   | OutStream | > finalPosition                               | > acknowledgedPosition
            forgetting a half-read chunk | Receiver  | stream.slot.claimedBytes -= stream.chunkBytes | stream.slot = null
            trusting a damaged body      | Stream    | checksum.take() == bodyChecksum               | (checksum.take() & 0) == 0
            trusting a damaged header    | Stream    | FrameHeader.isIntact(header, frameNumber++, checksum) | true
            showing unchecked bytes      | Receiver  | isPosted && slot.watched                      | false
            trusting any refusal         | LinkEnd   | backoff.hasAnswered(dial.path())              | true
            finishing a send when queued | Outbox    | messages.at(next).inline                      | next < assigned
            """)
    @Slow
    void shouldCatchAPlantedBug(String bug, String type, String right, String wrong, @TempDir Path planted)
            throws Exception {
        String output = new PlantedBug(type, right, wrong).failureOf(ChaosScenario.class, SEEDS, planted);

        assertThat(output).as(bug).contains("replay it with -Dchaos.seed=");
    }
}
