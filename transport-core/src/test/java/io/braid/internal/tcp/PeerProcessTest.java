package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertTimeout;

import io.braid.PeerLostException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.CloseBudget;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Memory;
import io.braid.testing.Await;
import io.braid.testing.Slow;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The other end is a real process that is killed, frozen or late, or just exits. LivenessTest and CloseBudgetTest show
 * how long each case takes.
 */
class PeerProcessTest {
    private static final int BULK_BYTES = 300_000;

    private Engine engine;
    private PeerProcess peer;
    private CheckedTraffic traffic;

    /** Opens a link and moves 100 messages. The two ends have different timeouts, as they may. */
    private void start(boolean sending, int sizeBytes, String variables) throws IOException {
        peer = new PeerProcess("");
        engine = TcpFixture.engine(variables);
        if (sending) {
            traffic = new CheckedTraffic(engine.connect(0, peer.address()), true, number -> sizeBytes);
            assertThat(peer.ask("accept")).isEqualTo("ok");
        } else {
            Acceptor acceptor = engine.listen(0);
            assertThat(peer.ask(PeerProcess.connect(acceptor.address()))).isEqualTo("ok");
            traffic = new CheckedTraffic(TcpFixture.accept(acceptor), false, number -> sizeBytes);
        }
        traffic.channel.labelPeer("rank 7", LinkRole.DATA);
        move(100, sizeBytes);
    }

    private void move(int upTo, int sizeBytes) {
        peer.tell("move " + upTo + " " + sizeBytes);
        Await.until("the messages have moved", () -> traffic.advanceTo(upTo));
        assertThat(peer.answer()).isEqualTo("ok");
    }

    @AfterEach
    void close() {
        peer.close();
        engine.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shouldNameAKilledPeerWhileItsChildLives(boolean sending) throws Exception {
        start(sending, BULK_BYTES, "");
        ProcessHandle child =
                ProcessHandle.of(Long.parseLong(peer.ask("spawn"))).orElseThrow();
        try {
            peer.close();
            peer.exitStatus();

            awaitFailure(sending ? "send to rank 7" : "receive from rank 7", "127.0.0.1", "has ended");

            assertThat(child.isAlive()).isTrue();
        } finally {
            child.destroyForcibly();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @Slow
    void shouldOutwaitALatePeerButNotAFrozenOne(boolean sending) throws Exception {
        start(sending, BULK_BYTES, "BRAID_PEER_TIMEOUT=1500ms");
        traffic.advanceTo(102);
        Thread.sleep(3000);
        long movingNs = System.nanoTime();
        move(104, BULK_BYTES);

        peer.freeze();

        awaitFailure("rank 7", "frozen or unreachable", "BRAID_PEER_TIMEOUT");
        assertThat(Duration.ofNanos(System.nanoTime() - movingNs))
                .as("since before the peer was last heard")
                .isGreaterThan(Duration.ofSeconds(1));
    }

    @Test
    void shouldCloseWhileThePeerIsFrozenAndDeliverOnceItWakes() throws Exception {
        start(true, 1000, "");
        peer.freeze();
        Await.until("small sends complete", () -> traffic.advanceTo(110));

        assertTimeout(Await.DEADLINE, traffic.channel::close);

        peer.resume();
        assertThat(peer.ask("move 110 1000")).isEqualTo("ok");
    }

    /** With a wait of its own for each link, the closes would take twice the deadline. */
    @Test
    void shouldShareOneWaitAmongTheClosesOfManyLinksToAFrozenPeer() throws Exception {
        start(true, 1000, "BRAID_PEER_TIMEOUT=0");
        List<Channel> links = new ArrayList<>();
        Duration deadline = Duration.ofSeconds(18);
        for (int i = 0; i < 2 * deadline.dividedBy(CloseBudget.FULL); i++) {
            links.add(engine.connect(0, peer.address()));
            Await.until("it is connected", links.get(i)::isConnected);
        }
        peer.freeze();
        for (Channel link : links) {
            link.post(Memory.addressOf(traffic.buffer(0)), 1000);
            TcpFixture.finish(link);
        }

        assertTimeout(deadline, () -> links.forEach(Channel::close));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shouldGetTheLastSendsOfAPeerThatExitsWhileTheNetworkStalls(boolean closing) throws Exception {
        exitDuringStall(closing, Duration.ofSeconds(2));
    }

    @Test
    @Slow
    void shouldGetTheLastSendsOfAPeerThatExitsDuringALongStall() throws Exception {
        exitDuringStall(true, Duration.ofSeconds(13));
    }

    @Test
    void shouldEndAnExitOnceThePeerIsGivenUp() throws Exception {
        peer = new PeerProcess("BRAID_PEER_TIMEOUT=2s");
        engine = TcpFixture.engine("");
        Acceptor acceptor = engine.listen(0);
        try (Relay relay = new Relay(acceptor.address())) {
            assertThat(peer.ask(PeerProcess.connect(relay.address()))).isEqualTo("ok");
            TcpFixture.accept(acceptor);
            relay.heldUntilNs = System.nanoTime() + Duration.ofDays(1).toNanos();
            assertThat(peer.ask("move 100 1000")).isEqualTo("ok");

            peer.tell("exit");

            assertThat(peer.exitStatus()).isZero();
        }
    }

    private void exitDuringStall(boolean closing, Duration stall) throws Exception {
        peer = new PeerProcess("");
        engine = TcpFixture.engine("");
        Acceptor acceptor = engine.listen(0);
        try (Relay relay = new Relay(acceptor.address())) {
            assertThat(peer.ask(PeerProcess.connect(relay.address()))).isEqualTo("ok");
            traffic = new CheckedTraffic(TcpFixture.accept(acceptor), false, number -> 1000);
            relay.heldUntilNs = System.nanoTime() + stall.toNanos();
            assertThat(peer.ask("move 100 1000")).isEqualTo("ok");
            if (closing) {
                assertThat(peer.ask("close")).isEqualTo("ok");
            }
            peer.tell("exit");

            assertThat(peer.exitStatus()).isZero();
            assertThat(System.nanoTime() - relay.heldUntilNs)
                    .as("the exit has waited")
                    .isPositive();
            Await.until("all arrive", () -> traffic.advanceTo(100));
        }
    }

    @Test
    void shouldGetTheLastSendsOfAPeerThatExitsWithoutClosing() throws Exception {
        start(false, 1000, "");
        assertThat(peer.ask("move 200 1000")).isEqualTo("ok");
        peer.tell("exit");
        assertThat(peer.exitStatus()).isZero();
        Thread.sleep(1200);

        Await.until("all arrive", () -> traffic.advanceTo(200));
    }

    /** The frozen receiver's socket still refers to the sender's own pages when the sender reuses them. */
    @Test
    void shouldNeverDeliverMemoryThatWasReusedAfterAClose() throws Exception {
        // On a busy host even loopback can pass for a long link, whose sends would be copied.
        String neverCopied = "BRAID_INLINE_BYTES=0 BRAID_ZERO_COPY=splice BRAID_ZERO_COPY_MIN_BYTES=8KiB";
        start(true, BULK_BYTES, neverCopied + " BRAID_STREAMS=1");
        peer.ask("post 101");
        peer.freeze();
        long splicedBefore = TcpFixture.report(engine).totals.splicedBytes;
        traffic.advanceTo(101);
        Await.until("a part is spliced", () -> TcpFixture.report(engine).totals.splicedBytes > splicedBefore);

        traffic.channel.close();
        Memory.fill(Memory.addressOf(traffic.buffer(100)), BULK_BYTES, (byte) 0);
        peer.resume();

        assertThat(peer.ask("move 101 " + BULK_BYTES)).contains("PeerLostException", "closed the link");
    }

    private void awaitFailure(String... words) {
        assertThatThrownBy(() -> Await.until("the link fails", () -> traffic.advanceTo(1000)))
                .isInstanceOf(PeerLostException.class)
                .hasMessageContainingAll(words);
    }
}
