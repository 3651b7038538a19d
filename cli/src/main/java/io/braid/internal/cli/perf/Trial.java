package io.braid.internal.cli.perf;

import io.braid.collective.Communicator;
import io.braid.collective.Tensor;

/** One point's tensors on one rank, in place or not. */
final class Trial {
    private final Communicator world;
    private final Point point;
    private final Range input;
    private final Range output;

    private record Range(Elements memory, long offset, long count, Tensor tensor) {}

    /** In place when {@code from} is {@code to}: the shorter tensor is then this rank's block of the longer. */
    Trial(Communicator world, Point point, Elements from, Elements to) {
        this.world = world;
        this.point = point;
        long blockOffset = from == to ? world.rank() * point.count() : 0;
        input = range(from, point.workload() == Workload.ALLGATHER, blockOffset);
        output = range(to, point.workload() == Workload.REDUCESCATTER, blockOffset);
    }

    void run() {
        point.workload().run(world, input.tensor, output.tensor, point.op(), point.root());
    }

    /** Runs once on known data, and counts this rank's wrong elements. */
    long check() {
        Pattern pattern = new Pattern(point, world.size());
        int rank = world.rank();
        for (long i = 0; i < output.count; i++) {
            output.memory.put(point.type(), output.offset + i, Pattern.POISON);
        }
        for (long i = 0; i < input.count; i++) {
            input.memory.put(point.type(), input.offset + i, pattern.input(rank, i));
        }
        run();
        long wrong = 0;
        for (long i = 0; i < output.count && pattern.hasOutput(rank); i++) {
            wrong += pattern.isRight(rank, i, output.memory.get(point.type(), output.offset + i)) ? 0 : 1;
        }
        return wrong;
    }

    private Range range(Elements memory, boolean oneBlock, long blockOffset) {
        long offset = oneBlock ? blockOffset : 0;
        long count = oneBlock ? point.count() : point.totalCount();
        return new Range(memory, offset, count, memory.tensor(point.type(), offset, count));
    }
}
