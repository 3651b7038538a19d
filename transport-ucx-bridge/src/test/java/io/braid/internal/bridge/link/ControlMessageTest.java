package io.braid.internal.bridge.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.bridge.link.ControlMessage.MessageType;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The bytes on the wire. */
class ControlMessageTest {
    private static final HexFormat HEX = HexFormat.of();

    @ParameterizedTest
    @CsvSource({
        "HELLO, 00", "USE_PATH, 01", "NO_PATH, 02", "SYNC, 03", "CLOSE, 04",
        "ACK, 05", "FAILED, 06", "MISUSED, 07", "STALLED, 08", "STALLED_TOO, 09"
    })
    void shouldKeepTheReleasedBytes(MessageType type, String code) {
        ControlMessage message = new ControlMessage(type, 258, -2, new byte[] {'n', 'o'});
        String bytes = code + "0000000000000102" + "fffffffffffffffe" + "6e6f";

        assertThat(HEX.formatHex(message.encode())).isEqualTo(bytes);
        assertThat(ControlMessage.decode(HEX.parseHex(bytes)))
                .usingRecursiveComparison()
                .isEqualTo(message);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "0500", "0a00000000000000000000000000000000", "05ff000000000000000000000000000000"})
    void shouldRefuseShortMessageUnknownTypeAndNegativeCount(String bytes) {
        assertThatThrownBy(() -> ControlMessage.decode(HEX.parseHex(bytes))).hasMessageContaining("one release");
    }

    @Test
    void shouldNeverExceedTheReceiveBuffer() {
        assertThat(ControlMessage.withReason(MessageType.FAILED, 0, "\u20ac".repeat(100_000))
                        .encode())
                .hasSizeLessThanOrEqualTo(ControlMessage.MAX_BYTES);
        assertThatThrownBy(() -> ControlMessage.hello(new byte[ControlMessage.MAX_BYTES]))
                .hasMessageContaining("UCX_NET_DEVICES");
    }
}
