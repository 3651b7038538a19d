package io.braid.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.BraidException;
import io.braid.internal.backend.Backends;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The installed plugin on UCX and Aeron, under the C driver. */
class BackendsIT {
    private static final Path TREE = Path.of(System.getProperty("braid.home"));

    @TempDir
    Path folder;

    private String drive(int status, String mode, Map<String, String> variables) throws Exception {
        Map<String, String> all = new HashMap<>(variables);
        all.putAll(Map.of("NCCL_SOCKET_IFNAME", "lo", "NCCL_DEBUG", "INFO", "BRAID_AERON_DIR", folder.toString()));
        all.putIfAbsent("UCX_NET_DEVICES", "lo");
        Path plugin = TREE.resolve("lib/libnccl-net-braid.so");
        return Program.run(status, all, TREE.resolve("libexec/braid-plugin-driver"), mode, "--plugin", plugin);
    }

    private static void needsUcx() {
        Config config = Config.of(System.getenv());
        try {
            Backends.describe(Kind.UCX, config, InterfaceSelector.select(config));
        } catch (BraidException e) {
            Needs.that(false, e.getMessage());
        }
    }

    @ParameterizedTest
    @CsvSource({
        "ucx, UCX_TLS, tcp, tcp/lo",
        "ucx, UCX_TLS, sm, /memory",
        "aeron, BRAID_AERON_IPC, off, udp/lo",
        "aeron, BRAID_AERON_IPC, on, ipc"
    })
    void shouldPassConformance(String backend, String variable, String value, String lane) throws Exception {
        if (backend.equals("ucx")) {
            needsUcx();
        }
        assertThat(drive(0, "check", Map.of("BRAID_BACKEND", backend, variable, value)))
                .contains("\"passed\"")
                .containsPattern("use " + backend + " over \\S*" + lane);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void shouldFailInitOverWrongUcxDevice() throws Exception {
        needsUcx();
        assertThat(drive(1, "start", Map.of("BRAID_BACKEND", "ucx", "UCX_NET_DEVICES", "mlx9_9:1")))
                .contains("UCX_NET_DEVICES=mlx9_9:1", "has the devices");
    }

    @Test
    void shouldLoadNothingOfTheBackendsWithoutRdma() throws Exception {
        Path classes = folder.resolve("classes-%p.log");
        String options = "-Xlog:class+load:file=" + classes;
        assertThat(drive(0, "start", Map.of("NCCL_IB_DISABLE", "1", "BRAID_JAVA_OPTS", options)))
                .contains("backend tcp because");
        try (Stream<Path> logs = Files.list(folder)) {
            assertThat(logs)
                    .hasSize(2)
                    .allSatisfy(log -> assertThat(log)
                            .content()
                            .contains("io.braid.internal.backend.Backends ")
                            .doesNotContain("internal.ucx.", "io.aeron.", "internal.bridge."));
        }
    }
}
