package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Program;
import java.io.File;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The scenarios and their assertions are in src/test/c. */
class HostProcessTest extends PluginFixture {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "wait_for_signal",
                "deep_stack",
                "fork_during_traffic",
                "killed_peer_with_child",
                "exit_during_traffic",
                "exit_after_last_send",
                "reload",
                "open_and_close",
                "misuse",
                "awaited_messages",
                "finalize_parent",
                "deleted_folder",
                "other_wire_version"
            })
    void shouldPass(String scenario) throws Exception {
        assertThat(tree.host(0, DEFAULTS, scenario)).doesNotContain("a bug in Braid", "inside Java");
    }

    @Test
    void shouldKeepSignalsLocaleAndEnvironmentAndIgnoreOtherProgramsOptions() throws Exception {
        Map<String, String> variables = Map.of(
                "BRAID_ZERO_COPY", "splice",
                "BRAID_INLINE_BYTES", "0",
                "LC_ALL", "C.UTF-8",
                "JAVA_TOOL_OPTIONS", "-javaagent:/no/such/agent.jar",
                "_JAVA_OPTIONS", "-XX:+UseG1GC -Xmx1k");

        assertThat(tree.host(0, variables, "keep_host_state")).isEmpty();
    }

    @Test
    void shouldSwallowOnlyItsOwnBrokenPipes() throws Exception {
        assertThat(tree.host(BROKEN_PIPE, DEFAULTS, "broken_pipe")).contains("the plugin's broken pipes did no harm");
    }

    @ParameterizedTest
    @ValueSource(strings = {"crash_with_early_handler", "crash_with_late_handler"})
    void shouldPassARealCrashToTheHostsHandlerOnce(String scenario) throws Exception {
        assertThat(tree.host(SEGMENTATION_FAULT, DEFAULTS, scenario))
                .isEqualTo("the host's handler saw a fault at 0x40\n");
    }

    @Test
    void shouldLetAHostWithNoHandlerDieOfItsCrash() throws Exception {
        assertThat(tree.host(SEGMENTATION_FAULT, DEFAULTS, "crash_with_no_handler"))
                .isEmpty();
    }

    @Test
    void shouldLogTotalsAtExit() throws Exception {
        assertThat(tree.host(0, VERBOSE, "exit_during_traffic")).containsOnlyOnce("INFO NET/Braid: totals: ");
    }

    @Test
    void shouldJoinAJvmThatHasItsOwnNettyAndAllocateNothingPerMessage(@TempDir Path folder) throws Exception {
        String classPath =
                StagedTree.libraries().stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator))
                        + File.pathSeparator
                        + Program.origin(JavaHost.class);

        String output = Program.run(
                0,
                VERBOSE,
                Program.JAVA,
                "-cp",
                classPath,
                "-Djava.io.tmpdir=" + folder,
                JavaHost.class.getName(),
                StagedTree.TRAFFIC_LIBRARY,
                tree.plugin());

        assertThat(output)
                .contains("with the host's Java", "the host's epoll works: true", "bytes allocated: 0\n")
                .contains("mapped: " + tree.jars().resolve("native/libnetty"));
    }
}
