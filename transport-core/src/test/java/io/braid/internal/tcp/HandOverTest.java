package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.PeerLostException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import io.braid.testing.Await;
import io.braid.testing.Ranks;
import io.braid.testing.Repeats;
import io.braid.testing.SeededDelays;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Callers poll, sleep and stay away by seeded turns, so that streams pass between them and the loops at every moment.
 * A sleeper is woken by a signal or not at all.
 */
@ParameterizedClass
@ValueSource(
        strings = {
            "",
            "BRAID_STREAMS=3 BRAID_THREADS=2 BRAID_ZERO_COPY=splice",
            "BRAID_STREAMS=2 BRAID_SEND_BUFFER_BYTES=16KiB BRAID_SOCKETS=jdk",
            "BRAID_STREAMS=2 BRAID_PROGRESS=threads",
            "TLS BRAID_STREAMS=2 BRAID_SEND_BUFFER_BYTES=16KiB"
        })
class HandOverTest {
    /** Shorter than an idle link's heartbeat, whose traffic could make up for a hand-over that was lost. */
    private static final long LONGEST_SLEEP_NS = 9_000_000_000L;

    @Parameter
    String variables;

    private Engine near;
    private Engine far;
    private Acceptor acceptor;

    @BeforeEach
    void open() {
        near = TcpFixture.engine(variables);
        far = TcpFixture.engine(variables);
        acceptor = far.listen(0);
    }

    @AfterEach
    void close() {
        near.close();
        far.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shouldDeliverEveryMessageHoweverTheCallersComeAndGo(boolean promising) throws InterruptedException {
        int count = Repeats.of(1500);
        CheckedTraffic[] ends = {
            new CheckedTraffic(near.connect(0, acceptor.address()), true, HandOverTest::sizeOf),
            new CheckedTraffic(TcpFixture.accept(acceptor), false, HandOverTest::sizeOf)
        };
        Ranks.each(2, side -> {
            SeededDelays delays = new SeededDelays(side);
            CheckedTraffic end = ends[side];
            if (promising) {
                end.channel.promisePolling();
            }
            Wakeup wakeup = new Wakeup();
            // One message at a time, or later ones would make up for a lost signal.
            for (int message = 1; message <= count; message++) {
                for (int polls = delays.nextInt(3) * delays.nextInt(200); !end.advanceTo(message); polls--) {
                    if (polls <= 0) {
                        delays.pause();
                        end.channel.signalOnProgress(wakeup);
                        sleep(wakeup);
                    }
                }
                delays.pause();
            }
        });
        assertThat(ends).allMatch(end -> end.finished == count);
    }

    @Test
    void shouldStepInOnlyLateForACallerThatHasPromisedToPoll() {
        ByteBuffer memory = ByteBuffer.allocateDirect(16);
        long address = Memory.addressOf(memory);
        Channel out = near.connect(0, acceptor.address());
        Channel in = TcpFixture.accept(acceptor);
        in.keepReachable(memory);
        in.promisePolling();
        long[] delaysNs = new long[9];
        for (int i = 0; i < delaysNs.length; i++) {
            long value = i + 1L;
            memory.putLong(0, value);
            long postedNs = System.nanoTime();
            in.post(address + 8, 8);
            out.post(address, 8);
            TcpFixture.finish(out);
            Await.until("the message arrives with no poll", () -> memory.getLong(8) == value);
            delaysNs[i] = System.nanoTime() - postedNs;
            assertThat(TcpFixture.finish(in)).isEqualTo(8);
        }
        if (!variables.contains("BRAID_PROGRESS=threads")) {
            // A read that was under way as the receive was posted may take a message early. A slow host only adds time.
            Arrays.sort(delaysNs);
            assertThat(delaysNs[delaysNs.length / 2]).isGreaterThan(30_000_000);
        }
    }

    @Test
    void shouldWakeOneSleeperForWhicheverOfManyLinksHasAMessage() throws InterruptedException {
        int linkCount = 100;
        int messages = 2000;
        ByteBuffer memory = ByteBuffer.allocateDirect(8 * (linkCount + 1));
        long address = Memory.addressOf(memory);
        Wakeup any = new Wakeup();
        Channel[] senders = new Channel[linkCount];
        Channel[] receivers = new Channel[linkCount];
        Wakeup[] wakeups = new Wakeup[linkCount];
        for (int i = 0; i < linkCount; i++) {
            senders[i] = near.connect(0, acceptor.address());
            receivers[i] = TcpFixture.accept(acceptor);
            receivers[i].keepReachable(memory);
            receivers[i].post(address + 8L * (i + 1), 8);
            wakeups[i] = any.child();
            receivers[i].signalOnProgress(wakeups[i]);
        }
        int[] sent = new int[linkCount];
        int[] received = new int[linkCount];
        Ranks.each(2, side -> {
            SeededDelays delays = new SeededDelays(side);
            for (int message = 0; side == 0 && message < messages; message++) {
                int link = delays.nextInt(linkCount);
                senders[link].post(address, 8);
                sent[link]++;
                delays.pause();
            }
            while (side == 1 && Arrays.stream(received).sum() < messages) {
                sleep(any);
                for (int i = 0; i < linkCount; i++) {
                    if (wakeups[i].consume()) {
                        for (; receivers[i].poll() == 8; received[i]++) {
                            receivers[i].post(address + 8L * (i + 1), 8);
                        }
                        delays.pause();
                        receivers[i].signalOnProgress(wakeups[i]);
                    }
                }
            }
        });
        assertThat(received).isEqualTo(sent);
    }

    @Test
    void shouldWakeForAdmissionForAFailureAndForAClose() throws InterruptedException {
        ByteBuffer space = ByteBuffer.allocateDirect(8);
        for (int seed = 0; seed < 150; seed++) {
            int round = seed;
            AtomicReference<Channel> sender = new AtomicReference<>();
            Ranks.each(2, side -> {
                SeededDelays delays = new SeededDelays(2L * round + side);
                delays.pause();
                if (side == 0) {
                    sender.set(near.connect(0, acceptor.address()));
                    sleepUntil(
                            sender.get()::signalOnProgress, () -> sender.get().isConnected(), delays);
                    sender.get().close();
                    return;
                }
                Channel[] in = new Channel[1];
                sleepUntil(acceptor::signalOnProgress, () -> (in[0] = acceptor.accept()) != null, delays);
                in[0].keepReachable(space);
                assertThatThrownBy(() -> {
                            in[0].post(Memory.addressOf(space), 8);
                            sleepUntil(in[0]::signalOnProgress, () -> in[0].poll() != Channel.PENDING, delays);
                        })
                        .isInstanceOf(PeerLostException.class)
                        .hasMessageContaining("closed the link");
                in[0].close();
            });
        }
    }

    private static int sizeOf(long number) {
        return new int[] {8, 100_000, 0, 20_000, 8, 600_000, 1000}[(int) (number % 7)];
    }

    private static void sleepUntil(Consumer<Wakeup> source, BooleanSupplier done, SeededDelays delays) {
        Wakeup wakeup = new Wakeup();
        while (true) {
            delays.pause();
            source.accept(wakeup);
            if (done.getAsBoolean()) {
                return;
            }
            sleep(wakeup);
        }
    }

    private static void sleep(Wakeup wakeup) {
        assertThat(wakeup.awaitNanos(LONGEST_SLEEP_NS)).as("woken").isTrue();
    }
}
