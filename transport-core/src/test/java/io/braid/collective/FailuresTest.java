package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.testing.Await;
import io.braid.testing.Descriptors;
import io.braid.testing.Ranks;
import io.braid.testing.Slow;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Mistakes and mishaps among ranks that share a JVM. */
class FailuresTest {
    private static final Tensor SMALL = Tensor.of(new float[10]);

    @OnBothSockets
    void shouldShowBothSidesToEveryRankWhenOneDisagrees(String sockets) throws Exception {
        Map<String, Consumer<Communicator>> others = Map.of(
                "allReduce(FLOAT32[11], SUM)", world -> world.allReduce(new float[11], ReduceOp.SUM),
                "allReduce(FLOAT32[900000], SUM)", world -> world.allReduce(new float[900_000], ReduceOp.SUM),
                "allReduce(INT32[10], SUM)", world -> world.allReduce(Tensor.of(new int[10]), ReduceOp.SUM),
                "allReduce(FLOAT32[10], MAX)", world -> world.allReduce(new float[10], ReduceOp.MAX),
                "broadcast(FLOAT32[10], root 3)", world -> world.broadcast(new float[10], 3),
                "barrier()", Communicator::barrier);
        for (Map.Entry<String, Consumer<Communicator>> other : others.entrySet()) {
            Ranks.run(5, Ranks.on(sockets), world -> {
                float[] data = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
                Consumer<Communicator> call =
                        world.rank() == 3 ? other.getValue() : same -> same.allReduce(data, ReduceOp.SUM);
                assertThatThrownBy(() -> call.accept(world))
                        .isInstanceOf(RankMismatchException.class)
                        .hasMessageContainingAll(
                                "called allReduce(FLOAT32[10], SUM)", "rank 3 called " + other.getKey());
                assertThat(data).containsExactly(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
                assertThatThrownBy(world::barrier).hasMessageContaining("the ranks disagree");
            });
        }
    }

    @Test
    void shouldWriteNoOutputOfALargeAllGatherThatTheRanksDisagreeOn() throws Exception {
        Ranks.run(2, Ranks.on("auto"), world -> {
            float[] input = new float[50_000 + world.rank()];
            input[0] = 1;
            float[] output = new float[2 * input.length];

            assertThatThrownBy(() -> world.allGather(Tensor.of(input), Tensor.of(output)))
                    .isInstanceOf(RankMismatchException.class);

            assertThat(output).containsOnly(0);
        });
    }

    @Test
    void shouldNoticeVaryingCountsThatDifferOnlyInOrder() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            long[] counts = world.rank() == 0 ? new long[] {1, 2} : new long[] {2, 1};
            assertThatThrownBy(() -> world.allGather(Tensor.of(new int[1]), Tensor.of(new int[3]), counts))
                    .isInstanceOf(RankMismatchException.class)
                    .hasMessageContainingAll("the ranks disagree", "counts with checksum");
        });
    }

    @Test
    void shouldShowBothSidesOfASendAndItsReceive() throws Exception {
        Ranks.run(
                2,
                Ranks.on("epoll"),
                world -> assertThatThrownBy(() -> {
                            if (world.rank() == 0) {
                                world.send(Tensor.of(new float[100_000]), 1);
                            } else {
                                world.receive(SMALL, 0);
                            }
                        })
                        .isInstanceOf(RankMismatchException.class)
                        .hasMessageContaining("rank 0 sent FLOAT32[100000], and rank 1 receives FLOAT32[10]"));
    }

    @Test
    void shouldRefuseBadArgumentsAndStayUsable() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            Tensor readOnly = Tensor.of(
                    ByteBuffer.allocate(40).asReadOnlyBuffer().order(ByteOrder.nativeOrder()), DataType.FLOAT32);
            refused("order(ByteOrder.nativeOrder())", () -> Tensor.of(ByteBuffer.allocateDirect(8), DataType.INT32));
            refused("7 bytes", () -> Tensor.of(GuardedTensor.buffer(true, 7), DataType.INT32));
            refused("short[] cannot hold INT32", () -> Tensor.of(new short[2], DataType.INT32));
            refused("3 elements from index 8 of FLOAT32[10]", () -> SMALL.slice(8, 3));
            refused("from index -1", () -> SMALL.slice(-1, 1));
            refused("FLOAT32[10] and INT32[1]", () -> Tensor.concat(List.of(SMALL, Tensor.of(new int[1]))));
            refused("at least one", () -> Tensor.concat(List.of()));
            refused("read-only", () -> world.allReduce(readOnly, ReduceOp.SUM));
            refused("read-only", () -> world.receive(readOnly, 0));
            refused("overlap", () -> world.allReduce(SMALL.slice(0, 6), SMALL.slice(4, 6), ReduceOp.SUM));
            refused("is FLOAT32[10]: pass FLOAT32[20]", () -> world.allGather(readOnly, SMALL));
            refused("2 equal blocks", () -> world.allToAll(SMALL.slice(0, 3), SMALL.slice(3, 3)));
            refused("3 counts for 2 ranks", () -> world.allGather(readOnly, SMALL, new long[3]));
            refused("cannot fit", () -> world.allGather(readOnly, SMALL, new long[] {-1, Long.MAX_VALUE}));
            refused("or pass counts", () -> world.reduceScatter(SMALL.slice(0, 3), SMALL.slice(3, 1), ReduceOp.SUM));
            refused("add up to 9", () -> world.reduceScatter(readOnly, SMALL, new long[] {4, 5}, ReduceOp.SUM));
            refused("pass FLOAT32[5]", () -> world.reduceScatter(readOnly, SMALL, new long[] {5, 5}, ReduceOp.SUM));
            refused("root of broadcast is 2", () -> world.broadcast(SMALL, 2));
            refused("destination of send is -1", () -> world.send(SMALL, -1));
            refused("this one works", world::shrink);
            float[] output = {7, 7, 7, 7, 7, 7, 7, 7, 7, 7};
            world.allReduce(readOnly, Tensor.of(output), ReduceOp.SUM);
            assertThat(output).containsOnly(0);
        });
    }

    @OnBothSockets
    void shouldNameARankThatLeavesEarlyAndLetTheRestGoOn(String sockets) throws Exception {
        for (int leaver : new int[] {0, 4}) {
            Ranks.run(7, Ranks.on(sockets), world -> {
                if (world.rank() == leaver) {
                    return;
                }
                assertThatThrownBy(() -> world.allReduce(new float[500_000], ReduceOp.SUM))
                        .isInstanceOfSatisfying(
                                RankLostException.class,
                                lost -> assertThat(lost.rank()).isEqualTo(leaver));
                try (Communicator rest = world.shrink()) {
                    assertThat(rest.allGather(world.rank()))
                            .hasSize(6)
                            .isSorted()
                            .doesNotContain(leaver);
                }
            });
        }
    }

    @Test
    void shouldFailAReceiveFromARankThatLeftWithoutSending() throws Exception {
        Ranks.run(3, Ranks.on("epoll"), world -> {
            float[] value = {world.rank()};
            if (world.rank() == 1) {
                world.send(Tensor.of(value), 0);
            } else if (world.rank() == 0) {
                Thread.sleep(300);
                world.receive(Tensor.of(value), 1);
                assertThat(value).containsExactly(1);
                assertThatThrownBy(() -> world.receive(Tensor.of(value), 2))
                        .isInstanceOfSatisfying(
                                RankLostException.class,
                                lost -> assertThat(lost.rank()).isEqualTo(2));
            }
        });
    }

    @Test
    void shouldWaitForARankThatIsMerelyLate() throws Exception {
        Ranks.run(2, Ranks.on("epoll").with("BRAID_PEER_TIMEOUT", "2s"), world -> {
            float[] value = {world.rank()};
            if (world.rank() == 1) {
                Thread.sleep(3500);
                world.send(Tensor.of(value), 0);
            } else {
                world.receive(Tensor.of(value), 1);
            }
            world.allReduce(value, ReduceOp.SUM);
            assertThat(value).containsExactly(2);
        });
    }

    @Test
    void shouldLeaveAnOperationRunningWhenItsWaitEnds() throws Exception {
        CountDownLatch gaveUp = new CountDownLatch(1);
        Ranks.run(2, Ranks.on("epoll"), world -> {
            float[] value = {1};
            if (world.rank() == 1) {
                gaveUp.await();
            }
            Operation sum = world.allReduceAsync(Tensor.of(value), ReduceOp.SUM);
            if (world.rank() == 0) {
                assertThatThrownBy(() -> sum.await(Duration.ofMillis(500)))
                        .isInstanceOf(StillRunningException.class)
                        .hasMessageContaining("rank 0 waited 500 ms for rank 1 in allReduce(FLOAT32[1], SUM)");
                Thread.currentThread().interrupt();
                assertThatThrownBy(sum::await).hasCauseInstanceOf(InterruptedException.class);
                assertThat(Thread.interrupted()).isTrue();
                gaveUp.countDown();
            }
            sum.await();
            assertThat(value).containsExactly(2);
        });
    }

    @Test
    void shouldEndTheGroupWhenABlockingCallTimesOut() throws Exception {
        CountDownLatch timedOut = new CountDownLatch(1);
        Ranks.run(2, Ranks.on("epoll").with("BRAID_OPERATION_TIMEOUT", "300ms"), world -> {
            if (world.rank() == 1) {
                timedOut.await();
            }
            assertThatThrownBy(() -> world.allReduce(new float[1_000_000], ReduceOp.SUM))
                    .isExactlyInstanceOf(WaitTimeoutException.class)
                    .hasMessageContainingAll("waited 300 ms for rank", "BRAID_OPERATION_TIMEOUT");
            timedOut.countDown();
        });
    }

    @OnBothSockets
    @Slow
    void shouldFreeEverythingWhenTasksAreKilledAndFormAgain(String sockets) throws Exception {
        killOneTask(sockets, true);
        long threads = braidThreads();
        long descriptors = Descriptors.count();
        for (int attempt = 0; attempt < 4; attempt++) {
            killOneTask(sockets, attempt % 2 == 0);
        }
        Await.until("the threads have ended", () -> braidThreads() <= threads);
        Await.until("the descriptors are closed", () -> Descriptors.count() <= descriptors);
    }

    /** As Spark does it: by an interrupt, or by a close from another thread. */
    private static void killOneTask(String sockets, boolean byInterrupt) throws Exception {
        CyclicBarrier running = new CyclicBarrier(3);
        Ranks.run(3, Ranks.on(sockets), world -> {
            Tensor data = Tensor.of(GuardedTensor.buffer(true, 4 << 20), DataType.FLOAT32);
            world.allReduceAsync(data, ReduceOp.SUM).await();
            running.await();
            if (world.rank() == 1) {
                Runnable kill = byInterrupt ? Thread.currentThread()::interrupt : world::close;
                CompletableFuture.delayedExecutor(30, TimeUnit.MILLISECONDS).execute(kill);
            }
            assertThatThrownBy(() -> {
                        while (true) {
                            world.allReduce(data, ReduceOp.SUM);
                        }
                    })
                    .isInstanceOf(world.rank() == 1 ? BraidException.class : RankLostException.class)
                    .hasMessageContaining(
                            world.rank() != 1 ? "failed: rank 1 " : byInterrupt ? "interrupted" : "is closed");
        });
    }

    private static long braidThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("braid"))
                .count();
    }

    private static void refused(String words, ThrowingCallable call) {
        assertThatThrownBy(call).isExactlyInstanceOf(UsageException.class).hasMessageContaining(words);
    }
}
