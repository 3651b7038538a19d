package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.braid.UsageException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.ListenerAddress;
import io.braid.testing.Await;
import io.braid.testing.Descriptors;
import io.braid.testing.Needs;
import io.braid.testing.Slow;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an engine uses, and what it does when that runs out. */
class ResourceLimitsTest {
    private static final ByteBuffer BYTES = ByteBuffer.allocateDirect(1 << 20);
    private static final long ADDRESS = Memory.addressOf(BYTES);

    private final Engine engine = TcpFixture.engine("");
    private final Acceptor acceptor = engine.listen(0);

    @BeforeAll
    static void needProc() {
        Needs.that(new File("/proc/self/fd").isDirectory(), "descriptors are counted in /proc");
    }

    @AfterEach
    void close() {
        engine.close();
    }

    @Test
    @Slow
    void shouldCarryAMessageBeyondTwoGiB() {
        long size = (2L << 30) + 4099;
        long from = Memory.allocate(size);
        long to = Memory.allocate(size + 1);
        try (Channel out = engine.connect(0, acceptor.address());
                Channel in = TcpFixture.accept(acceptor)) {
            for (long at = 0; at + 8 <= size; at += 4091) {
                Memory.putLong(from + at, at);
            }
            out.post(from, size);
            in.post(to, size + 1);

            assertThat(TcpFixture.finish(in)).isEqualTo(size);
            assertThat(TcpFixture.finish(out)).isEqualTo(size);
            long wrong = 0;
            for (long at = 0; at + 8 <= size; at += 4091) {
                wrong += Memory.getLong(to + at) == at ? 0 : 1;
            }
            assertThat(wrong).isZero();
        } finally {
            Memory.free(from);
            Memory.free(to);
        }
    }

    @Test
    void shouldNeedOneDescriptorAnEndAndNoThreadForLinksWithSmallMessages() {
        exchange(8, 1, false);
        long threads = TcpFixture.braidThreads();
        long descriptors = Descriptors.count();

        for (int i = 0; i < 256; i++) {
            exchange(1000, 3, false);
        }

        assertThat(TcpFixture.braidThreads()).isLessThanOrEqualTo(threads);
        assertThat(Descriptors.count()).isLessThanOrEqualTo(descriptors + 2 * 256);
    }

    @ParameterizedTest
    @ValueSource(strings = {"BRAID_THREADS=2 BRAID_STREAMS=3", "BRAID_SOCKETS=jdk BRAID_PROGRESS=threads"})
    void shouldGiveBackEveryThreadAndDescriptor(String variables) {
        Runnable round = () -> {
            try (Engine other = TcpFixture.engine(variables)) {
                CheckedTraffic out =
                        new CheckedTraffic(other.connect(0, acceptor.address()), true, CheckedTraffic.MIXED);
                try (Channel in = TcpFixture.accept(acceptor)) {
                    CheckedTraffic.pass(out, new CheckedTraffic(in, false, CheckedTraffic.MIXED), 15);
                }
            }
        };
        round.run();
        long threads = TcpFixture.braidThreads();
        long descriptors = Descriptors.count();

        for (int i = 0; i < 20; i++) {
            round.run();
        }
        for (int i = 0; i < 1000; i++) {
            exchange(8, 1, true);
        }

        Await.until("the threads have ended", () -> TcpFixture.braidThreads() <= threads);
        Await.until("the descriptors are closed", () -> Descriptors.count() <= descriptors);
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 20_000, 500_000})
    void shouldAllocateNothingPerMessage(int sizeBytes) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (Engine steady = TcpFixture.engine("BRAID_STREAMS=1 BRAID_ZERO_COPY=splice")) {
            Acceptor own = steady.listen(0);
            Channel out = steady.connect(0, own.address());
            Channel in = TcpFixture.accept(own);
            long least = Long.MAX_VALUE;
            for (int round = 0; round < 8; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                spin(out, in, sizeBytes, 500);
                least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }

            assertThat(least).isZero();
        }
    }

    @Test
    void shouldStateTheLimitOfOpenRequests() {
        engine.connect(0, acceptor.address());
        Channel in = TcpFixture.accept(acceptor);
        for (int i = 0; i < Channel.MAX_OPEN_REQUESTS; i++) {
            in.post(ADDRESS, 1);
        }

        assertThatThrownBy(() -> in.post(ADDRESS, 1))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining("65536 requests");
    }

    @Test
    void shouldFailALinkOnlyIfDeregisteredMemoryIsInUse() {
        Channel out = engine.connect(0, acceptor.address());
        Channel in = TcpFixture.accept(acceptor);
        in.post(ADDRESS, 100);
        in.post(ADDRESS + 200, 100);
        in.deregister(ADDRESS + 100, 100);
        out.post(ADDRESS + 1000, 5);
        assertThat(TcpFixture.finish(in)).isEqualTo(5);

        in.deregister(ADDRESS, 201);

        assertThatThrownBy(in::poll).hasMessageContaining("deregistered");
    }

    @Test
    void shouldNameThePortRangeWhenItIsUsedUp() {
        int port = ListenerAddress.decode(acceptor.address()).endpoints().get(0).port();

        assertThatThrownBy(() -> TcpFixture.engine("BRAID_PORT_RANGE=" + port + "-" + port))
                .hasMessageContainingAll("BRAID_PORT_RANGE=" + port, "widen the range");
        exchange(8, 1, true);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shouldStayNarrowAndThenNameTheDescriptorLimit(boolean peerSends) throws IOException {
        try (PeerProcess peer = new PeerProcess("BRAID_STREAMS=64", "sh", "-c", "ulimit -n 128 && exec \"$@\"", "sh");
                Engine wide = TcpFixture.engine("BRAID_STREAMS=64")) {
            Acceptor own = wide.listen(0);
            byte[] address = peer.address();
            Supplier<Channel> opening = () -> {
                peer.tell(peerSends ? PeerProcess.connect(own.address()) : "accept");
                return peerSends ? null : wide.connect(0, address);
            };
            Channel first = opening.get();
            assertThat(peer.answer()).isEqualTo("ok");
            CheckedTraffic traffic =
                    new CheckedTraffic(peerSends ? TcpFixture.accept(own) : first, !peerSends, number -> 200_000);
            Await.until("the link has widened", () -> {
                move(peer, traffic);
                return Integer.parseInt(peer.ask("streams")) > 1;
            });
            move(peer, traffic);
            assertThat(Integer.parseInt(peer.ask("streams"))).isBetween(2, 1 + 128 / 4);

            String answer = "ok";
            for (int i = 0; i < 128 && answer.equals("ok"); i++) {
                Channel unused = opening.get();
                answer = peer.answer();
            }

            assertThat(answer).contains("128 file descriptors", "ulimit -n");
            move(peer, traffic);
        }
    }

    private static void move(PeerProcess peer, CheckedTraffic traffic) {
        long upTo = traffic.finished + 100;
        peer.tell("move " + upTo + " 200000");
        Await.until("the messages have moved", () -> traffic.advanceTo(upTo));
        assertThat(peer.answer()).isEqualTo("ok");
    }

    private void exchange(int sizeBytes, int count, boolean close) {
        Channel out = engine.connect(0, acceptor.address());
        Channel in = TcpFixture.accept(acceptor);
        Await.until("it is connected", out::isConnected);
        spin(out, in, sizeBytes, count);
        if (close) {
            out.close();
            in.close();
        }
    }

    private static void spin(Channel out, Channel in, int sizeBytes, int count) {
        for (int i = 0; i < count; i++) {
            in.post(ADDRESS, sizeBytes);
            out.post(ADDRESS + sizeBytes, sizeBytes);
            boolean sent = false;
            boolean received = false;
            while (!sent || !received) {
                sent = sent || out.poll() == sizeBytes;
                received = received || in.poll() == sizeBytes;
            }
        }
    }
}
