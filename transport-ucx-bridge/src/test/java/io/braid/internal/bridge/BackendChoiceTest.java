package io.braid.internal.bridge;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.bridge.BackendVariant;
import io.braid.bridge.Traffic;
import io.braid.internal.backend.Backends;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.RdmaPort;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.TcpEngine;
import io.braid.internal.ucx.UcxProvider;
import io.braid.internal.util.Log;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The choice of backend, with RDMA ports that the test makes up and UCX kept to loopback. */
class BackendChoiceTest {
    private static final List<RdmaPort> ACTIVE = List.of(new RdmaPort("mlx5_0", 1, true, "InfiniBand", "100 Gb/sec"));
    private static final List<RdmaPort> NONE = List.of();

    private final List<Engine> engines = new ArrayList<>();
    private final List<String> log = new CopyOnWriteArrayList<>();
    private Log.Sink previousSink;
    private volatile boolean dropping = true;

    @BeforeEach
    void captureLog() {
        BackendVariant.needsUcx();
        previousSink = Log.redirect((level, line) -> log.add(line));
    }

    @AfterEach
    void closeEngines() {
        engines.forEach(Engine::close);
        if (previousSink != null) {
            Log.redirect(previousSink);
        }
    }

    private Engine open(List<RdmaPort> ports, String... variables) {
        return open(ports, BackendVariant.loopback(variables));
    }

    private Engine open(List<RdmaPort> ports, Map<String, String> variables) {
        Config config = Config.of(variables);
        engines.add(Backends.open(config, TcpEngine.open(config, InterfaceSelector.select(config)), ports));
        return engines.get(engines.size() - 1);
    }

    private void assertLogged(String... parts) {
        assertThat(log).anySatisfy(line -> assertThat(line).contains(parts));
    }

    @Test
    void shouldChooseLinkByLinkInMixedCluster() {
        Engine rdma = open(ACTIVE);
        Engine plain = open(NONE);

        assertThat(Traffic.tryLink(rdma, open(ACTIVE))).containsOnly("ucx");
        assertThat(Traffic.tryLink(rdma, plain)).containsOnly("tcp");
        assertThat(Traffic.tryLink(plain, rdma)).containsOnly("tcp");
        assertThat(Traffic.tryLink(rdma, open(ACTIVE, "BRAID_BACKEND", "tcp"))).containsOnly("tcp");
        assertLogged("backend ucx because RDMA is active on mlx5_0:1", "libucp.so", "transports", "devices lo");
        assertLogged("use ucx over", "because a round trip over it succeeded");
        assertLogged("use tcp because the peer says: this node has no RDMA device");
    }

    @Test
    void shouldStayOnTcpWhereNcclForbidsThePort() {
        Engine rdma = open(ACTIVE);

        assertThat(Traffic.tryLink(open(ACTIVE, "NCCL_IB_DISABLE", "1"), rdma)).containsOnly("tcp");
        assertThat(Traffic.tryLink(rdma, open(ACTIVE, "NCCL_IB_HCA", "^mlx5"))).containsOnly("tcp");
        assertLogged("backend tcp because NCCL_IB_DISABLE=1");
        assertLogged("backend tcp because NCCL_IB_HCA=^mlx5 allows none");
    }

    @Test
    void shouldStayOnTcpWhenUcxCannotUseThePort() {
        Map<String, String> variables = BackendVariant.loopback();
        variables.remove("UCX_NET_DEVICES");
        Engine engine = open(List.of(new RdmaPort("absent_0", 1, true, "Ethernet", "")), variables);

        assertThat(Traffic.tryLink(engine, open(ACTIVE))).containsOnly("tcp");
        assertLogged("backend tcp because UCX cannot start", "cannot use absent_0:1", "has the devices");
    }

    @Test
    void shouldFallBackWhenEndsShareNoUcxTransport() {
        assertThat(Traffic.tryLink(open(ACTIVE, "UCX_TLS", "tcp"), open(ACTIVE, "UCX_TLS", "sm")))
                .containsOnly("tcp");
        assertLogged("use tcp and not RDMA because", "UCX cannot reach the peer");
    }

    @Test
    void shouldFallBackWhenRoundTripDoesNotReturn() {
        assertThat(Traffic.tryLink(open(ACTIVE, "BRAID_BACKEND_TIMEOUT", "2s"), droppingEngine("auto")))
                .containsOnly("tcp");
        assertLogged("use tcp and not RDMA because", "within 2 s");
    }

    @Test
    void shouldFailBothEndsWhenNamedBackendDoesNotReach() {
        Engine sender = open(NONE, "BRAID_BACKEND", "ucx", "BRAID_BACKEND_TIMEOUT", "2s");
        Acceptor acceptor = droppingEngine("ucx").listen(0);

        assertThatThrownBy(() -> Traffic.connect(sender, acceptor.address()))
                .hasMessageContainingAll("BRAID_BACKEND=ucx cannot carry the link to", "within 2 s");
        assertThatThrownBy(() -> Traffic.accept(acceptor).awaitFailure())
                .hasMessageContainingAll("BRAID_BACKEND=ucx cannot carry the link from", "within 2 s");
    }

    @Test
    void shouldWaitForLatePeerAndFailOnDeadDataPath() throws InterruptedException {
        dropping = false;
        Acceptor acceptor = droppingEngine("ucx").listen(0);
        Traffic sender =
                Traffic.connect(open(NONE, "BRAID_BACKEND", "ucx", "BRAID_PEER_TIMEOUT", "2s"), acceptor.address());
        Traffic receiver = Traffic.accept(acceptor);
        sender.post(1 << 20);
        Thread.sleep(3000);
        receiver.post(1 << 20);
        assertThat(receiver.awaitAll()).isEqualTo(sender.awaitAll());

        dropping = true;
        receiver.post(1 << 20);
        sender.post(1 << 20);
        for (Traffic end : List.of(sender, receiver)) {
            assertThatThrownBy(end::awaitAll)
                    .isInstanceOf(PeerLostException.class)
                    .hasMessageContaining("both ends have posted message 1, and nothing has moved for 2 s");
        }
    }

    /**
     * An engine whose UCX is real but does not read while {@link #dropping}, as behind a fabric that drops everything.
     */
    private Engine droppingEngine(String backend) {
        Config config = Config.of(BackendVariant.loopback("BRAID_BACKEND", backend, "BRAID_PEER_TIMEOUT", "2s"));
        NegotiatingEngine tcp = TcpEngine.open(config, InterfaceSelector.select(config));
        DataPathFactory ucx = (DataPathFactory) new UcxProvider().open(config, tcp.devices(), ACTIVE);
        engines.add(new BridgeEngine(config, tcp, intercept(DataPathFactory.class, ucx)));
        return engines.get(engines.size() - 1);
    }

    private <T> T intercept(Class<T> type, T real) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, given) -> {
            Object result = dropping && method.getName().equals("progress") ? false : method.invoke(real, given);
            return result instanceof DataPath path ? intercept(DataPath.class, path) : result;
        }));
    }

    @Test
    void shouldTellBothEndsWhenTheyDisagree() {
        for (String pair : List.of("ucx aeron", "aeron tcp", "tcp ucx", "auto aeron", "ucx auto")) {
            String[] ends = pair.split(" ", -1);
            Engine sender = open(NONE, "BRAID_BACKEND", ends[0]);
            Acceptor acceptor = open(NONE, "BRAID_BACKEND", ends[1]).listen(0);

            String[] parts = {"disagree on BRAID_BACKEND", ends[0], "the listening end has " + ends[1]};
            assertThatThrownBy(() -> Traffic.connect(sender, acceptor.address()))
                    .isInstanceOf(BraidException.class)
                    .hasMessageContainingAll(parts);
            assertThatThrownBy(() -> Traffic.accept(acceptor))
                    .isInstanceOf(UsageException.class)
                    .hasMessageContainingAll(parts);
        }
    }
}
