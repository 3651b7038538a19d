package io.braid.internal.collective.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.RankLostException;
import io.braid.collective.ReduceOp;
import io.braid.internal.Engines;
import io.braid.internal.collective.Caller;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Acceptor;
import io.braid.testing.Ranks;
import io.braid.testing.SeededDelays;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Groups on real sockets with seeded delays. No timeout of theirs can run out, so a lost wake-up hangs the test. */
@Timeout(60)
class GroupWakeupsTest {
    private static final Duration FOREVER = Duration.ofDays(1);

    private final List<DelayingEngine> engines = new ArrayList<>();
    private final List<Group> opened = new CopyOnWriteArrayList<>();

    @AfterEach
    void close() {
        opened.forEach(Group::close);
    }

    @Test
    void shouldRunCollectivesBesideSendsFromSeveralThreads() throws Exception {
        Group[] groups = form(3);
        Ranks.each(6, thread -> {
            Group group = groups[thread / 2];
            SeededDelays delays = new SeededDelays(100 + thread);
            for (int round = 0; round < 40; round++) {
                int[] data = new int[round % 4 == 0 ? 30_000 : 3];
                Arrays.fill(data, round + group.rank());
                if (thread % 2 == 0) {
                    runEitherWay(group, group.planner().allReduce(view(data), view(data), ReduceOp.SUM), delays);
                    assertThat(Arrays.stream(data).distinct()).containsExactly(3 * round + 3);
                } else {
                    int source = (group.rank() + 2) % 3;
                    int[] received = new int[data.length];
                    QueuedOperation send = group.planner().send(view(data), (group.rank() + 1) % 3);
                    group.driver().start(send);
                    runEitherWay(group, group.planner().receive(view(received), source), delays);
                    group.driver().await(send, FOREVER);
                    assertThat(Arrays.stream(received).distinct()).containsExactly(round + source);
                }
            }
        });
    }

    @Test
    void shouldWakeARankThatSleepsWhenItsLinkArrivesLate() throws Exception {
        Group[] groups = form(2);
        engines.get(0).stallNewLinks = true;
        int[] received = {0};
        Caller receiver =
                Caller.asleepIn(() -> groups[0].run(groups[0].planner().receive(view(received), 1)));
        engines.get(0).linkStalled.await();
        Thread.sleep(50);

        groups[1].run(groups[1].planner().send(view(new int[] {42}), 0));

        receiver.join();
        assertThat(received).containsExactly(42);
    }

    /** Of seven ranks, 1 and 4 are neither neighbours nor partners, so only a forwarded event can tell rank 1. */
    @Test
    void shouldWakeARankThatSleepsWhenADistantRankLeaves() throws Exception {
        Group[] groups = form(7);
        Caller waiting = Caller.asleepIn(() -> barrier(groups[1]));
        Thread.sleep(50);

        groups[4].close();

        assertThatThrownBy(waiting::join).isInstanceOf(RankLostException.class).hasMessageContaining("rank 4 closed");
    }

    @Test
    void shouldWakeEveryWaiterWhenAnotherRankFails() throws Exception {
        Group[] groups = form(4);
        List<Caller> waiting = new ArrayList<>();
        QueuedOperation background = groups[0].planner().barrier();
        groups[0].driver().start(background);
        waiting.add(Caller.asleepIn(() -> groups[0].driver().await(background, FOREVER)));
        waiting.add(Caller.asleepIn(() -> barrier(groups[0])));
        waiting.add(Caller.asleepIn(() -> barrier(groups[1])));

        interruptInBarrier(groups[2]);

        for (Caller caller : waiting) {
            assertThatThrownBy(caller::join).hasMessageContaining("rank 2 was interrupted");
        }
    }

    @Test
    void shouldShrinkWhicheverSurvivorComesLast() throws Exception {
        for (int late = 0; late < 3; late++) {
            Group[] groups = form(4);
            interruptInBarrier(groups[3]);
            List<Caller> survivors = new ArrayList<>();
            for (int turn = 1; turn <= 3; turn++) {
                Group group = groups[(late + turn) % 3];
                assertThatThrownBy(() -> barrier(group)).isInstanceOf(RankLostException.class);
                Runnable shrink = () -> assertThat(shrinkAndSumRanks(group)).isEqualTo(3);
                survivors.add(turn < 3 ? Caller.asleepIn(shrink) : Caller.start(shrink));
            }
            for (Caller survivor : survivors) {
                survivor.join();
            }
            close();
        }
    }

    @Test
    void shouldShrinkPastACoordinatorThatLeavesWhileTheOthersSleep() throws Exception {
        Group[] groups = form(4);
        interruptInBarrier(groups[3]);
        List<Caller> survivors = new ArrayList<>();
        for (Group group : List.of(groups[1], groups[2])) {
            assertThatThrownBy(() -> barrier(group)).isInstanceOf(RankLostException.class);
            survivors.add(
                    Caller.asleepIn(() -> assertThat(shrinkAndSumRanks(group)).isEqualTo(3)));
        }

        groups[0].close();

        for (Caller survivor : survivors) {
            survivor.join();
        }
    }

    @Test
    void shouldEndAShrinkWhenItsCommunicatorIsClosed() throws Exception {
        Group[] groups = form(3);
        interruptInBarrier(groups[2]);
        assertThatThrownBy(() -> barrier(groups[0])).isInstanceOf(RankLostException.class);
        Caller shrinking = Caller.asleepIn(groups[0]::shrink);

        groups[0].close();

        assertThatThrownBy(shrinking::join).isInstanceOf(UsageException.class).hasMessageContaining("is closed");
    }

    @Test
    void shouldAnnounceAFailureToAcceptAndAcceptAgainLater() throws Exception {
        Group[] groups = form(2);
        DelayingEngine failing = engines.get(0);
        failing.failAccepts = true;

        // The send opens the link that rank 0 cannot accept, and may complete as soon as it is copied.
        assertThatThrownBy(() -> {
                    groups[1].run(groups[1].planner().send(view(new int[1]), 0));
                    barrier(groups[1]);
                })
                .hasMessageContaining("rank 0 cannot go on: accept 1 found no descriptor");
        long startNs = System.nanoTime();
        int attempts = failing.failedAccepts.get();
        Thread.sleep(300);
        assertThat(failing.failedAccepts.get() - attempts)
                .as("attempts, which must not come in a busy loop")
                .isLessThanOrEqualTo(1 + (int) ((System.nanoTime() - startNs) / 100_000_000));

        failing.failAccepts = false;
        Ranks.each(2, rank -> assertThat(shrinkAndSumRanks(groups[rank])).isEqualTo(1));
    }

    private Group[] form(int size) throws InterruptedException {
        Config config =
                Config.of(Ranks.on("epoll").with("BRAID_LOCAL_SIZE", "" + size).toMap());
        int first = engines.size();
        List<Acceptor> acceptors = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) {
            engines.add(new DelayingEngine(Engines.open(config), new SeededDelays(first + rank)));
            acceptors.add(engines.get(first + rank).engine.listen(0));
        }
        List<Member> members = acceptors.stream()
                .map(acceptor -> new Member("here", acceptor.address()))
                .toList();
        GroupConfig groupConfig = new GroupConfig(16_384, 2, 0, true, FOREVER, FOREVER, Duration.ZERO, 0, null);
        Group[] groups = new Group[size];
        Ranks.each(size, rank -> {
            groups[rank] = Group.form(
                    engines.get(first + rank).engine,
                    acceptors.get(rank),
                    new Membership(rank, members, List.of(), groupConfig));
            opened.add(groups[rank]);
        });
        return groups;
    }

    /** The sum of the survivors' old ranks. */
    private int shrinkAndSumRanks(Group failed) {
        Group rest = failed.shrink();
        opened.add(rest);
        int[] sum = {failed.rank()};
        rest.run(rest.planner().allReduce(view(sum), view(sum), ReduceOp.SUM));
        return sum[0];
    }

    /** Ends the group, and leaves the rank's links open. */
    private static void interruptInBarrier(Group group) throws InterruptedException {
        Caller caller = Caller.asleepIn(() -> barrier(group));
        caller.interrupt();
        assertThatThrownBy(caller::join).isInstanceOf(BraidException.class);
    }

    private static void runEitherWay(Group group, QueuedOperation operation, SeededDelays delays) {
        delays.pause();
        if (delays.nextInt(2) == 0) {
            group.run(operation);
        } else {
            group.driver().start(operation);
            delays.pause();
            group.driver().await(operation, FOREVER);
        }
    }

    private static void barrier(Group group) {
        group.run(group.planner().barrier());
    }

    private static TensorView view(int[] data) {
        return TensorView.ofArray(data, data.length, DataType.INT32);
    }
}
