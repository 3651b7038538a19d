package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.Secret;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import io.braid.testing.Descriptors;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class UnknownClientsTest {
    private final CapturedLog log = new CapturedLog();
    private final Engine near = TcpFixture.engine("");
    private final Engine far = TcpFixture.engine("");
    private final Acceptor acceptor = far.listen(0);
    private final ListenerAddress address = ListenerAddress.decode(acceptor.address());

    @AfterEach
    void close() {
        near.close();
        far.close();
        log.close();
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void shouldAdmitPeersAmidUnknownClientsAndThenDropThose() throws IOException {
        connectRaw().close();
        Await.until("the health check is counted", () -> TcpFixture.report(far).totals.strangers == 1);
        long descriptors = Descriptors.count();
        List<Socket> lingering = new ArrayList<>();
        lingering.add(connectRaw("GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n".getBytes(StandardCharsets.US_ASCII)));
        lingering.add(connectRaw(Arrays.copyOf(hello(address.processId()), 40)));
        lingering.add(connectRaw(hello(address.processId() + 1)));
        for (int i = 0; i < 20; i++) {
            lingering.add(connectRaw());
        }
        for (int i = 0; i < 500; i++) {
            try (Socket socket = connectRaw()) {
                socket.setSoLinger(true, 0);
            }
        }

        try (Channel out = near.connect(0, acceptor.address());
                Channel in = TcpFixture.accept(acceptor)) {
            CheckedTraffic.pass(
                    new CheckedTraffic(out, true, number -> 100), new CheckedTraffic(in, false, number -> 100), 10);
        }

        for (Socket socket : lingering) {
            assertThat(answerOn(socket)).isEmpty();
        }
        assertThat(acceptor.accept()).isNull();
        Await.until("all descriptors are back", () -> Descriptors.count() <= descriptors);
        assertThat(log.lines()).hasSizeLessThan(6);
    }

    @Test
    void shouldRefuseAWrongToken() {
        Channel out = near.connect(
                0, new ListenerAddress(address.processId(), new Secret(1, 2), address.endpoints()).encode());

        assertThatThrownBy(() -> Await.until("it fails", out::isConnected)).hasMessageContaining("no open listener");
        assertThat(acceptor.accept()).isNull();
    }

    @Test
    void shouldTakeAnotherProcessOnThePortForTheDeathOfThePeer() {
        Channel out = near.connect(
                0, new ListenerAddress(address.processId() + 1, address.token(), address.endpoints()).encode());

        assertThatThrownBy(() -> Await.until("it fails", out::isConnected)).hasMessageContaining("process has ended");
    }

    @Test
    void shouldTellAPeerOfAnotherVersionItsOwn() throws Exception {
        byte[] later = Arrays.copyOf(hello(address.processId()), Greeting.PREAMBLE_BYTES);
        later[4] = 77;

        assertThat(Greeting.version(answerOn(connectRaw(later)))).isEqualTo(Greeting.VERSION);
        assertThat(log.lines()).anyMatch(line -> line.contains("wire version 77"));
    }

    private byte[] hello(long processId) {
        Secret wrong = new Secret(3, 4);
        return new Greeting.Hello(
                        Greeting.Kind.OPEN,
                        true,
                        true,
                        0,
                        0,
                        processId,
                        1,
                        2,
                        wrong,
                        wrong,
                        address.endpoints().get(0),
                        "",
                        new byte[0])
                .encode();
    }

    private Socket connectRaw(byte... bytes) throws IOException {
        Socket socket = new Socket(
                InetAddress.getLoopbackAddress(), address.endpoints().get(0).port());
        socket.getOutputStream().write(bytes);
        return socket;
    }

    /** All that comes before the engine hangs up, which it must. */
    private static byte[] answerOn(Socket socket) throws IOException {
        try (socket) {
            socket.setSoTimeout(30_000);
            return socket.getInputStream().readAllBytes();
        } catch (SocketException reset) {
            return new byte[0];
        }
    }
}
