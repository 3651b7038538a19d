package io.braid.internal.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Settings;
import io.braid.Transport;
import io.braid.UsageException;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.RdmaPort;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.TcpEngine;
import io.braid.internal.tcp.link.TcpLink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** This module's tests run without transport-ucx-bridge, as a user of the one dependency does. */
class WithoutBridgeTest {
    @ParameterizedTest
    @ValueSource(strings = {"ucx", "aeron"})
    void shouldNameTheMissingJar(String backend) {
        assertThatThrownBy(() -> Transport.open(Settings.fromEnvironment().with("BRAID_BACKEND", backend)))
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("the " + backend + " backend", "io.braid:transport-ucx-bridge");
    }

    @Test
    void shouldHandOutTheTcpEnginesOwnChannelEvenWithRdma() {
        Config config = Config.of(Map.of("NCCL_SOCKET_IFNAME", "lo"));
        List<RdmaPort> ports = List.of(new RdmaPort("mlx5_0", 1, true, "InfiniBand", ""));
        try (Engine engine = Backends.open(config, TcpEngine.open(config, InterfaceSelector.select(config)), ports);
                Acceptor acceptor = engine.listen(0);
                Channel channel = engine.connect(0, acceptor.address())) {
            assertThat(channel.getClass().getPackage()).isEqualTo(TcpLink.class.getPackage());
        }
    }

    @Test
    void shouldTellBothEndsOnceThatTheyDisagreeOnTheBackend() {
        Config config = Config.of(Map.of("NCCL_SOCKET_IFNAME", "lo", "BRAID_BACKEND", "tcp"));
        NegotiatingEngine tcp = TcpEngine.open(config, InterfaceSelector.select(config));
        try (Engine engine = Backends.open(config, tcp, List.of());
                Acceptor acceptor = engine.listen(0);
                Wakeup refused = new Wakeup()) {
            acceptor.signalOnProgress(refused);
            Channel out = tcp.connect(0, acceptor.address(), new Offer(Kind.UCX, new byte[0]).encode());

            assertThat(refused.await(Deadline.after(Duration.ofSeconds(30)))).isTrue();
            assertThatThrownBy(acceptor::accept).hasMessageContaining("disagree on BRAID_BACKEND");
            assertThat(acceptor.accept()).isNull();
            out.signalOnProgress(refused);
            assertThat(refused.await(Deadline.after(Duration.ofSeconds(30)))).isTrue();
            assertThatThrownBy(out::isConnected).hasMessageContaining("disagree on BRAID_BACKEND");
        }
    }
}
