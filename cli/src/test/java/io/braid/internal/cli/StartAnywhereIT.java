package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.shell;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.cli.CliProcess.Result;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The command and the plugin, which doctor loads, under what batch systems and containers impose. */
class StartAnywhereIT {
    /** glibc allows as many arenas on a node with 16 cores. */
    private static final String LIMITED = "ulimit -v 2097152; export MALLOC_ARENA_MAX=128;";

    @Test
    void shouldRunInADeletedFolderWithTwoGibibytesOfAddressSpace(@TempDir Path folder) throws Exception {
        Result result = shell("set -e; cd '" + folder + "'; mkdir gone; cd gone; rmdir ../gone;" + LIMITED
                + " BRAID_THREADS=12 '" + CliProcess.HOME
                + "/libexec/braid-plugin-driver' bandwidth --seconds 0.3 --warmup 0 --links 8"
                + " --plugin '" + CliProcess.HOME + "/lib/libnccl-net-braid.so';"
                + " \"$braid\" allreduce -b 1M -e 1M -n 1 -w 0");

        assertThat(result.assertStatus(0).out()).contains("gb_per_s", "1048576");
        assertThat(result.err()).doesNotContain("OutOfMemoryError", "Failed");
    }

    @Test
    void shouldReadItsOwnConfFileInAFolderThatTheLocaleCannotSpell(@TempDir Path folder) throws Exception {
        Result result = shell("set -e; here='" + folder + "'/$(printf 'caf\\303\\251'); mkdir \"$here\"; cd \"$here\";"
                + " trap 'rm -r \"$here\"' EXIT; cp -R '" + CliProcess.HOME + "' tree;"
                + " export LC_ALL=C NCCL_CONF_FILE=\"$here/nccl.conf\";"
                + " tree/bin/braid env --nccl-conf >nccl.conf; tree/bin/braid doctor");

        assertThat(result.assertStatus(0).out()).contains("NCCL would load", "caf\u00e9/tree/lib", "passed a message");
    }

    @Test
    void shouldKeepWhatItSetsForItselfFromTheRanks() throws Exception {
        Result result = shell(LIMITED + "unset LC_ALL LC_CTYPE LANG;"
                + " \"$braid\" run sh -c 'echo ${LC_ALL-unset} $MALLOC_ARENA_MAX'");

        assertThat(result.assertStatus(0).out()).isEqualTo("[0] unset 128\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"})
    void shouldLeaveAnotherProgramsJavaOptionsToTheRanks(String name) throws Exception {
        String options = "-javaagent:/no/such.jar -Da='$(b) \"c\" *'";

        Result result = CliProcess.braid(Map.of(name, options), "run", "env").assertStatus(0);

        assertThat(result.out()).contains("[0] " + name + "=" + options + "\n").doesNotContain("braid_caller");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void shouldCompleteCommandsAndOptionsInBash() throws Exception {
        String script = """
                source <("$0" completion)
                COMP_WORDS=(braid stat --fr) COMP_CWORD=2 COMP_LINE='braid stat --fr'
                _complete_braid
                echo "${COMPREPLY[@]}"
                """;

        assertThat(new CliProcess(Map.of(), List.of("bash", "-c", script, CliProcess.BRAID))
                        .finish()
                        .out())
                .isEqualTo("--from\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"BRAID_JAVA_HOME=/none", "BRAID_COMMAND_JAVA_OPTS=-XX:+NoSuchFlag"})
    void shouldMakeEvalFailWhenEnvFails(String cause) throws Exception {
        shell("eval \"$(" + cause + " \"$braid\" env)\"").assertStatus(1);
    }
}
