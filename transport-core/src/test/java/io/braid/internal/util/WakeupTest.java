package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Ranks;
import io.braid.testing.Repeats;
import io.braid.testing.SeededDelays;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No wait here has a timeout shorter than the test's, so a lost wake-up fails it. */
class WakeupTest {
    private static final Deadline SOON = Deadline.after(Duration.ZERO);

    @Test
    void shouldKeepOneSignalUntilItIsTaken() {
        Wakeup wakeup = new Wakeup();
        wakeup.signal();
        wakeup.signal();
        assertThat(wakeup.await(SOON)).isTrue();
        assertThat(wakeup.await(SOON)).isFalse();
    }

    @Test
    void shouldNotEndAWaitForAnUnparkThatIsNotItsOwn() {
        LockSupport.unpark(Thread.currentThread());
        Deadline deadline = Deadline.after(Duration.ofMillis(20));
        assertThat(new Wakeup().await(deadline)).isFalse();
        assertThat(deadline.passed()).isTrue();
    }

    @Test
    void shouldKeepTheInterruptFlagWhetherItEndsTheWaitOrNot() {
        Thread.currentThread().interrupt();
        assertThat(new Wakeup().await(Deadline.NEVER)).isFalse();

        Deadline deadline = Deadline.after(Duration.ofMillis(20));
        assertThat(new Wakeup().awaitUninterruptibly(deadline)).isFalse();
        assertThat(deadline.passed()).isTrue();
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void shouldSignalEachWaiterOnceAndDropThoseThatAreClosed() {
        WaitList list = new WaitList();
        Wakeup gone = new Wakeup();
        Wakeup waiting = new Wakeup();
        list.add(gone);
        gone.close();
        list.add(waiting);

        list.signalAll();
        assertThat(gone.consume()).isFalse();
        assertThat(waiting.consume()).isTrue();
        list.signalAll();
        assertThat(waiting.consume()).isFalse();
    }

    /** Each thread waits for its turn, and also parks for other reasons, which uses up any unpark. */
    @ParameterizedTest
    @ValueSource(ints = {2, 4})
    void shouldLoseNoSignalWhenThreadsTakeTurns(int threads) throws InterruptedException {
        int turns = Repeats.of(20_000);
        AtomicInteger turn = new AtomicInteger();
        WaitList turnChanged = new WaitList();
        Ranks.each(threads, own -> {
            SeededDelays delays = new SeededDelays(own);
            Wakeup wakeup = new Wakeup();
            for (int mine = own; mine < turns; mine += threads) {
                while (turn.get() != mine) {
                    turnChanged.add(wakeup);
                    delays.pause();
                    assertThat(turn.get() == mine || wakeup.await(Deadline.NEVER))
                            .isTrue();
                }
                delays.pause();
                turn.incrementAndGet();
                turnChanged.signalAll();
            }
        });
        assertThat(turn).hasValue(turns);
    }
}
