package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Address;
import io.braid.Transport;
import io.braid.UsageException;
import io.braid.internal.util.Memory;
import io.braid.testing.Ranks;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** What a training program uses around the operations themselves. */
class TrainerApiTest {
    @Test
    void shouldKeepWorkingWhileAFuturesCallbackBlocks() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            int[] number = {0};
            Semaphore entered = new Semaphore(0);
            Semaphore release = new Semaphore(0);
            CompletableFuture<Long> blocked = world.receiveAsync(Tensor.of(number), world.rank())
                    .toCompletableFuture()
                    .thenApply(done -> {
                        entered.release();
                        release.acquireUninterruptibly();
                        return world.allGather(number[0])[1];
                    });
            world.send(Tensor.of(new int[] {7}), world.rank());
            entered.acquire();

            world.barrierAsync().toCompletableFuture().join();

            assertThat(blocked).isNotDone();
            release.release();
            assertThat(blocked.join()).isEqualTo(7);
        });
    }

    @Test
    void shouldFailFuturesThatWereMadeBeforeOrAfterTheFailure() throws Exception {
        Ranks.run(1, Ranks.on("epoll"), world -> {
            CompletableFuture<byte[]> before = world.receiveBytesAsync(0);
            Operation after = world.receiveAsync(Tensor.of(new int[1]), 0);

            world.close();

            assertThatThrownBy(before::join).hasMessageContaining("receive(bytes) from rank 0 failed");
            assertThatThrownBy(after.toCompletableFuture()::join).hasCauseExactlyInstanceOf(UsageException.class);
            assertThat(world.isUsable()).isFalse();
        });
    }

    @Test
    void shouldWriteNothingWhenOneRankExpectsOtherCountsThanItIsSent() throws Exception {
        Ranks.run(3, Ranks.on("epoll"), world -> {
            int[] output = new int[3];
            long[] ones = {1, 1, 1};
            long[] expected = world.rank() == 2 ? new long[] {2, 0, 1} : ones;

            assertThatThrownBy(() -> world.allToAll(Tensor.of(new int[] {1, 2, 3}), ones, Tensor.of(output), expected))
                    .isInstanceOf(RankMismatchException.class)
                    .hasMessageContaining("the receiveCounts of rank 2");

            assertThat(output).containsOnly(0);
            assertThat(world.isUsable()).isFalse();
        });
    }

    @Test
    void shouldNotMatchBytesWithATensorThatLooksLikeTheirLength() throws Exception {
        Ranks.run(
                2,
                Ranks.on("epoll"),
                world -> assertThatThrownBy(
                                world.rank() == 0 ? () -> world.allGatherBytes(new byte[1]) : () -> world.allGather(1))
                        .isInstanceOf(RankMismatchException.class)
                        .hasMessageContaining("rank 0 called allGatherBytes()"));
    }

    @Test
    @SuppressWarnings("NullAway")
    void shouldRefuseNullsAndStayUsable() throws Exception {
        Tensor one = Tensor.of(new int[1]);
        Ranks.run(1, Ranks.on("epoll"), world -> {
            List<ThrowingCallable> calls = List.of(
                    () -> world.allReduce((float[]) null, ReduceOp.SUM),
                    () -> world.allReduce(one, null),
                    () -> world.allReduceAsync(one, null, ReduceOp.SUM),
                    () -> world.reduce(one, null, ReduceOp.SUM, 0),
                    () -> world.gather(one, null, 0),
                    () -> world.scatter(null, one, 0),
                    () -> world.allGather(one, one, null),
                    () -> world.allGatherBytes(null),
                    () -> world.broadcastBytes(null, 0),
                    () -> world.barrierAsync().await(null),
                    () -> Tensor.of((FloatBuffer) null),
                    () -> Tensor.of(new short[1], null),
                    () -> Tensor.concat(Arrays.asList(one, null)),
                    () -> Communicator.fromSettings(null),
                    () -> Transport.open(null),
                    () -> Ranks.on("jdk").with("BRAID_STREAMS", null),
                    () -> Address.fromText(null));
            for (ThrowingCallable call : calls) {
                assertThatThrownBy(call)
                        .isExactlyInstanceOf(UsageException.class)
                        .hasMessageContaining(" is null");
            }
            assertThat(world.isUsable()).isTrue();
        });
    }

    @Test
    void shouldViewATypedBufferFromItsPositionToItsLimit() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            float[] array = {1, 2, 3, 4, 5};
            FloatBuffer middle = FloatBuffer.wrap(array).slice(1, 4).position(1).limit(3);

            world.allReduce(Tensor.of(middle), ReduceOp.SUM);

            assertThat(array).containsExactly(1, 2, 6, 8, 5);
            assertThatThrownBy(() -> Tensor.of(middle.asReadOnlyBuffer())).hasMessageContaining("pass the array");
            assertThatThrownBy(() -> Tensor.of(ByteBuffer.allocateDirect(8).asFloatBuffer()))
                    .hasMessageContaining("the buffer's order is BIG_ENDIAN");
        });
    }

    /** The memory is only reserved: all but its last page stays untouched. */
    @Test
    void shouldReachNativeMemoryBeyondTwoGibibytes() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            long count = (1L << 31) + 8;
            long address = Memory.allocate(count);
            try {
                Memory.putByte(address + count - 1, (byte) (100 + 100 * world.rank()));
                Tensor all = Tensor.ofAddress(address, count, DataType.UINT8);

                world.allReduce(all.slice(count - 1, 1), ReduceOp.MAX);

                assertThat(Memory.getByte(address + count - 1)).isEqualTo((byte) 200);
                assertThatThrownBy(() -> Tensor.ofAddress(0, 1, DataType.INT8)).isInstanceOf(UsageException.class);
                assertThatThrownBy(() -> Tensor.ofAddress(address, Long.MAX_VALUE / 2, DataType.INT64))
                        .isInstanceOf(UsageException.class);
            } finally {
                Memory.free(address);
            }
        });
    }

    @Test
    void shouldCountOperationsAndBytes() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            Metrics before = world.metrics();
            world.allReduce(new float[100_000], ReduceOp.SUM);
            world.allReduceAsync(Tensor.of(new float[1]), ReduceOp.SUM).await();
            world.allGatherBytes(new byte[1]);

            Metrics after = world.metrics();

            assertThat(before.operations()).isEmpty();
            assertThat(after.operations()).containsOnlyKeys("allReduce", "allGatherBytes");
            assertThat(after.operations()).hasEntrySatisfying("allReduce", timing -> {
                assertThat(timing.count()).isEqualTo(2);
                assertThat(timing.longest()).isPositive().isLessThan(timing.total());
            });
            assertThat(after.counters().get("bytes_sent")).isBetween(400_000L, 410_000L);
        });
    }

    @Test
    void shouldKeepTheLocalRankOfTheProcessInASplit() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            try (Communicator reversed = world.split(0, -world.rank())) {
                assertThat(reversed.localRank()).isEqualTo(world.rank()).isNotEqualTo(reversed.rank());
            }
        });
        Ranks.run(
                1,
                Ranks.on("epoll").with("BRAID_LOCAL_RANK", "5"),
                world -> assertThat(world.localRank()).isEqualTo(5));
    }
}
