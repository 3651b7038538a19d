package io.braid.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DjlOfflineTest {
    private final Properties properties = new Properties();

    @Test
    void shouldSetThePropertiesThatDjlReads() {
        DjlOffline.enable(Map.of(), properties);

        assertThat(properties).isEqualTo(Map.of("ai.djl.offline", "true", "OPT_OUT_TRACKING", "true"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"false", "1", "", "true "})
    void shouldRefuseAVariableThatDjlWouldTakeForOnline(String value) {
        assertThatThrownBy(() -> DjlOffline.enable(Map.of("DJL_OFFLINE", value), properties))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining("DJL_OFFLINE is '" + value + "'");
    }
}
