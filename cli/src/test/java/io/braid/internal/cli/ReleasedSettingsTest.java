package io.braid.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.braid.Settings;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ReleasedSettingsTest {
    static List<String> settings() throws IOException {
        return Released.lines("setting-values");
    }

    @ParameterizedTest
    @MethodSource("settings")
    void shouldAcceptEveryReleasedValueOfASetting(String line) {
        String[] parts = line.split(": ", 2);

        assertThat(Stream.of(parts[1].split(" \\| ", -1)))
                .allSatisfy(value -> assertThatCode(() -> Settings.defaults().with(parts[0], value))
                        .doesNotThrowAnyException());
    }
}
