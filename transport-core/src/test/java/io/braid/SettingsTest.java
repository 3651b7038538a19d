package io.braid;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.config.Config;
import io.braid.testing.Program;
import java.io.File;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    /** A process with an environment of its own. */
    public static final class Defaults {
        public static void main(String[] arguments) {
            System.out.print(new TreeMap<>(Settings.defaults().toMap()));
        }
    }

    @Test
    void shouldTakeTlsAndNothingElseFromTheEnvironmentIntoTheDefaults() throws Exception {
        Map<String, String> variables =
                Map.of("BRAID_TLS_CERT", "a", "BRAID_TLS_KEY", "b", "BRAID_TLS_CA", "c", "BRAID_STREAMS", "4");
        String classPath = Program.origin(Defaults.class) + File.pathSeparator + Program.origin(Settings.class);

        assertThat(Program.run(0, variables, Program.JAVA, "-cp", classPath, Defaults.class.getName()))
                .endsWith("{BRAID_TLS_CA=c, BRAID_TLS_CERT=a, BRAID_TLS_KEY=b}");
    }

    @ParameterizedTest
    @CsvSource({
        "BRAID_STREAM, BRAID_STREAMS",
        "BRAID_STERAMS, BRAID_STREAMS",
        "braid_streams, BRAID_STREAMS",
        "BRAID_NUM_STREAMS, BRAID_STREAMS",
        "BRAID_PEERTIMEOUT, BRAID_PEER_TIMEOUT",
        "BRAID_PEER_TIMEOUT_MS, BRAID_PEER_TIMEOUT",
        "BRAID_PORTS, BRAID_PORT_RANGE",
        "BRAID_CHUNK_SIZE, BRAID_CHUNK_BYTES",
        "BRAID_JAVA_OPTIONS, BRAID_JAVA_OPTS"
    })
    void shouldSuggestTheNameThatWasMeant(String typed, String meant) {
        String complaint = typed + " is not a setting of Braid: did you mean " + meant + "?";
        assertThat(Config.of(Map.of(typed, "1")).warnings()).containsExactly(complaint);
        assertThatThrownBy(() -> Settings.defaults().with(typed, "1"))
                .isInstanceOf(UsageException.class)
                .hasMessage(complaint);
    }

    @Test
    void shouldRefuseOtherProgramsVariablesOnlyInCode() {
        Config config = Config.of(Map.of("PATH", "/bin"));
        assertThat(config.warnings()).isEmpty();
        assertThat(config.remarks()).isEmpty();
        assertThatThrownBy(() -> Settings.defaults().with("PATH", "/bin")).hasMessageContaining("docs/settings.md");
        assertThatThrownBy(() -> Settings.defaults().with("streams", "4")).hasMessageContaining("BRAID_STREAMS?");
    }

    @Test
    void shouldChangeOnlyTheCopy() {
        Settings first = Settings.defaults().with("BRAID_STREAMS", "4");
        assertThat(first.with("NCCL_SOCKET_IFNAME", "lo").toMap()).hasSize(2);
        assertThat(first.toMap()).isEqualTo(Map.of("BRAID_STREAMS", "4"));
    }

    @Test
    void shouldNotHandOutUnrelatedVariables() {
        assertThat(System.getenv()).containsKey("PATH");
        assertThat(Settings.fromEnvironment().toMap())
                .containsEntry("NCCL_SOCKET_IFNAME", "lo")
                .doesNotContainKey("PATH");
    }
}
