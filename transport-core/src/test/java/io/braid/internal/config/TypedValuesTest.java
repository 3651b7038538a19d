package io.braid.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.internal.config.syntax.PortRange;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TypedValuesTest {
    private static <T> T read(Option<T> option, String text) {
        return Config.of(Map.of(option.name(), text)).get(option);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "4M",
                "4m",
                "4MiB",
                "4 mb",
                "4Mi",
                "4096k",
                "4194304",
                "4_194_304",
                "4194304 bytes",
                "+4M",
                "4.0M",
                " 4M ",
                "4M\r",
                "\"4M\"\r\n",
                "' 4 MB '",
                "\u201C4M\u201D",
                "4\u00A0MiB",
                "\uFEFF4M"
            })
    void shouldReadSizes(String text) {
        assertThat(read(TcpOptions.CHUNK_BYTES, text)).isEqualTo(4L << 20);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "90s",
                "90 S",
                "90 seconds",
                "1.5min",
                "1m30s",
                "1 min 30 s",
                "90000ms",
                "90000000\u00B5s",
                "0.025h"
            })
    void shouldReadTimes(String text) {
        assertThat(read(TcpOptions.PEER_TIMEOUT, text)).isEqualTo(Duration.ofSeconds(90));
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "0s", "0.0", "never", "OFF"})
    void shouldReadNever(String text) {
        assertThat(read(TcpOptions.PEER_TIMEOUT, text)).isZero();
    }

    @Test
    void shouldReadWordsInAnyCase() {
        for (String yes : List.of("TRUE", "on", "1", "Yes\r", "'True'")) {
            assertThat(read(TcpOptions.FLOW_PLACEMENT, yes)).isTrue();
        }
        for (String no : List.of("FALSE", "Off", "0", " no ")) {
            assertThat(read(TcpOptions.FLOW_PLACEMENT, no)).isFalse();
            assertThat(read(TcpOptions.ZERO_COPY, no)).isEqualTo(TcpOptions.ZeroCopy.OFF);
        }
        assertThat(read(TcpOptions.ZERO_COPY, "Msg-ZeroCopy")).isEqualTo(TcpOptions.ZeroCopy.MSG_ZEROCOPY);
        assertThat(read(TcpOptions.STREAMS, "AUTO")).isEqualTo(OptionTypes.AUTO);
    }

    @Test
    void shouldReadRanges() {
        for (String text : List.of("40000-40009", "40000 - 40009", "40000:40009", "40000..40009", "40000\u201340009")) {
            assertThat(read(TcpOptions.PORT_RANGE, text)).isEqualTo(new PortRange(40_000, 40_009));
        }
        assertThat(read(TcpOptions.PORT_RANGE, "40000")).isEqualTo(new PortRange(40_000, 40_000));
        assertThat(read(TcpOptions.SEND_CPUS, "4-6, 12,0")).containsExactly(4, 5, 6, 12, 0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            BRAID_PEER_TIMEOUT | 90                    | needs a unit
            BRAID_PEER_TIMEOUT | 1m30                  | needs a unit
            BRAID_PEER_TIMEOUT | 30s1m                 | larger to smaller
            BRAID_PEER_TIMEOUT | 1:30                  | needs a unit
            BRAID_PEER_TIMEOUT | -1                    | negative
            BRAID_PEER_TIMEOUT | 1ms                   | 100ms to 7d
            BRAID_PEER_TIMEOUT | 99999999999999999999h | too large
            BRAID_CHUNK_BYTES  | 1,5M                  | comma
            BRAID_CHUNK_BYTES  | 8.000K                | thousands
            BRAID_CHUNK_BYTES  | 4.1K                  | whole number
            BRAID_CHUNK_BYTES  | 4 Mbit                | unit
            BRAID_CHUNK_BYTES  | 8192 4096             | left over
            BRAID_CHUNK_BYTES  | 17179869185G          | too large
            BRAID_CHUNK_BYTES  | 4                     | 4KiB to 16MiB
            BRAID_STREAMS      | 010                   | octal
            BRAID_STREAMS      | 0                     | auto, or 1 to 64
            BRAID_STREAMS      | 4294967304            | too large
            BRAID_STREAMS      | 8 # enough            | left over
            BRAID_STREAMS      | "8                    | number is missing
            BRAID_PORT_RANGE   | 40009-40000           | ends before
            BRAID_PORT_RANGE   | 40000,40009           | comma
            BRAID_PORT_RANGE   | 40000-70000           | 65535
            BRAID_SEND_CPUS    | 0-10:2                | stride
            BRAID_SEND_CPUS    | 0-8191                | more than 1024
            BRAID_ZERO_COPY    | on                    | auto, msg_zerocopy
            BRAID_FLOW_PLACEMENT | 2                   | on or off
            """)
    void shouldRefuseWithVariableValueAndCure(String name, String value, String hint) {
        assertThatThrownBy(() -> Config.of(Map.of(name, value)))
                .isInstanceOf(UsageException.class)
                .hasMessageStartingWith(name + "=" + value + " is not allowed")
                .hasMessageContaining(hint)
                .hasMessageEndingWith("use " + OptionCatalog.find(name).type().allowed());
    }

    @Test
    void shouldNameEveryWrongSettingAtOnce() {
        assertThatThrownBy(() -> Config.of(Map.of("BRAID_STREAMS", "x\r", "BRAID_SPIN", "5")))
                .hasMessageContainingAll("BRAID_STREAMS=x\\r", "BRAID_SPIN=5");
    }

    @Test
    void shouldTakeEmptyAndDefaultTextAsTheDefault() {
        Config defaults = Config.of(Map.of());
        for (Option<?> option : OptionCatalog.ALL) {
            Config empty = Config.of(Map.of(option.name(), "\"\"\r"));
            assertThat(empty.source(option)).isEqualTo("default");
            assertThat((Object) empty.get(option)).isEqualTo(defaults.get(option));
            assertThat((Object) read(option, option.defaultText())).isEqualTo(defaults.get(option));
        }
    }

    @Test
    void shouldHideSecrets() {
        Option<String> secret = new Option<>("BRAID_KEY", OptionTypes.secret(), "", "");
        Config config = Config.of(Map.of("BRAID_KEY", "sesame"));
        assertThat(config.get(secret)).isEqualTo("sesame");
        assertThat(config.text(secret)).isEqualTo("(hidden)");
    }
}
