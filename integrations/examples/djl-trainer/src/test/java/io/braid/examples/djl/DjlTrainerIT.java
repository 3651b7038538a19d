package io.braid.examples.djl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Ranks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DjlTrainerIT {
    private static final Path DATA = Path.of(System.getProperty("fashion.mnist"));
    private static final Pattern OUTCOME =
            Pattern.compile("test accuracy ([\\d.]+)%, weights (\\w+), equal on all ranks");

    private int port;

    @BeforeEach
    void findTheDataAndAPort() throws IOException {
        Needs.that(Files.isDirectory(DATA), "needs Debian's dataset-fashion-mnist, or -Dfashion.mnist=FOLDER");
        port = Ranks.freePort();
    }

    @Test
    void shouldReach85PercentWithEqualWeightsOnTwoProcesses() throws Exception {
        Object[] command = {Program.JAVA, "-jar", Program.origin(DjlTrainer.class), "--data", DATA};
        try (Program first = Program.start(rank(0, 2), command);
                Program second = Program.start(rank(1, 2), command)) {
            MatchResult firstOutcome = outcome(first.await(0));
            MatchResult secondOutcome = outcome(second.await(0));

            assertThat(Double.parseDouble(firstOutcome.group(1))).isGreaterThanOrEqualTo(85);
            assertThat(secondOutcome.group(2)).isEqualTo(firstOutcome.group(2));
        }
    }

    @Test
    void shouldGoOfflineBeforeTheFirstClassOfDjlIsAskedFor() throws Exception {
        String output = Program.run(
                1,
                rank(0, 1),
                Program.JAVA,
                "-cp",
                Program.origin(DjlBlockingClassLoader.class),
                DjlBlockingClassLoader.class.getName(),
                Program.origin(DjlTrainer.class),
                "--data",
                DATA);

        assertThat(output.lines().filter(line -> line.startsWith("ai.djl.offline=")))
                .containsOnly("ai.djl.offline=true OPT_OUT_TRACKING=true");
    }

    private Map<String, String> rank(int rank, int size) {
        return Map.of(
                "BRAID_RANK", Integer.toString(rank),
                "BRAID_WORLD_SIZE", Integer.toString(size),
                "BRAID_RENDEZVOUS", "127.0.0.1:" + port,
                "BRAID_JOB_SECRET", "the DJL trainer's test",
                "DJL_OFFLINE", "true",
                "OPT_OUT_TRACKING", "true",
                "OMP_NUM_THREADS", "1");
    }

    private static MatchResult outcome(String output) {
        assertThat(output).containsPattern(OUTCOME);
        return OUTCOME.matcher(output).results().findFirst().orElseThrow();
    }
}
