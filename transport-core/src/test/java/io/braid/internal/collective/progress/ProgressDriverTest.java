package io.braid.internal.collective.progress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import io.braid.internal.Engines;
import io.braid.internal.collective.Caller;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Wakeup;
import io.braid.testing.Ranks;
import io.braid.testing.SeededDelays;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Who drives and who sleeps. The operations use no link and no timer, so a lost wake-up hangs the test. */
@Timeout(40)
class ProgressDriverTest {
    private static final Duration FOREVER = Duration.ofDays(1);

    private final Engine engine = Engines.open(Config.of(Ranks.on("epoll").toMap()));
    private final SeededDelays delays = new SeededDelays(0);
    private final AtomicInteger driversAtOnce = new AtomicInteger();
    private final AtomicInteger mostDriversAtOnce = new AtomicInteger();
    private final List<Rank> ranks = new ArrayList<>();

    @AfterEach
    void closeAndCheckThatOneThreadDroveAtATime() {
        ranks.forEach(rank -> rank.driver.close());
        engine.close();
        assertThat(mostDriversAtOnce.get()).isEqualTo(1);
    }

    @Test
    void shouldLetABlockingCallerDriveAndNotPollWhileItSleeps() throws Exception {
        Rank rank = new Rank();
        Gate gate = rank.gate(0);
        Caller caller = Caller.asleepIn(gate::run);

        int polls = gate.polls.get();
        Thread.sleep(300);
        assertThat(gate.polls).hasValue(polls);

        gate.open();
        caller.join();
        assertThat(gate.finishedBy).isEqualTo("caller");
    }

    @Test
    void shouldHandOverToTheWorkerWhenTheDrivingCallerLeaves() throws Exception {
        Rank rank = new Rank();
        Gate blocking = rank.gate(0);
        Gate background = rank.gate(1);
        Caller caller = Caller.asleepIn(blocking::run);
        background.start();
        SeededDelays.awaitAsleep(worker());

        blocking.open();
        caller.join();
        background.open();

        background.finished.await();
        assertThat(background.finishedBy).isEqualTo("braid-worker-77");
    }

    @Test
    void shouldWakeASleepingDriverForEachNewOperation() throws Exception {
        Rank rank = new Rank();
        Gate stalled = rank.gate(0);
        Gate started = rank.gate(1);
        Gate blocking = rank.gate(2);
        started.open();
        blocking.open();
        Caller driving = Caller.asleepIn(stalled::run);

        blocking.run();
        Thread.sleep(20);
        started.start();
        started.finished.await();

        assertThat(List.of(started.finishedBy, blocking.finishedBy)).containsOnly("caller");
        stalled.open();
        driving.join();
    }

    @Test
    void shouldKeepAnOperationRunningForTheWaitersThatStay() throws Exception {
        Rank rank = new Rank();
        Gate gate = rank.gate(0);
        gate.start();
        Caller interrupted = Caller.asleepIn(gate::await);
        List<Caller> staying = List.of(Caller.asleepIn(gate::await), Caller.asleepIn(gate::await));

        interrupted.interrupt();
        assertThatThrownBy(interrupted::join).hasCauseInstanceOf(InterruptedException.class);
        assertThatThrownBy(() -> rank.driver.await(gate.operation, Duration.ofMillis(20)))
                .isInstanceOf(WaitTimeoutException.class);
        worker().interrupt();
        SeededDelays.awaitAsleep(worker());
        gate.open();

        for (Caller caller : staying) {
            caller.join();
        }
        assertThat(gate.operation.isComplete()).isTrue();
    }

    /** Each round ends before the next begins, so that no later signal makes up for a lost one. */
    @Test
    void shouldFinishEveryMixOfCallersAndBackgroundOperations() throws Exception {
        Rank rank = new Rank();
        for (int round = 0; round < 400; round++) {
            List<Gate> gates = new ArrayList<>();
            List<Caller> callers = new ArrayList<>();
            for (int count = 1 + delays.nextInt(4); count > 0; count--) {
                Gate gate = rank.gate(delays.nextInt(3));
                gates.add(gate);
                callers.addAll(gate.callInAnyWay());
            }
            for (Gate gate : gates) {
                delays.pause();
                gate.open();
            }
            for (Caller caller : callers) {
                caller.join();
            }
            for (Gate gate : gates) {
                gate.finished.await();
                gate.await();
                assertThat(gate.operation.isComplete()).isTrue();
            }
        }
    }

    @Test
    void shouldEndEveryWaitThatRacesWithACloseOrAFailure() throws Exception {
        for (int round = 0; round < 200; round++) {
            Rank rank = new Rank();
            List<Caller> callers = new ArrayList<>();
            for (int queue = 0; queue < 3; queue++) {
                Gate gate = rank.gate(queue);
                Runnable call = delays.nextInt(2) == 0 ? gate::run : gate::startAndAwait;
                callers.add(round % 5 == 0 ? Caller.asleepIn(call) : Caller.start(call));
                delays.pause();
            }
            boolean closing = round % 2 == 0;
            if (closing) {
                rank.driver.close();
            } else {
                rank.fail(GroupFailure.lost(3, "died", null));
            }
            for (Caller caller : callers) {
                assertThatThrownBy(caller::join)
                        .isInstanceOf(closing ? UsageException.class : RankLostException.class)
                        .hasMessageContaining(closing ? "is closed" : "rank 3 died");
            }
            rank.driver.close();
        }
    }

    @Test
    void shouldGiveCollectivesThatTheFailedRankCompletedALimitedTime() throws Exception {
        Rank rank = new Rank();
        Gate slow = rank.gate(0);
        Gate stalled = rank.gate(0);
        slow.start();
        stalled.start();

        rank.fail(GroupFailure.lost(3, "was interrupted", null).afterCollectives(2));
        SeededDelays.awaitAsleep(worker());
        slow.open();

        slow.await();
        assertThatThrownBy(stalled::await).isInstanceOf(RankLostException.class);
    }

    @Test
    void shouldNeverAdvanceAnOperationAgainWhoseCallRanOutOfMemory() {
        for (int failures = 1; failures <= 4; failures++) {
            Rank rank = new Rank();
            Gate gate = rank.gate(0);
            rank.allocationsToFail.set(failures);

            assertThatThrownBy(gate::run).isInstanceOf(BraidException.class).hasCauseInstanceOf(OutOfMemoryError.class);

            assertThat(rank.allocationsToFail).hasValueLessThanOrEqualTo(0);
            gate.open();
            assertThatThrownBy(rank.gate(0)::run).hasMessageContaining("rank 77 cannot go on");
            assertThat(gate.finishedBy).isEmpty();
        }
    }

    @Test
    void shouldEndTheGroupWhateverErrorAPhaseThrows() {
        Rank rank = new Rank();
        Gate other = rank.gate(1);
        other.open();
        other.run();
        AtomicInteger advances = new AtomicInteger();
        QueuedOperation broken = QueuedOperation.collective("broken", () -> {
            advances.incrementAndGet();
            throw new InternalError("a fault in a mapped file");
        });

        assertThatThrownBy(() -> rank.driver.run(broken, FOREVER, "")).hasCauseInstanceOf(InternalError.class);

        assertThatThrownBy(rank.gate(0)::run).hasMessageContaining("a fault in a mapped file");
        assertThat(advances).hasValue(1);
    }

    @Test
    void shouldRefuseOperationsBeyondTheLimitWhateverThreadsStartThem() throws Exception {
        Rank rank = new Rank();
        Gate first = rank.gate(0);
        rank.delayed = false;
        first.start();
        AtomicInteger started = new AtomicInteger(1);
        Ranks.each(
                4,
                thread -> assertThatThrownBy(() -> {
                            while (true) {
                                rank.driver.start(QueuedOperation.collective("next", OperationPhase.local(() -> {})));
                                started.incrementAndGet();
                            }
                        })
                        .hasMessageContaining("65536 operations are unfinished"));

        assertThat(started).hasValue(OperationQueue.MAX_UNFINISHED);
        first.open();
        first.await();
    }

    private static Thread worker() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("braid-worker-77"))
                .findAny()
                .orElseThrow();
    }

    /** A driver with no other rank. It is delayed wherever it asks about the group's health. */
    private final class Rank implements GroupHealth {
        final Wakeup wakeup = new Wakeup();
        final PeerLinks links = new PeerLinks(new LinkRouter(engine, engine.listen(0), 77), 0);
        final ProgressDriver driver = new ProgressDriver(77, links, new ScratchMemory(64), this, wakeup, false);
        final AtomicInteger allocationsToFail = new AtomicInteger();
        volatile boolean delayed = true;
        private final AtomicReference<@Nullable GroupFailure> failure = new AtomicReference<>();

        Rank() {
            ranks.add(this);
        }

        /** @param queue 0 for a collective, or else the peer of a send */
        Gate gate(int queue) {
            return new Gate(this, queue);
        }

        @Override
        public @Nullable GroupFailure failure() {
            GroupFailure seen = failure.get();
            if (delayed) {
                delays.pause();
            }
            return seen;
        }

        @Override
        public void fail(GroupFailure reason) {
            allocate();
            failure.compareAndSet(null, reason);
            wakeup.signal();
        }

        @Override
        public void reportIfBroken(PeerLink link) {
            throw new AssertionError("no link was opened");
        }

        @Override
        public @Nullable GroupFailure departureBefore(long collectiveIndex) {
            allocate();
            delays.pause();
            return null;
        }

        private void allocate() {
            if (allocationsToFail.getAndDecrement() > 0) {
                throw new OutOfMemoryError("Java heap space");
            }
        }
    }

    /** An operation that completes once the test opens it, which signals as a link would. */
    private final class Gate implements OperationPhase {
        final QueuedOperation operation;
        final AtomicInteger polls = new AtomicInteger();
        final CountDownLatch finished = new CountDownLatch(1);
        volatile String finishedBy = "";
        private final Rank rank;
        private volatile boolean open;

        Gate(Rank rank, int queue) {
            this.rank = rank;
            this.operation = queue == 0
                    ? QueuedOperation.collective("gate", this)
                    : QueuedOperation.transfer(rank.links.addPeer(queue, queue, new byte[0]), true, "gate", this);
        }

        @Override
        public Progress advance() {
            mostDriversAtOnce.accumulateAndGet(driversAtOnce.incrementAndGet(), Math::max);
            polls.incrementAndGet();
            boolean done = open;
            delays.pause();
            driversAtOnce.decrementAndGet();
            if (done) {
                finishedBy = Thread.currentThread().getName();
                finished.countDown();
            }
            return done ? Progress.DONE : Progress.IDLE;
        }

        void open() {
            open = true;
            rank.wakeup.signal();
        }

        void run() {
            rank.driver.run(operation, FOREVER, "the timeout");
        }

        void start() {
            rank.driver.start(operation);
        }

        void await() {
            rank.driver.await(operation, FOREVER);
        }

        void startAndAwait() {
            start();
            delays.pause();
            await();
        }

        /** Blocking, or in the background with none, one or two threads that wait. */
        List<Caller> callInAnyWay() {
            return switch (delays.nextInt(4)) {
                case 0 -> List.of(Caller.start(this::run));
                case 1 -> List.of(Caller.start(this::start));
                case 2 -> List.of(Caller.start(this::startAndAwait));
                default -> {
                    start();
                    yield List.of(Caller.start(this::await), Caller.start(this::await));
                }
            };
        }
    }
}
