package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Repeats;
import io.braid.testing.Slow;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Python's faulthandler replaces the handler of SIGSEGV, which the JVM needs for its safepoints. */
class FaulthandlerTest extends PluginFixture {
    /** Of each kind. */
    private static final int RUNS = Integer.getInteger("faulthandler.runs", Repeats.of(50));

    private static String python;

    @BeforeAll
    static void findPython() throws InterruptedException {
        try {
            // The interpreter itself, since a version manager's wrapper would slow every run.
            python = Program.run(0, DEFAULTS, "python3", "-c", "import ctypes, sys; print(sys.executable)")
                    .strip();
        } catch (IOException e) {
            Needs.that(false, "python3 is not installed");
        }
    }

    @Test
    void shouldSurviveChangesDuringTraffic() throws Exception {
        survive(DEFAULTS, "during");
    }

    @Test
    @Slow
    void shouldSurviveChangesBetweenTransfersUnderForcedSafepoints() throws Exception {
        String forced = "-XX:+UnlockDiagnosticVMOptions -XX:+SafepointALot -XX:GuaranteedSafepointInterval=5";
        survive(Map.of("BRAID_JAVA_OPTS", forced), "between");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void shouldStillReportARealCrash(int variant) throws Exception {
        try (Program host = start(DEFAULTS, "crash", variant)) {
            assertThat(host.await(SEGMENTATION_FAULT)).containsOnlyOnce("Fatal Python error: Segmentation fault");
        }
    }

    private static void survive(Map<String, String> variables, String mode) throws Exception {
        for (int run = 0; run < RUNS; run += 2) {
            try (Program enabledAfterInit = start(variables, mode, run);
                    Program enabledBeforeInit = start(variables, mode, run + 1)) {
                assertThat(enabledAfterInit.await(0)).isEmpty();
                assertThat(enabledBeforeInit.await(0)).isEmpty();
            }
        }
    }

    private static Program start(Map<String, String> variables, String mode, int variant) throws IOException {
        return Program.start(
                variables,
                python,
                "-S",
                StagedTree.MODULE.resolve("src/test/python/faulthandler_host.py"),
                StagedTree.TRAFFIC_LIBRARY,
                tree.plugin(),
                mode,
                variant);
    }
}
