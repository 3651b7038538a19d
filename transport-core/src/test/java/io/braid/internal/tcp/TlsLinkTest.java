package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.WrongServerException;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import io.braid.testing.Certificates;
import io.braid.testing.Payloads;
import io.braid.testing.Ranks;
import io.braid.testing.Slow;
import io.braid.testing.Variables;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What TLS adds to a link, seen from a relay on the way and from peers that are set up wrongly. */
class TlsLinkTest {
    private static final String KEY_BYTES = "braid.test.tlsKeyBytes";
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    /** What befalls one record. */
    enum Damage {
        FLIPPED,
        REPLAYED,
        CUT,
        DROPPED;

        byte[] apply(byte[] record) {
            byte[] twice = ByteBuffer.allocate(2 * record.length)
                    .put(record)
                    .put(record)
                    .array();
            record[record.length / 2] ^= 1;
            return switch (this) {
                case FLIPPED -> record;
                case REPLAYED -> twice;
                case CUT -> Arrays.copyOf(twice, record.length - 100);
                case DROPPED -> new byte[0];
            };
        }
    }

    @TempDir
    Path folder;

    private final List<AutoCloseable> opened = new ArrayList<>();
    private final CapturedLog log = new CapturedLog();
    private Engine near;
    private Engine far;
    private Relay relay;
    private Acceptor acceptor;
    private CheckedTraffic out;
    private CheckedTraffic in;

    @AfterEach
    void close() throws Exception {
        for (AutoCloseable each : opened) {
            each.close();
        }
        log.close();
    }

    private Engine engine(String variables) {
        Engine engine = TcpFixture.engine(variables);
        opened.add(engine);
        return engine;
    }

    private String files(Path own, Path ca) {
        return "BRAID_TLS_CERT=" + own + " BRAID_TLS_KEY=" + own + " BRAID_TLS_CA=" + ca;
    }

    private Path certificate(String name) throws IOException {
        return Certificates.write(folder.resolve(name), Duration.ofDays(1));
    }

    private void open(String nearVariables, String farVariables) throws IOException {
        near = engine(nearVariables);
        far = engine(farVariables);
        acceptor = far.listen(0);
        relay = new Relay(acceptor.address());
        opened.add(relay);
    }

    private void connect() {
        out = new CheckedTraffic(near.connect(0, relay.address()), true, CheckedTraffic.MIXED);
        in = new CheckedTraffic(TcpFixture.accept(acceptor), false, CheckedTraffic.MIXED);
    }

    private void assertRefused(Engine dialer, String... words) {
        Channel link = dialer.connect(0, acceptor.address());
        assertThatThrownBy(() -> Await.until("the link fails", link::isConnected))
                .isInstanceOf(PeerLostException.class)
                .hasMessageContainingAll(words);
        assertThat(acceptor.accept()).isNull();
    }

    /** On a busy host a thread of the relay can stall, and the sender rightly gives that stream up. */
    private void assertNoStreamBroke() {
        Await.until(
                "each redial is one for a slow stream",
                () -> TcpFixture.report(near).totals.redials
                        <= log.lines().stream()
                                .filter(line -> line.matches("stream .*(its siblings|went silent)"))
                                .count());
    }

    private static String text(byte[] bytes) {
        return new String(bytes, StandardCharsets.ISO_8859_1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "TLS"})
    void shouldShowThePayloadAndTheTokenOnTheWireOnlyWithoutTls(String variables) throws IOException {
        // On one stream, so that no other's bytes come between two pieces.
        open(("BRAID_STREAMS=1 " + variables).strip(), variables);
        List<String> pieces = new CopyOnWriteArrayList<>();
        relay.towardListener = bytes -> {
            pieces.add(text(bytes));
            return bytes;
        };
        connect();

        CheckedTraffic.pass(out, in, 7);

        ByteBuffer fourth = ByteBuffer.allocate(CheckedTraffic.MIXED.applyAsInt(3));
        Payloads.fill(fourth, 3, fourth.capacity());
        byte[] payload = Arrays.copyOf(fourth.array(), 32);
        byte[] token = Arrays.copyOfRange(acceptor.address(), 15, 31);
        assertThat(List.of(text(payload), text(token), "BRAD\2"))
                .allMatch(known -> String.join("", pieces).contains(known) == variables.isEmpty());
    }

    @ParameterizedTest
    @CsvSource({"FLIPPED,boringssl", "REPLAYED,boringssl", "CUT,boringssl", "DROPPED,boringssl", "FLIPPED,jdk"})
    void shouldLoseOnlyAStreamToADamagedRecordAndWriteNoneOfIt(Damage damage, String provider) throws IOException {
        open("TLS BRAID_STREAMS=1", "TLS BRAID_TLS_PROVIDER=" + provider);
        AtomicInteger fullRecords = new AtomicInteger();
        relay.byRecord = true;
        relay.towardListener =
                record -> record.length > 16_000 && fullRecords.incrementAndGet() == 3 ? damage.apply(record) : record;
        connect();
        byte[] payload = new byte[200_000];
        new Random(1).nextBytes(payload);
        ByteBuffer source = out.buffer(0).put(0, payload);
        ByteBuffer target = in.buffer(0);
        Await.until("the link is open", out.channel::isConnected);
        relay.forgedAnswer = Greeting.Reply.refused("").encode();

        in.channel.post(Memory.addressOf(target), payload.length);
        out.channel.post(Memory.addressOf(source), payload.length);
        Await.until("the stream is lost", () -> relay.hops.isEmpty());

        assertThat(IntStream.range(0, payload.length)
                        .filter(at -> target.get(at) != 0 && target.get(at) != payload[at]))
                .isEmpty();
        assertThat(in.channel.poll()).isEqualTo(Channel.PENDING);
        relay.forgedAnswer = null;
        assertThat(TcpFixture.finish(in.channel)).isEqualTo(payload.length);
        assertThat(target.slice(0, payload.length)).isEqualTo(ByteBuffer.wrap(payload));
    }

    @Test
    void shouldKeepALinkThroughAnswersThatAreNotAuthenticated() throws IOException, InterruptedException {
        open("TLS", "TLS");
        connect();
        CheckedTraffic.pass(out, in, 7);

        for (byte[] forged : List.of(Greeting.Reply.refused("forged").encode(), new byte[100])) {
            relay.forgedAnswer = forged;
            relay.hops.forEach(Relay.RelayedConnection::reset);
            // Longer than refusals take to end a link.
            Thread.sleep(1000);
        }
        relay.forgedAnswer = null;

        CheckedTraffic.pass(out, in, 14);
    }

    @Test
    void shouldOpenALinkThroughHandshakesThatAreDamaged() throws IOException {
        open("TLS", "TLS");
        AtomicInteger records = new AtomicInteger();
        relay.byRecord = true;
        relay.towardListener = record -> records.incrementAndGet() <= 4 ? Damage.FLIPPED.apply(record) : record;

        connect();

        CheckedTraffic.pass(out, in, 7);
    }

    @Test
    void shouldNameTlsOnOneSideOnlyAtBothEnds() throws IOException {
        open("", "TLS");
        assertRefused(near, "it requires TLS", "BRAID_TLS_CERT");
        open("TLS", "");
        assertRefused(near, "the peer has no TLS", "BRAID_TLS_CERT");

        assertThat(log.warnings())
                .anyMatch(line -> line.matches(".* turned away: it has no TLS.*"))
                .anyMatch(line -> line.matches(".* turned away: it uses TLS, and this process has none.*"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"boringssl", "jdk"})
    void shouldNameAForeignCertificateAtBothEndsAndHarmNoOpenLink(String provider) throws IOException {
        String library = " BRAID_TLS_PROVIDER=" + provider;
        open("TLS", "TLS" + library);
        connect();
        Path foreign = certificate("foreign");
        Path ours = Path.of(Certificates.shared().get("BRAID_TLS_CA"));

        assertRefused(engine(files(foreign, ours) + library), "the peer rejects this process's certificate");
        assertRefused(
                engine(files(ours, foreign) + library), "the peer's certificate", "does not chain to BRAID_TLS_CA");

        assertThat(log.warnings()).anyMatch(line -> line.matches(".* turned away: the peer's .* does not chain to .*"));
        CheckedTraffic.pass(out, in, 7);
        assertNoStreamBroke();
    }

    @Test
    void shouldNameACertificateThatExpiresInMidRunAndTakeUpItsRenewal() throws IOException {
        Path lasting = certificate("lasting");
        Path renewed = certificate("renewed");
        // The libraries are loaded by now, so the link opens well within the certificate's life.
        engine(files(lasting, lasting));
        Path own = Certificates.write(folder.resolve("own"), Duration.ofSeconds(3));
        long expiryNs = System.nanoTime() + 3_000_000_000L;
        Path ca = Files.writeString(
                folder.resolve("ca"), Files.readString(lasting) + Files.readString(own) + Files.readString(renewed));
        open(files(own, ca) + " BRAID_STREAMS=1", files(lasting, ca));
        connect();
        Await.until("it expires", () -> System.nanoTime() - expiryNs > 0);

        assertRefused(near, "the peer rejects this process's certificate", "expired at");
        CheckedTraffic.pass(out, in, 7);

        Files.writeString(own, Files.readString(renewed).substring(0, 200));
        relay.hops.forEach(Relay.RelayedConnection::reset);
        CheckedTraffic.pass(out, in, 14);
        Await.until(
                "half a file is noticed", () -> log.lines().stream().anyMatch(line -> line.contains("stay in use")));
        Files.writeString(own, Files.readString(renewed));
        Await.until("the renewal is read", () -> log.lines().stream().anyMatch(line -> line.contains("use them")));
        connect();
        CheckedTraffic.pass(out, in, 14);
    }

    @ParameterizedTest
    @ValueSource(strings = {"boringssl", "jdk"})
    void shouldReplaceTheStreamsOfALinkWhoseCertificatesHaveLapsedAndOpenNoOther(String provider) throws IOException {
        Path first = certificate("first");
        Path second = certificate("second");
        Path ca = Files.writeString(folder.resolve("ca"), Files.readString(first) + Files.readString(second));
        String rest = " BRAID_STREAMS=1 BRAID_TLS_PROVIDER=" + provider;
        System.setProperty(KEY_BYTES, "3000000");
        try {
            open(files(first, ca) + rest, files(second, ca) + rest);
        } finally {
            System.clearProperty(KEY_BYTES);
        }
        connect();
        CheckedTraffic.pass(out, in, 7);

        Files.move(certificate("another"), ca, StandardCopyOption.REPLACE_EXISTING);
        Await.until(
                "both ends have the new CA",
                () -> log.lines().stream()
                                .filter(line -> line.contains("use them"))
                                .count()
                        == 2);
        int connections = relay.accepted.get();

        CheckedTraffic.pass(out, in, 70);
        assertThat(relay.accepted).hasValueGreaterThan(connections + 2);
        assertRefused(near, "the peer's certificate", "does not chain to BRAID_TLS_CA");
    }

    @Test
    void shouldReplaceAStreamWithoutAResetBeforeItsKeyIsWornOut() throws IOException {
        System.setProperty(KEY_BYTES, "3000000");
        try {
            open("TLS BRAID_STREAMS=1", "TLS");
        } finally {
            System.clearProperty(KEY_BYTES);
        }
        connect();

        CheckedTraffic.pass(out, in, 70);

        assertThat(relay.accepted).hasValueGreaterThanOrEqualTo(4);
        StatsSink.Totals totals = TcpFixture.report(near).totals;
        assertThat(totals.redials > 0 ? 0 : totals.resentBytes)
                .as("resent with no stream given up")
                .isZero();
        assertNoStreamBroke();
    }

    /** Three times as many as a listener takes handshakes. */
    @Test
    @Slow
    void shouldOpenManyLinksAtOnceWithoutFloodingTheListener() throws IOException {
        open("TLS", "TLS");

        List<Channel> links = Stream.generate(() -> near.connect(0, acceptor.address()))
                .limit(1536)
                .toList();

        links.forEach(link -> Await.until("it is open", link::isConnected));
        assertThat(TcpFixture.report(far).totals.strangers)
                .as("dropped handshakes")
                .isLessThan(512);
    }

    @Test
    void shouldNameAKilledPeer() throws Exception {
        PeerProcess peer = new PeerProcess("TLS");
        opened.add(peer);
        Channel link = engine("TLS").connect(0, peer.address());
        assertThat(peer.ask("accept")).isEqualTo("ok");
        Await.until("the link is open", link::isConnected);

        peer.close();

        assertThatThrownBy(() -> TcpFixture.finish(link)).hasMessageContaining("its port refuses connections");
    }

    @Test
    void shouldBoundWhatUnfinishedHandshakesHoldAndAdmitAPeerMeanwhile() throws IOException {
        open("TLS", "TLS");
        AtomicReference<byte[]> clientHello = new AtomicReference<>();
        relay.byRecord = true;
        relay.towardListener = record -> {
            clientHello.compareAndSet(null, record);
            return record;
        };
        connect();
        int port = ListenerAddress.decode(acceptor.address()).endpoints().get(0).port();

        for (int count = 0; count < 600; count++) {
            Socket stranger = new Socket(LOOPBACK, port);
            opened.add(stranger);
            stranger.getOutputStream().write(clientHello.get());
        }
        CheckedTraffic.pass(out, in, 7);
        connect();
        CheckedTraffic.pass(out, in, 7);

        assertThat(TcpFixture.report(far).totals.strangers).isGreaterThanOrEqualTo(600 - 512);
    }

    @ParameterizedTest
    @ValueSource(strings = {"boringssl", "jdk"})
    void shouldDropAHandshakeThatNeverEnds(String provider) throws IOException {
        acceptor = engine("TLS BRAID_TLS_PROVIDER=" + provider).listen(0);
        int port = ListenerAddress.decode(acceptor.address()).endpoints().get(0).port();
        // A client's hello that announces 16 MiB, in full records.
        byte[] record = ByteBuffer.allocate(5 + (16 << 10))
                .put(new byte[] {22, 3, 1, 64, 0, 1, -1, -1, -1})
                .array();

        try (Socket stranger = new Socket(LOOPBACK, port)) {
            assertThatThrownBy(() -> {
                        for (int count = 0; count < 1000; count++) {
                            stranger.getOutputStream().write(record);
                        }
                    })
                    .isInstanceOf(SocketException.class);
        }
    }

    @ParameterizedTest
    @CsvSource({"TLS,TLS,", "'',TLS,it requires TLS", "TLS,'',the peer has no TLS"})
    void shouldCoverFixedAddresses(String client, String server, String complaint) throws IOException {
        InetSocketAddress address = new InetSocketAddress(LOOPBACK, Ranks.freePort());
        FixedAddressEngine.PairListener listener = ((FixedAddressEngine) engine(server)).listenAt(address, "secret");
        FixedAddressEngine.PairSource source = ((FixedAddressEngine) engine(client)).connectTo(address, "secret");
        List<FixedAddressEngine.LinkPair> pairs = new ArrayList<>();
        Runnable meet = () -> Await.until("both have their links", () -> {
            Stream.of(listener.poll(), source.poll()).filter(Objects::nonNull).forEach(pairs::add);
            return pairs.size() == 2;
        });

        if (complaint != null) {
            assertThatThrownBy(meet::run)
                    .isInstanceOfSatisfying(
                            WrongServerException.class,
                            wrong -> assertThat(wrong.kind()).isEqualTo(WrongServerException.Kind.OTHER_TLS))
                    .hasMessageContaining(complaint);
            return;
        }
        meet.run();
        CheckedTraffic.pass(
                new CheckedTraffic(pairs.get(0).out(), true, CheckedTraffic.MIXED),
                new CheckedTraffic(pairs.get(1).in(), false, CheckedTraffic.MIXED),
                7);
    }

    @ParameterizedTest
    @ValueSource(strings = {"ucx", "aeron"})
    void shouldRefuseABackendThatCannotEncrypt(String backend) {
        Config config = Config.of(Variables.parse("TLS NCCL_SOCKET_IFNAME=lo BRAID_BACKEND=" + backend));

        assertThatThrownBy(() -> Engines.open(config))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining("BRAID_BACKEND=" + backend + " cannot encrypt");
    }
}
