package io.braid.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Settings;
import io.braid.UsageException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BraidSparkTest {
    private static final String IFNAME = "NCCL_SOCKET_IFNAME";

    @ParameterizedTest
    @ValueSource(strings = {"127.0.0.1:7077", "localhost:7077", "localhost"})
    void shouldTakeTheInterfaceThatSparkAdvertises(String address) {
        assertThat(ExecutorInterface.chosenIn(Settings.defaults(), address).toMap())
                .isEqualTo(Map.of(IFNAME, "=lo"));
    }

    @Test
    void shouldKeepTheInterfaceThatTheUserNamed() {
        Settings named = Settings.defaults().with(IFNAME, "ens3");

        assertThat(ExecutorInterface.chosenIn(named, "127.0.0.1:7077").toMap()).isEqualTo(named.toMap());
    }

    @Test
    void shouldNotTakeLoopbackForDebiansHostAddress() {
        assertThat(ExecutorInterface.chosenIn(Settings.defaults(), "127.0.1.1:7077")
                        .toMap())
                .isEmpty();
    }

    @Test
    void shouldSayHowToJoinWhenThereIsNoBarrierTask() {
        assertThatThrownBy(BraidSpark::join)
                .isInstanceOf(UsageException.class)
                .hasMessageContaining("rdd.barrier().mapPartitions");
    }

    @Test
    void shouldRefuseABadSettingBeforeItTouchesSpark() {
        assertThatThrownBy(() -> BraidSpark.run(null, Map.of("BRAID_STREAMS", "many"), (world, partition) -> 0))
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("BRAID_STREAMS", "many");
    }
}
