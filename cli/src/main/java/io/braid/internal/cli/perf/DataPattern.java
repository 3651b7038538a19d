package io.braid.internal.cli.perf;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;

/**
 * Inputs that depend on rank and position, and the outputs that they must give.
 *
 * <p>In a reduction, at most four ranks contribute to an element, and the others hold a neutral value. So every partial
 * result is exact in every type, in any order and for any number of ranks.
 */
record DataPattern(BenchmarkCase benchmark, int ranks) {
    /** No correct output has this value. */
    static final int POISON = -1;

    private static final int CONTRIBUTORS = 4;

    void poison(ElementBuffer memory, long offset, long count) {
        for (long i = 0; i < count; i++) {
            memory.put(benchmark.type(), offset + i, POISON);
        }
    }

    void fill(int rank, ElementBuffer memory, long offset, long count) {
        for (long i = 0; i < count; i++) {
            memory.put(benchmark.type(), offset + i, input(rank, i));
        }
    }

    long countWrong(int rank, ElementBuffer memory, long offset, long count) {
        long wrong = 0;
        for (long i = 0; i < count; i++) {
            wrong += isRight(rank, i, memory.get(benchmark.type(), offset + i)) ? 0 : 1;
        }
        return wrong;
    }

    int input(int rank, long index) {
        if (!benchmark.workload().reduces()) {
            return 1 + (int) (hash(index * ranks + rank) & (isNarrow() ? 63 : 0xf_ffff));
        }
        long hash = hash(index);
        int place = Math.floorMod(rank - (int) (hash >>> 40), ranks);
        if (place < CONTRIBUTORS) {
            return contribution(hash, place);
        }
        return switch (benchmark.op()) {
            case SUM, AVERAGE, MAX -> 0;
            case PRODUCT -> 1;
            case MIN -> isNarrow() ? 100 : 10_000;
        };
    }

    /** Whether the workload leaves a result on this rank. */
    boolean hasOutput(int rank) {
        return switch (benchmark.workload()) {
            case REDUCE, GATHER -> rank == benchmark.root();
            case PINGPONG -> rank == 0 || rank == ranks - 1;
            default -> true;
        };
    }

    boolean isRight(int rank, long index, double value) {
        long count = benchmark.count();
        double expected = switch (benchmark.workload()) {
            case ALLREDUCE, REDUCE -> reduced(index);
            case REDUCESCATTER -> reduced(rank * count + index);
            case BROADCAST, BROADCASTBYTES -> input(benchmark.root(), index);
            case SCATTER -> input(benchmark.root(), rank * count + index);
            case ALLGATHER, GATHER, ALLGATHERBYTES -> input((int) (index / count), index % count);
            case ALLTOALL, ALLTOALLV -> input((int) (index / count), rank * count + index % count);
            case SENDRECV, SENDRECVBYTES -> input((rank + ranks - 1) % ranks, index);
            case PINGPONG -> input(ranks - 1 - rank, index);
            case BARRIER -> POISON;
        };
        boolean divided = benchmark.workload().reduces() && benchmark.op() == ReduceOp.AVERAGE;
        return divided ? isQuotient(value, expected / ranks) : value == expected;
    }

    /** An average alone is rounded: towards zero for integers, else to within a unit in the last place. */
    private boolean isQuotient(double value, double exact) {
        double error = Math.abs(value - exact);
        return switch (benchmark.type()) {
            case INT8, UINT8, INT32, INT64 -> value == Math.floor(exact);
            case FLOAT64 -> error <= Math.ulp(exact);
            case FLOAT32 -> error <= Math.ulp((float) exact);
            case FLOAT16 -> error <= Math.max(exact * 0x1p-10, 0x1p-24);
            case BFLOAT16 -> error <= exact * 0x1p-7;
        };
    }

    private int reduced(long index) {
        long hash = hash(index);
        int result = contribution(hash, 0);
        for (int place = 1; place < Math.min(ranks, CONTRIBUTORS); place++) {
            int next = contribution(hash, place);
            result = switch (benchmark.op()) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
        }
        return result;
    }

    private int contribution(long hash, int place) {
        int bits = (int) (hash >>> (10 * place)) & 1023;
        return 1 + (benchmark.op() == ReduceOp.PRODUCT ? bits % 3 : isNarrow() ? bits & 15 : bits);
    }

    private boolean isNarrow() {
        return benchmark.type().sizeBytes() < DataType.FLOAT32.sizeBytes();
    }

    /** The count goes in, so that data left from another size is wrong. */
    private long hash(long index) {
        long mixed = (index + (benchmark.count() << 32) + 1) * 0x9E37_79B9_7F4A_7C15L;
        mixed = (mixed ^ (mixed >>> 31)) * 0xBF58_476D_1CE4_E5B9L;
        return mixed ^ (mixed >>> 29);
    }
}
