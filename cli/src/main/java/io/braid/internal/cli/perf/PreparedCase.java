package io.braid.internal.cli.perf;

import io.braid.collective.Communicator;
import io.braid.collective.Tensor;

/** One case's tensors on one rank, in place or not. */
final class PreparedCase {
    private final Communicator world;
    private final BenchmarkCase benchmark;
    private final Range input;
    private final Range output;

    private record Range(ElementBuffer memory, long offset, long count, Tensor tensor) {}

    /** In place when {@code from} is {@code to}: the shorter tensor is then this rank's block of the longer. */
    PreparedCase(Communicator world, BenchmarkCase benchmark, ElementBuffer from, ElementBuffer to) {
        this.world = world;
        this.benchmark = benchmark;
        long blockOffset = from == to ? world.rank() * benchmark.count() : 0;
        input = range(from, benchmark.workload().gathers(), blockOffset);
        output = range(to, benchmark.workload().scatters(), blockOffset);
    }

    void run() {
        benchmark.workload().run(world, input.tensor, output.tensor, benchmark.op(), benchmark.root());
    }

    /** Runs once on known data, and counts this rank's wrong elements. */
    long check() {
        DataPattern pattern = new DataPattern(benchmark, world.size());
        int rank = world.rank();
        pattern.poison(output.memory, output.offset, output.count);
        pattern.fill(rank, input.memory, input.offset, input.count);
        run();
        return pattern.hasOutput(rank) ? pattern.countWrong(rank, output.memory, output.offset, output.count) : 0;
    }

    private Range range(ElementBuffer memory, boolean oneBlock, long blockOffset) {
        long offset = oneBlock ? blockOffset : 0;
        long count = oneBlock ? benchmark.count() : benchmark.totalCount();
        return new Range(memory, offset, count, memory.tensor(benchmark.type(), offset, count));
    }
}
