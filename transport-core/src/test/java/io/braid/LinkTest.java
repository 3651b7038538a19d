package io.braid;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.util.Memory;
import io.braid.testing.CapturedLog;
import io.braid.testing.Payloads;
import io.braid.testing.Variables;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** The public point-to-point API on real sockets, in each way of moving the bytes. */
@ParameterizedClass
@ValueSource(
        strings = {
            "BRAID_PROGRESS=caller",
            "BRAID_PROGRESS=threads BRAID_THREADS=2 BRAID_STREAMS=3 BRAID_SPIN=0",
            "BRAID_PROGRESS=auto BRAID_THREADS=2 BRAID_STREAMS=4 BRAID_ZERO_COPY=splice",
            "BRAID_SOCKETS=jdk BRAID_STREAMS=3",
            "BRAID_SOCKETS=jdk BRAID_PROGRESS=threads",
            "TLS BRAID_STREAMS=3 BRAID_THREADS=2"
        })
class LinkTest {
    private static final Duration WAIT = Duration.ofSeconds(60);
    private static final int MIB = 1 << 20;

    private final CapturedLog log = new CapturedLog();
    private final Settings settings;
    private Transport near;
    private Transport far;
    private Link out;
    private Link in;

    LinkTest(String variables) {
        settings = Variables.apply(variables, Settings.fromEnvironment());
    }

    @BeforeEach
    void connect() {
        near = Transport.open(settings);
        far = Transport.open(settings);
        try (Listener listener = far.listen()) {
            assertThat(listener.tryAccept()).isEmpty();
            out = near.connect(Address.fromText(listener.address().toText()));
            in = listener.accept(WAIT);
        }
    }

    @AfterEach
    void close() {
        near.close();
        far.close();
        log.close();
    }

    @Test
    void shouldFinishUnpolledSendsAtTheNextPostSoThatTheyLetGoOfTheirBuffers() {
        ByteBuffer space = ByteBuffer.allocateDirect(8);
        Request unpolled = out.send(ByteBuffer.allocateDirect(8));
        in.receive(space).await(WAIT);

        out.send(ByteBuffer.allocateDirect(8));

        assertThat(unpolled.isFinished()).isTrue();
    }

    @Test
    void shouldDeliverAwkwardSizesInOrderIntoLargerReceives() {
        int[] sizes = {0, 1, 127, 128, 1024, 1025, 32_768, 32_769, 0, 65_537, MIB, 3, 5 * MIB + 13, 0, 8};
        for (boolean receivesFirst : new boolean[] {true, false}) {
            List<ByteBuffer> spaces = new ArrayList<>();
            List<Request> sends = new ArrayList<>();
            List<Request> receives = new ArrayList<>();
            for (int pass = 0; pass < 2; pass++) {
                for (int i = 0; i < sizes.length; i++) {
                    if (receivesFirst == (pass == 0)) {
                        spaces.add(ByteBuffer.allocateDirect(sizes[i] + 100));
                        receives.add(in.receive(spaces.get(i)));
                    } else {
                        sends.add(out.send(Payloads.of(i, sizes[i])));
                    }
                }
            }
            for (int i = 0; i < sizes.length; i++) {
                assertThat(receives.get(i).await(WAIT)).isEqualTo(sizes[i]);
                assertThat(sends.get(i).await(WAIT)).isEqualTo(sizes[i]);
                assertThat(Payloads.matches(spaces.get(i), i, sizes[i])).isTrue();
                assertThat(spaces.get(i).getLong(sizes[i])).isZero();
            }
        }
    }

    @Test
    void shouldHoldBackMoreSmallMessagesThanItsCreditUntilTheyAreReceived() {
        List<Request> sends = new ArrayList<>();
        for (int i = 0; i < 3000; i++) {
            sends.add(out.send(Payloads.of(i, i)));
        }
        assertThatThrownBy(() -> sends.get(2999).await(Duration.ofMillis(50))).isInstanceOf(WaitTimeoutException.class);

        ByteBuffer space = ByteBuffer.allocateDirect(3000);
        for (int i = 0; i < 3000; i++) {
            assertThat(in.receive(space).await(WAIT)).isEqualTo(i);
            assertThat(Payloads.matches(space, i, i)).isTrue();
        }
        assertThat(sends.get(2999).await(WAIT)).isEqualTo(2999);
    }

    @Test
    void shouldProgressWhileNobodyPollsTheOtherEnd() {
        ByteBuffer space = ByteBuffer.allocateDirect(24 * MIB);
        Request receive = in.receive(space);
        assertThat(receive.poll()).isFalse();

        out.send(Payloads.of(7, 24 * MIB)).await(WAIT);

        assertThat(Payloads.matches(space, 7, 24 * MIB)).isTrue();
    }

    @Test
    void shouldKeepItsStreamsWhenPollingStopsAndStarts() throws InterruptedException {
        for (int i = 0; i < 10; i++) {
            Request receive = in.receive(ByteBuffer.allocateDirect(8));
            out.send(Payloads.of(i, 8));
            while (!receive.poll()) {
                Thread.onSpinWait();
            }
            Thread.sleep(20);
        }

        assertThat(log.lines()).noneMatch(line -> line.startsWith("stream "));
    }

    @Test
    void shouldDeliverCompletedSendsAfterTheSenderHasClosed() {
        for (int i = 0; i < 5; i++) {
            out.send(Payloads.of(i, 1000)).await(WAIT);
        }
        near.close();

        ByteBuffer space = ByteBuffer.allocateDirect(1000);
        for (int i = 0; i < 5; i++) {
            in.receive(space).await(WAIT);
            assertThat(Payloads.matches(space, i, 1000)).isTrue();
        }
        assertThatThrownBy(() -> in.receive(space).await(WAIT))
                .isInstanceOf(PeerLostException.class)
                .hasMessageContaining("closed the link after 5 messages");
    }

    @Test
    void shouldCompleteABulkSendWhoseReceiverClosesRightAway() {
        Request send = out.send(Payloads.of(1, 2 * MIB));
        in.receive(ByteBuffer.allocateDirect(2 * MIB)).await(WAIT);
        far.close();

        assertThat(send.await(WAIT)).isEqualTo(2 * MIB);
    }

    @Test
    void shouldRefuseABulkMessageLargerThanItsReceiveAtBothEnds() {
        ByteBuffer space = ByteBuffer.allocateDirect(MIB);
        Request receive = in.receive(space.limit(100_000));
        Request send = out.send(Payloads.of(1, 100_001));

        for (Request request : List.of(receive, send)) {
            assertThatThrownBy(() -> request.await(WAIT))
                    .isInstanceOf(UsageException.class)
                    .hasMessageContainingAll("100001 bytes", "100000 bytes");
        }
        assertThat(space.clear()).isEqualTo(ByteBuffer.allocateDirect(MIB));
    }

    @Test
    void shouldRefuseAWaitingSmallMessageLargerThanItsReceive() {
        out.send(Payloads.of(1, 64)).await(WAIT);
        out.close();
        ByteBuffer space = ByteBuffer.allocateDirect(64);

        assertThatThrownBy(() -> in.receive(space.limit(63)).await(WAIT))
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("64 bytes", "63 bytes");
        assertThat(space.clear()).isEqualTo(ByteBuffer.allocateDirect(64));
    }

    @Test
    void shouldNeverTouchAReceiveBufferAfterClose() throws InterruptedException {
        ByteBuffer space = ByteBuffer.allocateDirect(64 * MIB);
        Request receive = in.receive(space);
        Request send = out.send(Payloads.of(1, 64 * MIB));
        while (space.getLong(0) == 0) {
            Thread.onSpinWait();
            receive.poll();
        }

        in.close();
        Memory.fill(Memory.addressOf(space), space.capacity(), (byte) 0);
        try {
            send.await(WAIT);
        } catch (PeerLostException e) {
            assertThat(e).hasMessageContaining("closed the link");
        }
        Thread.sleep(50);

        assertThat(space.equals(ByteBuffer.allocateDirect(64 * MIB))).isTrue();
    }

    @Test
    void shouldKeepARequestOpenAfterATimeoutOrAnInterrupt() {
        ByteBuffer space = ByteBuffer.allocateDirect(8);
        Request receive = in.receive(space);

        assertThatThrownBy(() -> receive.await(Duration.ofMillis(20)))
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContainingAll("20 ms", "127.0.0.1");
        Thread.currentThread().interrupt();
        assertThatThrownBy(receive::await).hasMessageContaining("interrupted");
        assertThat(Thread.interrupted()).isTrue();

        out.send(Payloads.of(3, 8));
        assertThat(receive.await(WAIT)).isEqualTo(8);
    }

    @Test
    void shouldEndAnotherThreadsWaitOnClose() {
        Request receive = in.receive(ByteBuffer.allocateDirect(8));
        CompletableFuture<Long> waiting = CompletableFuture.supplyAsync(receive::await);

        in.close();

        assertThatThrownBy(waiting::join).hasMessageContaining("the link was closed");
    }

    @Test
    void shouldRefuseALinkToAClosedListener() {
        Listener listener = far.listen();
        listener.close();

        assertThatThrownBy(() ->
                        near.connect(listener.address()).send(Payloads.of(0, 1)).await(WAIT))
                .isInstanceOf(PeerLostException.class)
                .hasMessageContaining("no open listener");
    }

    @Test
    @SuppressWarnings("NullAway")
    void shouldRefuseANullBuffer() {
        assertThatThrownBy(() -> out.send(null)).isExactlyInstanceOf(UsageException.class);
        assertThatThrownBy(() -> in.receive(null)).isExactlyInstanceOf(UsageException.class);
    }

    @Test
    void shouldNameTheCureForEachMisuse() {
        assertThatThrownBy(() -> out.send(ByteBuffer.allocate(1))).hasMessageContaining("allocateDirect");
        assertThatThrownBy(() -> in.send(Payloads.of(0, 1))).hasMessageContaining("one-way");
        assertThatThrownBy(() -> in.receive(Payloads.of(0, 1).asReadOnlyBuffer()))
                .hasMessageContaining("read-only");
        assertThatThrownBy(() -> out.send(0, 5)).hasMessageContaining("address 0x0");
        assertThatThrownBy(() -> out.send(4096, -1)).hasMessageContaining("-1 bytes");
    }
}
