package io.braid.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.braid.testing.Program;
import io.braid.testing.Ranks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ElasticTrainerTest {
    private final List<Process> processes = new ArrayList<>();

    @TempDir
    Path folder;

    @AfterEach
    void killLeftovers() {
        processes.forEach(Process::destroyForcibly);
    }

    @Test
    void shouldReachTheWeightsOfOneRankAlthoughRankZeroIsKilledAndReplaced() throws Exception {
        int port = Ranks.freePort();
        for (int rank = 0; rank < 3; rank++) {
            start(port, Map.of("BRAID_RANK", "" + rank, "BRAID_WORLD_SIZE", "3"));
        }
        awaitLine(1, "rank 1 of 3 trains from step 0");
        Thread.sleep(500);
        processes.get(0).destroyForcibly();
        start(port, Map.of("BRAID_JOIN", "on"));
        awaitLine(3, "rank 2 of 3 trains from step");

        processes.get(3).destroy();

        assertThat(processes.get(1).waitFor()).isZero();
        assertThat(processes.get(2).waitFor()).isZero();
        assertThat(processes.get(3).waitFor()).isEqualTo(143);
        assertThat(log(1)).content().contains("rank 0 of 2 trains from step", "rank 0 of 3 stops at step");
        Ranks.run(1, Ranks.on("epoll"), world -> {
            ElasticTrainer saved = new ElasticTrainer(0, folder.resolve("checkpoint"));
            ElasticTrainer alone = new ElasticTrainer(0, folder.resolve("none"));
            while (alone.step < saved.step) {
                alone.takeStep(world);
            }
            assertThat(saved.step).isGreaterThanOrEqualTo(100);
            assertThat(saved.weights).containsExactly(alone.weights, within(1e-9));
        });
    }

    @Test
    void shouldShowItsUsageBeforeItJoinsAGroup() throws Exception {
        String classPath = System.getProperty("java.class.path");

        assertThat(Program.run(2, Map.of(), Program.JAVA, "-cp", classPath, ElasticTrainer.class.getName(), "many"))
                .contains("usage: ElasticTrainer STEPS CHECKPOINT");
    }

    private void start(int port, Map<String, String> variables) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(
                        Program.JAVA,
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        ElasticTrainer.class.getName(),
                        "1000000000",
                        folder.resolve("checkpoint").toString())
                .redirectErrorStream(true)
                .redirectOutput(log(processes.size()).toFile());
        builder.environment().putAll(Map.of("BRAID_RENDEZVOUS", "127.0.0.1:" + port, "BRAID_JOB_SECRET", "secret"));
        builder.environment().putAll(variables);
        processes.add(builder.start());
    }

    private void awaitLine(int process, String text) throws Exception {
        while (!Files.readString(log(process)).contains(text)) {
            assertThat(processes.get(process).isAlive())
                    .as(Files.readString(log(process)))
                    .isTrue();
            Thread.sleep(50);
        }
    }

    private Path log(int process) {
        return folder.resolve(process + ".log");
    }
}
