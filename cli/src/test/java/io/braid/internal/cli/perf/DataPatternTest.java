package io.braid.internal.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DataPatternTest {
    private static final int COUNT = 200;

    @ParameterizedTest
    @EnumSource
    void shouldStayExactInTheTypeForAnyNumberOfRanks(DataType type) {
        ElementBuffer cell = new ElementBuffer(Long.BYTES);
        for (ReduceOp op : new ReduceOp[] {ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX}) {
            for (int ranks : new int[] {1, 2, 5, 300}) {
                DataPattern pattern =
                        new DataPattern(new BenchmarkCase(Workload.ALLREDUCE, type, op, 0, COUNT, 1), ranks);
                for (int index = 0; index < COUNT; index++) {
                    cell.put(type, 0, pattern.input(0, index));
                    for (int rank = 1; rank < ranks; rank++) {
                        cell.put(type, 0, combine(op, (int) cell.get(type, 0), pattern.input(rank, index)));
                    }
                    assertThat(pattern.isRight(0, index, cell.get(type, 0))).isTrue();
                }
            }
        }
    }

    @Test
    void shouldCatchAMissingRankAShiftAndAnUntouchedOutput() {
        DataPattern pattern =
                new DataPattern(new BenchmarkCase(Workload.ALLREDUCE, DataType.FLOAT32, ReduceOp.SUM, 0, COUNT, 1), 3);

        assertThat(LongStream.range(0, COUNT)).allMatch(i -> pattern.isRight(0, i, sum(pattern, 3, i)));
        assertThat(LongStream.range(0, COUNT)).noneMatch(i -> pattern.isRight(0, i, sum(pattern, 2, i)));
        assertThat(LongStream.range(0, COUNT)).noneMatch(i -> pattern.isRight(0, i, DataPattern.POISON));
        assertThat(LongStream.range(0, COUNT).filter(i -> pattern.isRight(0, i, sum(pattern, 3, i + 1))))
                .hasSizeLessThan(3);
    }

    private static int sum(DataPattern pattern, int ranks, long index) {
        return IntStream.range(0, ranks).map(rank -> pattern.input(rank, index)).sum();
    }

    private static int combine(ReduceOp op, int a, int b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }
}
