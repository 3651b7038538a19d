package io.braid.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Native;
import io.braid.collective.Communicator;
import io.braid.testing.Certificates;
import io.braid.testing.Program;
import java.nio.file.Path;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the packaged jars on two executor processes with two ranks each. One cluster serves all the scenarios. */
class SparkClusterIT {
    private static final Path SUBMIT = Path.of(System.getProperty("braid.root"), "integrations/local-spark/submit");
    private static final String RETRIED = "[0 retried [10], 1 retried [10], 2 retried [10], 3 retried [10]]";

    @ParameterizedTest(name = "Spark {0}, JNA {1}")
    @CsvSource({"3.5, false", "4, true"})
    void shouldRunBesideSparksNettyAndOutliveKilledTasks(String version, boolean withJna, @TempDir Path folder)
            throws Exception {
        String scenarios = folder.resolve("scenarios.jar").toString();
        ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(System.out, System.err, "cf", scenarios, "-C", Program.origin(ClusterScenarios.class), ".");
        String shaded = Program.origin(Communicator.class);
        assertThat(shaded).contains("transport-core-shaded");
        String jars =
                shaded + "," + Program.origin(BraidSpark.class) + (withJna ? "," + Program.origin(Native.class) : "");

        String output = Program.run(
                0,
                Map.of(),
                SUBMIT,
                version,
                "--master=local-cluster[2,2,1024]",
                "--conf=spark.cores.max=4",
                "--conf=spark.rpc.io.mode=EPOLL",
                "--conf=spark.shuffle.io.mode=EPOLL",
                "--jars=" + jars,
                "--class=" + ClusterScenarios.class.getName(),
                scenarios,
                folder,
                Certificates.shared().get("BRAID_TLS_CERT"));

        assertThat(output.lines())
                .contains(
                        "executors: 2",
                        "seen at work: true",
                        "native epoll: [Spark's true, Braid's true]",
                        "with TLS: " + RETRIED.replace("retried", "first"),
                        "BoringSSL: [true]",
                        "after a kill: " + RETRIED,
                        "slots after a cancel: 4",
                        "executors counted: 2",
                        "leftovers: []",
                        "after a crash: " + RETRIED);
    }
}
