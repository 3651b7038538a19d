package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.Settings;
import io.braid.internal.collective.reduce.Float16;
import io.braid.testing.Ranks;
import io.braid.testing.Slow;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the operations compute. {@code -Dcollectives.seed=N} draws other cases. */
class ResultsTest {
    private static final long SEED = Long.getLong("collectives.seed", 1);

    @OnBothSockets
    @Slow
    void shouldMatchTheReferenceForRandomRankCountsLengthsAndTypes(String sockets) throws Exception {
        Random random = new Random(SEED * 31 + sockets.length());
        for (int size : new int[] {1, 2, 3, 4, 5 + random.nextInt(3), 8 + random.nextInt(6)}) {
            // Small segments, so that modest tensors go through many batches and reuse every slot.
            Settings settings = Ranks.on(sockets)
                    .with("BRAID_SEGMENT_BYTES", String.valueOf(4096 + random.nextInt(60_000)))
                    .with("BRAID_SEGMENTS", String.valueOf(1 + random.nextInt(4)));
            trials(size, settings, random.nextLong(), size <= 4 ? 8 : 3, 400_000);
        }
    }

    @OnBothSockets
    void shouldMatchTheReferenceWithDefaultSegments(String sockets) throws Exception {
        trials(2, Ranks.on(sockets), SEED, 1, 6_000_000);
        trials(3, Ranks.on(sockets).with("BRAID_SEGMENTS", "8"), SEED + 100, 1, 4_000_000);
    }

    @Test
    void shouldWorkWhenEverySendWaitsForItsReceive() throws Exception {
        trials(3, Ranks.on("epoll").with("BRAID_INLINE_BYTES", "0"), SEED, 4, 200_000);
    }

    @Test
    @Slow
    void shouldRunSixtyFourRanks() throws Exception {
        Ranks.run(64, Ranks.on("epoll"), world -> {
            for (RandomOperation.Kind kind : RandomOperation.Kind.values()) {
                // A large allToAll would link all 2,016 pairs inside this one process.
                if (kind != RandomOperation.Kind.ALL_TO_ALL && kind != RandomOperation.Kind.ALL_TO_ALL_VARYING) {
                    new RandomOperation(world, kind, SEED + kind.name().hashCode(), 40_000).run();
                }
            }
            float[] large = new float[150_000];
            Arrays.fill(large, world.rank());
            world.allReduce(large, ReduceOp.SUM);
            assertThat(IntStream.range(0, large.length).filter(i -> large[i] != 2016))
                    .isEmpty();
        });
    }

    @Test
    void shouldGiveEveryRankTheSameBitsInEveryRun() throws Exception {
        Set<List<Integer>> ofRuns = ConcurrentHashMap.newKeySet();
        for (String sockets : List.of("epoll", "jdk")) {
            Set<List<Integer>> ofRanks = ConcurrentHashMap.newKeySet();
            Ranks.run(5, Ranks.on(sockets), world -> {
                Random random = new Random(world.rank());
                List<Integer> exact = new ArrayList<>();
                List<Integer> withOneNan = new ArrayList<>();
                for (DataType type : DataType.values()) {
                    for (int sizeBytes : new int[] {20_000, 400_000}) {
                        // Random bits: sums that round, infinities, and NaNs of every kind.
                        byte[] bits = new byte[sizeBytes];
                        random.nextBytes(bits);
                        ByteBuffer data = GuardedTensor.buffer(true, sizeBytes).put(0, bits);
                        world.allReduce(Tensor.of(data, type), ReduceOp.AVERAGE);
                        exact.add(data.hashCode());
                        withOneNan.add(hashWithOneNan(data, type));
                    }
                }
                ofRanks.add(exact);
                ofRuns.add(withOneNan);
            });
            assertThat(ofRanks).hasSize(1);
        }
        assertThat(ofRuns).hasSize(1);
    }

    /** Which NaN comes out of two depends on how the JIT has compiled the loop by then. */
    private static int hashWithOneNan(ByteBuffer data, DataType type) {
        int hash = 0;
        for (int at = 0; at < data.limit(); at += type.sizeBytes()) {
            int element = switch (type) {
                case FLOAT32 -> Float.hashCode(data.getFloat(at));
                case FLOAT64 -> Double.hashCode(data.getDouble(at));
                case FLOAT16 -> (data.getChar(at) & 0x7fff) > 0x7c00 ? -1 : data.getChar(at);
                case BFLOAT16 -> Float.hashCode(Float.intBitsToFloat(data.getChar(at) << 16));
                case INT32 -> data.getInt(at);
                case INT64 -> Long.hashCode(data.getLong(at));
                case INT8, UINT8 -> data.get(at);
            };
            hash = 31 * hash + element;
        }
        return hash;
    }

    /** The longest tensors take several pieces, and a piece ends within a rank's block. */
    @ParameterizedTest
    @EnumSource(names = {"INT8", "UINT8", "INT32", "INT64"})
    void shouldAverageIntegersWhoseSumWouldWrap(DataType type) throws Exception {
        Ranks.run(3, Ranks.on("epoll"), world -> {
            for (int count : new int[] {3, 3000, 270_000}) {
                ByteBuffer expected = trueAverage(type, count, world.size());
                ByteBuffer all = integers(type, count, world.rank());
                ByteBuffer atRoot = integers(type, count, world.rank());
                ByteBuffer scattered = integers(type, count, world.rank());
                Tensor blocks = Tensor.of(scattered, type);
                int blockBytes = expected.limit() / 3;

                world.allReduce(Tensor.of(all, type), ReduceOp.AVERAGE);
                world.reduce(Tensor.of(atRoot, type), Tensor.of(atRoot, type), ReduceOp.AVERAGE, 1);
                world.reduceScatter(blocks, blocks.slice((long) world.rank() * count / 3, count / 3), ReduceOp.AVERAGE);

                assertThat(all).isEqualTo(expected);
                assertThat(atRoot).isEqualTo(world.rank() == 1 ? expected : integers(type, count, world.rank()));
                assertThat(scattered.slice(world.rank() * blockBytes, blockBytes))
                        .isEqualTo(expected.slice(world.rank() * blockBytes, blockBytes));
            }
        });
    }

    /** Random numbers, after the least and the greatest that a signed type has. */
    private static ByteBuffer integers(DataType type, int count, int rank) {
        int width = type.sizeBytes();
        byte[] bits = new byte[count * width];
        new Random(SEED + rank).nextBytes(bits);
        Arrays.fill(bits, 0, width, (byte) 0);
        Arrays.fill(bits, width, 2 * width, (byte) -1);
        bits[width - 1] = Byte.MIN_VALUE;
        bits[2 * width - 1] = Byte.MAX_VALUE;
        return GuardedTensor.buffer(true, bits.length).put(0, bits);
    }

    private static ByteBuffer trueAverage(DataType type, int count, int size) {
        List<ByteBuffer> inputs = IntStream.range(0, size)
                .mapToObj(rank -> integers(type, count, rank))
                .toList();
        ByteBuffer result = GuardedTensor.buffer(true, count * type.sizeBytes());
        for (int at = 0; at < result.limit(); at += type.sizeBytes()) {
            BigInteger sum = BigInteger.ZERO;
            for (ByteBuffer input : inputs) {
                sum = sum.add(BigInteger.valueOf(
                        switch (type) {
                            case INT8 -> input.get(at);
                            case UINT8 -> Byte.toUnsignedInt(input.get(at));
                            case INT32 -> input.getInt(at);
                            default -> input.getLong(at);
                        }));
            }
            long average = sum.divide(BigInteger.valueOf(size)).longValueExact();
            for (int i = 0; i < type.sizeBytes(); i++) {
                result.put(at + i, (byte) (average >> (8 * i)));
            }
        }
        return result;
    }

    @Test
    void shouldAverageHalvesWhoseSumWouldOverflow() throws Exception {
        Ranks.run(3, Ranks.on("epoll"), world -> {
            for (int count : new int[] {1, 50_000}) {
                short[] halves = new short[count];
                Arrays.fill(halves, Float16.toFloat16(61_440));
                world.allReduce(Tensor.of(halves, DataType.FLOAT16), ReduceOp.AVERAGE);
                assertThat(halves).containsOnly(Float16.toFloat16(61_440));
            }
        });
    }

    @OnBothSockets
    void shouldFinishOperationsInTheBackgroundWhileNobodyPolls(String sockets) throws Exception {
        CountDownLatch otherFinished = new CountDownLatch(1);
        Ranks.run(2, Ranks.on(sockets), world -> {
            List<int[]> layers = new ArrayList<>();
            List<Operation> pending = new ArrayList<>();
            for (int layer = 0; layer < 20; layer++) {
                int[] gradients = new int[1 << layer];
                Arrays.fill(gradients, layer + world.rank());
                layers.add(gradients);
                pending.add(world.allReduceAsync(Tensor.of(gradients), ReduceOp.SUM));
            }
            if (world.rank() == 0) {
                otherFinished.await();
            } else {
                pending.get(19).await();
                otherFinished.countDown();
            }
            world.barrier();
            for (int layer = 0; layer < 20; layer++) {
                assertThat(pending.get(layer).poll()).isTrue();
                assertThat(Arrays.stream(layers.get(layer)).distinct()).containsExactly(2 * layer + 1);
            }
        });
    }

    @Test
    void shouldHoldEveryRankAtTheBarrierUntilTheLastComes() throws Exception {
        CountDownLatch waiting = new CountDownLatch(4);
        Ranks.run(5, Ranks.on("epoll"), world -> {
            if (world.rank() == 3) {
                waiting.await();
                world.barrier();
                return;
            }
            Operation barrier = world.barrierAsync();
            Thread.sleep(200);
            assertThat(barrier.poll()).isFalse();
            waiting.countDown();
            barrier.await();
        });
    }

    @Test
    void shouldServeSeveralThreadsOfOneRankAtOnce() throws Exception {
        Ranks.run(
                2,
                Ranks.on("epoll"),
                world -> Ranks.each(3, thread -> {
                    for (int round = 0; round < 200; round++) {
                        long[] number = {round};
                        switch (thread) {
                            case 0 -> world.send(Tensor.of(number), 1 - world.rank());
                            case 1 -> world.receive(Tensor.of(number), 1 - world.rank());
                            default -> world.allReduce(Tensor.of(number), ReduceOp.MAX);
                        }
                        assertThat(number).containsExactly(round);
                    }
                }));
    }

    @OnBothSockets
    void shouldSplitIntoGroupsThatOutliveTheirParent(String sockets) throws Exception {
        Ranks.run(7, Ranks.on(sockets), world -> {
            try (Communicator half = world.split(world.rank() % 2, -world.rank());
                    Communicator alone = half.split(half.rank(), 0)) {
                world.close();
                assertThat(half.allGather(world.rank()))
                        .containsExactly(world.rank() % 2 == 0 ? new long[] {6, 4, 2, 0} : new long[] {5, 3, 1});
                new RandomOperation(half, RandomOperation.Kind.ALL_REDUCE, SEED, 500_000).run();
                assertThat(alone.allGather(world.rank())).containsExactly(world.rank());
            }
        });
    }

    private static void trials(int size, Settings settings, long seed, int rounds, int maxBytes) throws Exception {
        Ranks.run(size, settings, world -> {
            RandomOperation.Kind[] kinds = RandomOperation.Kind.values();
            for (int i = 0; i < rounds * kinds.length; i++) {
                new RandomOperation(world, kinds[i % kinds.length], seed + i, maxBytes).run();
            }
        });
    }
}
