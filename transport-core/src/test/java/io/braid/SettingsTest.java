package io.braid;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.config.Config;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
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
