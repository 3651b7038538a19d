package io.braid.internal.tcp.connect;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

class ConnectTimeoutsTest {
    @Test
    void shouldFollowEachPortsRoundTripUpAndDown() {
        ConnectTimeouts timeouts = new ConnectTimeouts();
        InetSocketAddress port = new InetSocketAddress(1);

        timeouts.onWaited(port, timeouts.timeoutNs(port));
        assertThat(timeouts.timeoutNs(port)).isEqualTo(2 * ConnectTimeouts.LEAST_NS);
        assertThat(timeouts.timeoutNs(new InetSocketAddress(2))).isEqualTo(ConnectTimeouts.LEAST_NS);

        timeouts.onWaited(port, 1_800_000_000L);
        assertThat(timeouts.timeoutNs(port)).isEqualTo(3_600_000_000L);

        timeouts.onWaited(port, ConnectTimeouts.MOST_NS);
        assertThat(timeouts.timeoutNs(port)).isEqualTo(ConnectTimeouts.MOST_NS);

        timeouts.onWaited(port, 1_000_000);
        assertThat(timeouts.timeoutNs(port)).isEqualTo(ConnectTimeouts.LEAST_NS);
    }
}
