package io.braid;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AddressTest {
    @ParameterizedTest
    @ValueSource(strings = {"", " ", "null", "localhost", "node-0", "node0:29500", "AAAAAAAAAAAA", "Address[54 bytes]"})
    void shouldRefuseTextThatIsNoAddress(String text) {
        assertThatThrownBy(() -> Address.fromText(text))
                .isExactlyInstanceOf(UsageException.class)
                .hasMessageContaining("the text is not a Braid address");
    }

    @Test
    void shouldReadALineOfAFileAndRefuseEveryShorterText() {
        try (Transport transport = Transport.open();
                Listener listener = transport.listen()) {
            String text = listener.address().toText();

            assertThat(Address.fromText(" " + text + "\r\n")).isEqualTo(listener.address());
            for (int length = 0; length < text.length(); length++) {
                String cut = text.substring(0, length);
                assertThatThrownBy(() -> Address.fromText(cut)).isExactlyInstanceOf(UsageException.class);
            }
        }
    }
}
