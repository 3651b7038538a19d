package io.braid.internal.cli.perf;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.cli.text.ArgumentConverter;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** nccl-tests' flags, and the cases that they ask for. */
final class SweepOptions {
    private static final long DEFAULT_MAX_BYTES = 32 << 20;
    private static final long MAX_ARRAY_BYTES = 1 << 30;

    @Option(
            names = {"-b", "--minbytes"},
            paramLabel = "SIZE",
            converter = ArgumentConverter.Size.class,
            description = "The first size, such as 8, 4K or 1G (default: 8).")
    @Nullable
    Long minBytes;

    @Option(
            names = {"-e", "--maxbytes"},
            paramLabel = "SIZE",
            converter = ArgumentConverter.Size.class,
            description = "The last size (default: 32M).")
    @Nullable
    Long maxBytes;

    @Option(
            names = {"-f", "--stepfactor"},
            paramLabel = "FACTOR",
            description = "From one size to the next (default: 2).")
    int factor = 2;

    @Option(
            names = {"-n", "--iters"},
            paramLabel = "COUNT",
            description = "Timed iterations (default: as many as take 50 ms, from 5 to 5000).")
    @Nullable
    Integer iterations;

    @Option(
            names = {"-w", "--warmup_iters"},
            paramLabel = "COUNT",
            description = "Untimed iterations before those (default: 5).")
    int warmUps = 5;

    @Option(
            names = {"-d", "--datatype"},
            paramLabel = "TYPE",
            description = "float (default), double, half, bfloat16, int32, int64, int8, uint8 or all.")
    String type = "float";

    @Option(
            names = {"-o", "--op"},
            paramLabel = "OP",
            description = "sum (default), prod, min, max, avg or all.")
    String op = "sum";

    @Option(
            names = {"-r", "--root"},
            paramLabel = "RANK",
            description = "The root of reduce, broadcast, gather and scatter (default: 0).")
    int root;

    @Option(
            names = {"-c", "--check"},
            paramLabel = "COUNT",
            description = "Untimed iterations in which every element is checked (default: 1).")
    int checks = 1;

    /** Sizes are rounded down to whole elements, but never to nothing, unless 0 was asked for. */
    List<BenchmarkCase> cases(List<Workload> workloads, int ranks) {
        check(ranks);
        List<DataType> types = NcclTestsNames.parse("data type", type, DataType.values(), NcclTestsNames::of);
        List<ReduceOp> ops = NcclTestsNames.parse("reduction", op, ReduceOp.values(), NcclTestsNames::of);
        Set<BenchmarkCase> cases = new LinkedHashSet<>();
        for (Workload workload : workloads) {
            if (workload.isPointToPoint() && ranks < 2) {
                throw new UsageException("point-to-point needs two ranks: raise --ranks, or name a collective");
            }
            if (workload == Workload.BARRIER) {
                cases.add(new BenchmarkCase(workload, types.get(0), ops.get(0), root, 0, 1));
                continue;
            }
            if (workload.movesArrays() && lastBytes() > MAX_ARRAY_BYTES) {
                throw new UsageException("-e " + lastBytes() + " is too much for a Java array: use up to 1G");
            }
            int blocks = workload.hasBlocks() ? ranks : 1;
            for (DataType element : workload.movesArrays() ? List.of(DataType.INT8) : types) {
                for (ReduceOp reduction : workload.reduces() ? ops : ops.subList(0, 1)) {
                    for (long size = firstBytes(); size <= lastBytes(); size = next(size)) {
                        long count = Math.max(Math.min(size, 1), size / element.sizeBytes() / blocks);
                        cases.add(new BenchmarkCase(workload, element, reduction, root, count, blocks));
                    }
                }
            }
        }
        return List.copyOf(cases);
    }

    private long firstBytes() {
        return minBytes != null ? minBytes : Math.min(8, lastBytes());
    }

    private long lastBytes() {
        return maxBytes != null
                ? maxBytes
                : minBytes != null ? Math.max(minBytes, DEFAULT_MAX_BYTES) : DEFAULT_MAX_BYTES;
    }

    private long next(long size) {
        return Math.max(1, size * factor);
    }

    private void check(int ranks) {
        if (firstBytes() > lastBytes()) {
            throw new UsageException("-b " + firstBytes() + " is beyond -e " + lastBytes() + ": swap them");
        }
        within("-f", factor, 2, 1 << 20);
        within("-n", iterations == null ? 1 : iterations, 1, Integer.MAX_VALUE);
        within("-w", warmUps, 0, Integer.MAX_VALUE);
        within("-c", checks, 0, Integer.MAX_VALUE);
        within("-r", root, 0, ranks - 1);
    }

    private static void within(String flag, int value, int min, int max) {
        if (value < min || value > max) {
            throw new UsageException(flag + " " + value + " is not allowed: use " + min
                    + (max == Integer.MAX_VALUE ? " or more" : " to " + max));
        }
    }
}
