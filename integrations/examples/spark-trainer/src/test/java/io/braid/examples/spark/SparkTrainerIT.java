package io.braid.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Needs;
import io.braid.testing.Program;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class SparkTrainerIT {
    private static final Path INTEGRATIONS = Path.of(System.getProperty("braid.root"), "integrations");
    private static final Path DATA = Path.of(System.getProperty("fashion.mnist"));
    private static final Pattern ROW = Pattern.compile("(?m)^(Braid|treeAggregate) +[\\d.]+ +([\\d.]+)%$");

    @Test
    void shouldLearnTheSameClassifierBothWays() throws Exception {
        Needs.that(Files.isDirectory(DATA), "needs Debian's dataset-fashion-mnist, or -Dfashion.mnist=FOLDER");

        String output = Program.run(
                0,
                Map.of("BRAID_SOCKETS", "epoll"),
                INTEGRATIONS.resolve("local-spark/submit"),
                "4",
                INTEGRATIONS.resolve("examples/spark-trainer/target/spark-trainer.jar"),
                "--data=" + DATA,
                "--steps=30");

        assertThat(output).contains("the weights are identical");
        assertThat(ROW.matcher(output).results().map(row -> Double.parseDouble(row.group(2))))
                .hasSize(2)
                .allSatisfy(percent -> assertThat(percent).isGreaterThan(65));
    }
}
