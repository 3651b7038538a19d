package io.braid.internal.bridge;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.bridge.BackendVariant;
import io.braid.bridge.Traffic;
import io.braid.internal.aeron.AeronProvider;
import io.braid.internal.backend.BackendProvider;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.TcpEngine;
import io.braid.internal.ucx.UcxProvider;
import io.braid.internal.util.Deadline;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The hand-over between callers and the progress thread, under seeded delays. No thread here wakes by itself, and
 * {@link Traffic} does not look again when its wait runs out, so a lost wake-up fails a test.
 */
@ParameterizedClass
@CsvSource({"AERON_IPC, 1", "UCX_SHARED_MEMORY, 2"})
class BridgeHandOverTest {
    /** Longer than a link is polled after its last request. */
    private static final long UNTIL_IDLE_MS = 150;

    private record End(Engine engine, DelayingBackend backend) {}

    private record Link(Traffic sender, Traffic receiver) {}

    private final BackendVariant variant;
    private final Random random;
    private final ExecutorService sleepers = Executors.newCachedThreadPool();
    private End near;
    private End far;

    @TempDir
    Path folder;

    BridgeHandOverTest(BackendVariant variant, long seed) {
        this.variant = variant;
        this.random = new Random(seed);
    }

    @BeforeEach
    void openEngines() {
        near = open();
        far = open();
    }

    @AfterEach
    void closeEngines() {
        sleepers.shutdownNow();
        if (far != null) {
            near.engine.close();
            far.engine.close();
        }
    }

    private End open() {
        Config config =
                Config.of(variant.variables("BRAID_AERON_DIR", folder.toString(), "BRAID_BACKEND_TIMEOUT", "0"));
        NegotiatingEngine tcp = TcpEngine.open(config, InterfaceSelector.select(config));
        BackendProvider provider = variant == BackendVariant.AERON_IPC ? new AeronProvider() : new UcxProvider();
        DelayingBackend backend = new DelayingBackend(
                (DataPathFactory) provider.open(config, tcp.devices(), List.of()), random.nextLong());
        return new End(new BridgeEngine(config, tcp, backend.factory), backend);
    }

    /** Both callers sleep until the link is admitted. */
    private Link link() throws Exception {
        try (Acceptor acceptor = far.engine.listen(0)) {
            Future<Traffic> receiver = sleepers.submit(() -> Traffic.accept(acceptor));
            pause();
            return new Link(Traffic.connect(near.engine, acceptor.address()), receiver.get(30, TimeUnit.SECONDS));
        }
    }

    /** From nothing to a few times as long as the progress thread waits for a caller. */
    private Duration shortTime() {
        return Duration.ofNanos(1L << random.nextInt(23));
    }

    private void pause() {
        LockSupport.parkNanos(shortTime().toNanos());
    }

    /** Starts a wait that only {@code event} ends, with all threads asleep or else with the two racing. */
    private Future<?> sleepThrough(boolean idle, Runnable wait, Runnable event) throws InterruptedException {
        Future<?> sleeper = sleepers.submit(wait);
        Thread.sleep(idle ? UNTIL_IDLE_MS : 0);
        pause();
        event.run();
        return sleeper;
    }

    private static void assertFails(Future<?> sleeper, Class<? extends BraidException> type, String text) {
        assertThatThrownBy(() -> sleeper.get(30, TimeUnit.SECONDS))
                .cause()
                .isInstanceOf(type)
                .hasMessageContaining(text);
    }

    @Test
    void shouldFinishRequestsWheneverTheirCallersStopPolling() throws Exception {
        Link link = link();
        for (int round = 0; round < 150; round++) {
            Thread.sleep(round % 50 == 0 ? UNTIL_IDLE_MS : 0);
            long[] sizes = random.longs(1 + random.nextInt(3), 0, 1L << random.nextInt(21))
                    .toArray();
            List<Traffic> ends = List.of(link.sender, link.receiver);
            int first = random.nextInt(2);
            for (Traffic end : List.of(ends.get(first), ends.get(1 - first))) {
                end.post(sizes);
                if (random.nextBoolean()) {
                    end.pollFor(shortTime());
                }
                pause();
            }
            // While one caller sleeps, the other neither polls nor has said so.
            first = random.nextInt(2);
            for (Traffic end : List.of(ends.get(first), ends.get(1 - first))) {
                assertThat(end.awaitAll())
                        .as("round %d", round)
                        .isEqualTo(LongStream.of(sizes).boxed().toList());
            }
        }
    }

    @Test
    void shouldWakeBothEndsOnAdmissionAndReceiverOnData() throws Exception {
        for (int round = 0; round < 12; round++) {
            Link link = link();
            link.receiver.post(1000);
            Runnable receive = () -> assertThat(link.receiver.awaitAll()).containsExactly(1000L);
            sleepThrough(round == 0, receive, () -> link.sender.post(1000)).get(30, TimeUnit.SECONDS);
            link.sender.channel().close();
            link.receiver.channel().close();
        }
    }

    @Test
    void shouldWakeOnCloseAtEitherEnd() throws Exception {
        for (int round = 0; round < 6; round++) {
            Link link = link();
            link.receiver.post(1);
            Future<?> sleeper = sleepThrough(round == 0, link.receiver::awaitAll, link.sender.channel()::close);
            assertFails(sleeper, PeerLostException.class, "closed");

            link = link();
            sleeper = sleepThrough(round == 0, link.receiver::awaitFailure, link.receiver.channel()::close);
            assertFails(sleeper, BraidException.class, "is closed");
        }
    }

    @Test
    void shouldWakeIdleEndWhenTheOtherFails() throws Exception {
        for (int round = 0; round < 6; round++) {
            Link link = link();
            link.sender.post(2);
            Future<?> sleeper = sleepThrough(round == 0, link.sender::awaitFailure, () -> link.receiver.post(1));
            assertFails(sleeper, UsageException.class, "failed at its other end");
        }
    }

    @Test
    void shouldFailBothEndsOfLinkThatHitsBugAndServeTheNext() throws Exception {
        Link link = link();
        Future<?> sender = sleepers.submit(link.sender::awaitFailure);
        Thread.sleep(UNTIL_IDLE_MS);
        link.receiver.post(1);
        far.backend.nextFailure.set(new IllegalStateException("a bug"));

        assertFails(sender, PeerLostException.class, "127.0.0.1");
        assertThatThrownBy(link.receiver::awaitAll).hasMessageContaining("a bug");
        assertThat(Traffic.tryLink(near.engine, far.engine)).hasSize(2).doesNotContain("tcp");
    }

    @Test
    void shouldWakeAcceptWhenItsListenerCloses() throws Exception {
        for (int round = 0; round < 20; round++) {
            Acceptor acceptor = far.engine.listen(0);
            Future<?> sleeper = sleepThrough(round == 0, () -> Traffic.accept(acceptor), acceptor::close);
            assertFails(sleeper, UsageException.class, "closed");
        }
    }

    @Test
    void shouldWakeEveryWaiterWhenTheEngineCloses() throws Exception {
        Link link = link();
        Acceptor acceptor = far.engine.listen(0);
        Future<?> accepting = sleepers.submit(() -> Traffic.accept(acceptor));
        Future<?> receiving = sleepThrough(true, link.receiver::awaitFailure, far.engine::close);

        assertFails(accepting, UsageException.class, "closed");
        assertFails(receiving, BraidException.class, "is closed");
    }

    @Test
    void shouldSleepWhileLinksAndListenersAreIdle() throws Exception {
        link();
        far.engine.listen(0);
        Deadline deadline = Deadline.after(Duration.ofSeconds(30));
        long before;
        do {
            assertThat(deadline.passed())
                    .as("the backends are still being called")
                    .isFalse();
            before = near.backend.calls.get() + far.backend.calls.get();
            Thread.sleep(2 * UNTIL_IDLE_MS);
        } while (near.backend.calls.get() + far.backend.calls.get() != before);
    }
}
