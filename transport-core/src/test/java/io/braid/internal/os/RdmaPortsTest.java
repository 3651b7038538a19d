package io.braid.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.config.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RdmaPortsTest {
    private static final List<RdmaPort> PORTS = List.of(
            port("mlx5_1", 1, true), port("mlx5_1", 2, true), port("mlx5_10", 1, true), port("mlx5_2", 1, false));

    private static RdmaPort port(String device, int number, boolean active) {
        return new RdmaPort(device, number, active, "InfiniBand", "unknown");
    }

    @Test
    void shouldReadPortsFromSysfs(@TempDir Path sysfs) throws IOException {
        List<String> states = List.of("4: ACTIVE", "1: DOWN", "5: ACTIVE_DEFER");
        for (int number = 1; number <= states.size(); number++) {
            Path port = Files.createDirectories(sysfs.resolve("mlx5_0/ports/" + number));
            Files.writeString(port.resolve("state"), states.get(number - 1) + "\n");
            Files.writeString(port.resolve("link_layer"), "InfiniBand\n");
        }
        assertThat(RdmaPorts.ports(sysfs.toFile()))
                .containsExactly(port("mlx5_0", 1, true), port("mlx5_0", 2, false), port("mlx5_0", 3, false));
        assertThat(RdmaPorts.ports(sysfs.resolve("absent").toFile())).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            NCCL_IB_HCA     | ''                 | mlx5_1:1,mlx5_1:2,mlx5_10:1
            NCCL_IB_HCA     | mlx5_1             | mlx5_1:1,mlx5_1:2,mlx5_10:1
            NCCL_IB_HCA     | =mlx5_1            | mlx5_1:1,mlx5_1:2
            NCCL_IB_HCA     | =mlx5_1:2,mlx5_10  | mlx5_1:2,mlx5_10:1
            NCCL_IB_HCA     | ^=mlx5_1           | mlx5_10:1
            NCCL_IB_HCA     | ^mlx5:1            | mlx5_1:2
            NCCL_IB_HCA     | mlx5_10::3         | mlx5_10:1
            NCCL_IB_HCA     | mlx5_2             | ''
            NCCL_IB_HCA     | =mlx5_1:02         | mlx5_1:2
            NCCL_IB_HCA     | =mlx5_1:x          | ''
            NCCL_IB_HCA     | a,b,c,d,e,f,g,h,i,j,k,l,n,o,p,q,mlx5_10 | mlx5_10:1
            NCCL_IB_DISABLE | 99999999999999999999 | ''
            NCCL_IB_DISABLE | ''                 | mlx5_1:1,mlx5_1:2,mlx5_10:1
            NCCL_IB_DISABLE | 08                 | mlx5_1:1,mlx5_1:2,mlx5_10:1
            NCCL_IB_DISABLE | 1                  | ''
            NCCL_IB_DISABLE | 0x1                | ''
            NCCL_IB_DISABLE | 0                  | mlx5_1:1,mlx5_1:2,mlx5_10:1
            NCCL_IB_DISABLE | true               | mlx5_1:1,mlx5_1:2,mlx5_10:1
            """)
    void shouldAllowThePortsThatNcclWould(String name, String value, String usable) {
        assertThat(RdmaPorts.names(RdmaPorts.usable(PORTS, Config.of(Map.of(name, value)))))
                .isEqualTo(usable);
    }

    @Test
    void shouldNeitherUseNorAdviseRdmaWithTls() {
        Config tls = Config.of(Map.of("BRAID_TLS_CA", "ca.crt"));

        assertThat(RdmaPorts.usable(PORTS, tls)).isEmpty();
        assertThat(RdmaPorts.whyNoneIsUsable(PORTS, tls)).contains("TLS is set");
        assertThat(RdmaPorts.ncclWarning(PORTS, tls)).isNull();
    }

    @Test
    void shouldWarnOnlyWhereNcclCouldUseRdmaItself() {
        assertThat(RdmaPorts.ncclWarning(PORTS, Config.of(Map.of()))).contains("mlx5_1:1", "NCCL_NET_PLUGIN=none");
        assertThat(RdmaPorts.ncclWarning(PORTS, Config.of(Map.of("NCCL_IB_DISABLE", "1"))))
                .isNull();
        assertThat(RdmaPorts.ncclWarning(PORTS.subList(3, 4), Config.of(Map.of())))
                .isNull();
    }
}
