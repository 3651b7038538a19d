package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.testing.Await;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Ranks;
import java.io.File;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Which of the caller's memory an operation may write, and for how long it holds on to it. */
class BorrowedMemoryTest {
    @Test
    void shouldRefuseOnEveryRankToWriteTiedWeights() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            float[] weights = {1, 2, 3, 4};
            Tensor once = Tensor.of(weights);
            Tensor tied = Tensor.concat(List.of(once, once));
            Tensor direct = Tensor.of(GuardedTensor.buffer(true, 32), DataType.FLOAT32);
            Tensor shifted = Tensor.concat(List.of(direct.slice(3, 4), direct.slice(0, 4)));
            Tensor plain = Tensor.of(new float[8]);

            for (Tensor output : List.of(tied, shifted)) {
                refused(() -> world.allReduce(output, ReduceOp.SUM));
                refused(() -> world.allReduceAsync(plain, output, ReduceOp.SUM));
                refused(() -> world.reduce(output, output, ReduceOp.SUM, 0));
                refused(() -> world.broadcast(output, 0));
                refused(() -> world.allGather(plain.slice(0, 4), output));
                refused(() -> world.allGather(plain.slice(0, 4), output, new long[] {4, 4}));
                refused(() -> world.reduceScatter(output, output.slice(4L * world.rank(), 4), ReduceOp.SUM));
                refused(() -> world.allToAll(plain, output));
                refused(() -> world.receive(output, 0));
            }

            world.barrier();
            assertThat(weights).containsExactly(1, 2, 3, 4);
        });
    }

    @Test
    void shouldReadTiedWeightsIntoASeparateOutput() throws Exception {
        Ranks.run(3, Ranks.on("epoll"), world -> {
            for (int count : new int[] {100, 300_000}) {
                float[] weights = new float[count];
                Arrays.fill(weights, world.rank() + 1f);
                float[] sums = new float[2 * count];

                world.allReduce(
                        Tensor.concat(List.of(Tensor.of(weights), Tensor.of(weights))), Tensor.of(sums), ReduceOp.SUM);

                float[] expected = new float[sums.length];
                Arrays.fill(expected, 6);
                assertThat(Arrays.mismatch(sums, expected)).isEqualTo(-1);
            }
        });
    }

    @Test
    void shouldLetGoOfTheTensorsOfFinishedOperations() throws Exception {
        Ranks.run(2, Ranks.on("epoll"), world -> {
            List<WeakReference<float[]>> arrays = new ArrayList<>();
            int other = 1 - world.rank();
            List<Operation> operations = new ArrayList<>();
            for (int count : new int[] {10, 100_000}) {
                operations.add(world.allReduceAsync(watched(count, arrays), ReduceOp.SUM));
                operations.add(world.sendAsync(watched(count, arrays), other));
                operations.add(world.receiveAsync(watched(count, arrays), other));
            }
            operations.forEach(Operation::await);
            world.barrier();
            operations.add(world.receiveAsync(watched(10, arrays), world.rank()));
            world.close();

            Await.until("the arrays are collected", () -> {
                System.gc();
                return arrays.stream().allMatch(array -> array.get() == null);
            });
            assertThat(operations.get(1)).hasToString("send(FLOAT32[10]) to rank " + other);
        });
    }

    @Test
    void shouldStartNothingWhenThreadsRunOut() throws Exception {
        assertThat(exhaust("threads"))
                .contains("the system refuses a thread", "output after the refusal: 0.0", "output at last: 1.0");
    }

    @Test
    void shouldHandTheTensorBackWhenACallIsInterruptedWithTheHeapFull() throws Exception {
        assertThat(exhaust("heap")).contains("the receive threw", "the group has ended", "the buffer holds 0");
    }

    /** Large stacks in a limited address space run out after a few threads, also for root. */
    private static String exhaust(String what) throws Exception {
        Needs.that(new File("/proc/self").isDirectory(), "limiting the address space needs Linux");
        return Program.run(
                0,
                Map.of("MALLOC_ARENA_MAX", "1"),
                "sh",
                "-c",
                "ulimit -v 16000000 && exec \"$@\"",
                "sh",
                Program.JAVA,
                "-Xmx32m",
                "-Xss256m",
                "-XX:+UseG1GC",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                ExhaustionMain.class.getName(),
                what);
    }

    private static Tensor watched(int count, List<WeakReference<float[]>> arrays) {
        float[] array = new float[count];
        arrays.add(new WeakReference<>(array));
        return Tensor.of(array);
    }

    private static void refused(ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOf(UsageException.class).hasMessageContaining("whose pieces overlap");
    }
}
