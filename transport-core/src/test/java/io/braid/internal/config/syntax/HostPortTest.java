package io.braid.internal.config.syntax;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostPortTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            node1:29400           | node1
            " node1 : 29400 "     | node1
            TCP://10.0.0.1:29400/ | 10.0.0.1
            tcp:29400             | tcp
            [fe80::1%eth0]:29400  | fe80::1%eth0
            """)
    void shouldReadHostAndPortAsPeopleTypeThem(String text, String host) {
        assertThat(HostPort.parse("X", text)).isEqualTo(new HostPort(host, 29_400));
        assertThat(HostPort.hostOf(text)).isEqualTo(host);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            node1       | node1
            node1:      | node1
            node1:http  | node1
            node1:0     | node1
            node1:65536 | node1
            [fd00::9]   | fd00::9
            fd00::9:1   |
            [fd00::9:1  |
            :29400      |
            two words:1 |
            """)
    void shouldRefuseAnythingElseAndStillFindItsHost(String text, String host) {
        assertThatThrownBy(() -> HostPort.parse("X", text))
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("X=" + text, "use host:port");
        assertThat(HostPort.hostOf(text)).isEqualTo(host);
    }
}
