package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.PeerLostException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.PairListener;
import io.braid.internal.spi.FixedAddressEngine.PairSource;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.MalformedException;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import io.braid.testing.Ranks;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Greetings, challenges and standby connections, seen from a relay on the way. */
class HandshakeTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private final CapturedLog log = new CapturedLog();
    private final FixedAddressEngine near = (FixedAddressEngine) TcpFixture.engine("BRAID_STREAMS=1");
    private final FixedAddressEngine far = (FixedAddressEngine) TcpFixture.engine("BRAID_STREAMS=1");
    private Relay relay;
    private PairListener server;
    private int serverPort;

    @AfterEach
    void close() throws IOException {
        near.close();
        far.close();
        relay.close();
        log.close();
    }

    /** The bytes are in the magic, the version, the length, the kind or status, and a later field. */
    @ParameterizedTest
    @CsvSource({"true,0", "true,4", "true,6", "true,8", "true,45", "false,0", "false,4", "false,6", "false,8"})
    void shouldOpenALinkThroughADamagedGreeting(boolean inHello, int at) throws IOException {
        Acceptor acceptor = far.listen(0);
        relay = new Relay(acceptor.address());
        flipOnce(inHello, 1, at);

        Channel out = near.connect(0, relay.address());

        pass(out, TcpFixture.accept(acceptor));
        assertThat(relay.accepted).hasValueGreaterThan(1);
        if (at >= Greeting.PREAMBLE_BYTES) {
            assertThat(log.warnings()).anyMatch(line -> line.contains(":" + relay.port() + " was damaged"));
        }
    }

    @ParameterizedTest
    @CsvSource({"true,1,4", "true,1,50", "true,2,65", "false,1,0", "false,1,4", "false,1,20", "false,2,40"})
    void shouldReachAFixedAddressThroughADamagedGreeting(boolean inHello, int number, int at) throws IOException {
        serve();
        flipOnce(inHello, number, at);

        List<LinkPair> pairs = meet();

        pass(pairs.get(1).out(), pairs.get(0).in());
        assertThat(server.hasRefusedAClient()).isFalse();
    }

    @Test
    void shouldNameBothVersionsToAPeerOfAnother() throws IOException {
        relay = new Relay(far.listen(0).address());
        relay.forgedAnswer = "BRAD\1\0\t\0".getBytes(StandardCharsets.US_ASCII);

        Channel out = near.connect(0, relay.address());

        assertThatThrownBy(() -> Await.until("it fails", out::isConnected))
                .isInstanceOf(PeerLostException.class)
                .hasMessageContainingAll("wire version 1", "speaks version 2");
    }

    @Test
    void shouldRefuseAProofThatWasMadeForAnotherConnection() throws IOException, MalformedException {
        serve();
        List<byte[]> sent = new CopyOnWriteArrayList<>();
        relay.towardListener = bytes -> {
            sent.add(bytes);
            return bytes;
        };
        meet();

        try (Socket again = new Socket(LOOPBACK, serverPort)) {
            assertThat(answerTo(sent.get(0), again)).isEqualTo(Greeting.Status.CHALLENGE);
            assertThat(answerTo(sent.get(1), again)).isEqualTo(Greeting.Status.REFUSED);
        }
    }

    @Test
    void shouldMakeNoConnectionWhileClientsOfOneProcessAreIdleAndStillReplaceAStream() throws IOException {
        serve();
        List<LinkPair> first = meet();
        List<LinkPair> second = meet();
        AtomicInteger keepAlives = countKeepAlives();
        Await.until("both standbys are open", () -> keepAlives.get() >= 2);
        int connections = relay.accepted.get();

        Await.until("a silent standby would have been given up", () -> keepAlives.get() >= 10);

        assertThat(relay.accepted).hasValue(connections);
        relay.hops.forEach(Relay.RelayedConnection::reset);
        pass(first.get(1).out(), first.get(0).in());
        pass(second.get(1).out(), second.get(0).in());
    }

    private AtomicInteger countKeepAlives() {
        AtomicInteger count = new AtomicInteger();
        relay.towardDialer = bytes -> {
            count.addAndGet(Arrays.equals(bytes, Greeting.keepAlive()) ? 1 : 0);
            return bytes;
        };
        return count;
    }

    private void flipOnce(boolean inHello, int number, int at) {
        AtomicInteger seen = new AtomicInteger();
        UnaryOperator<byte[]> flip = bytes -> {
            if (seen.incrementAndGet() == number) {
                bytes[at] ^= 2;
            }
            return bytes;
        };
        relay.towardListener = inHello ? flip : UnaryOperator.identity();
        relay.towardDialer = inHello ? UnaryOperator.identity() : flip;
    }

    private void serve() throws IOException {
        serverPort = Ranks.freePort();
        server = far.listenAt(new InetSocketAddress(LOOPBACK, serverPort), "secret");
        relay = new Relay(serverPort);
    }

    /** The client's links, then the server's. */
    private List<LinkPair> meet() {
        LinkPair[] pairs = new LinkPair[2];
        try (PairSource client = near.connectTo(new InetSocketAddress(LOOPBACK, relay.port()), "secret")) {
            Await.until("both have their links", () -> {
                pairs[0] = pairs[0] != null ? pairs[0] : client.poll();
                pairs[1] = pairs[1] != null ? pairs[1] : server.poll();
                return pairs[0] != null && pairs[1] != null;
            });
        }
        return List.of(pairs);
    }

    private static void pass(Channel out, Channel in) {
        CheckedTraffic.pass(
                new CheckedTraffic(out, true, number -> 100), new CheckedTraffic(in, false, number -> 100), 3);
    }

    private static Greeting.Status answerTo(byte[] hello, Socket socket) throws IOException, MalformedException {
        socket.getOutputStream().write(hello);
        InputStream in = socket.getInputStream();
        return Greeting.Reply.decode(in.readNBytes(Greeting.bodyBytes(in.readNBytes(Greeting.PREAMBLE_BYTES))))
                .status();
    }
}
