package io.braid.internal.cli.perf;

import io.braid.UsageException;
import io.braid.collective.Communicator;
import io.braid.collective.Tensor;
import io.braid.internal.cli.text.Units;

/** One case's data on one rank. */
sealed interface PreparedCase {
    void run();

    /** Runs once on known data, and counts this rank's wrong elements. */
    long check();

    /** Tensors over the benchmark's direct memory, in place or not. */
    final class OnTensors implements PreparedCase {
        private final Communicator world;
        private final BenchmarkCase benchmark;
        private final Range input;
        private final Range output;

        private record Range(ElementBuffer memory, long offset, long count, Tensor tensor) {}

        /** In place when {@code from} is {@code to}: the shorter tensor is then this rank's block of the longer. */
        OnTensors(Communicator world, BenchmarkCase benchmark, ElementBuffer from, ElementBuffer to) {
            this.world = world;
            this.benchmark = benchmark;
            long blockOffset = from == to ? world.rank() * benchmark.count() : 0;
            input = range(from, benchmark.workload().gathers(), blockOffset);
            output = range(to, benchmark.workload().scatters(), blockOffset);
        }

        @Override
        public void run() {
            benchmark.workload().run(world, input.tensor, output.tensor, benchmark.op(), benchmark.root());
        }

        @Override
        public long check() {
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

    /** An array on the heap. Making the arrays that arrive is part of the operation, and so of its time. */
    final class OnArray implements PreparedCase {
        private final Communicator world;
        private final BenchmarkCase benchmark;
        private final byte[] input;

        OnArray(Communicator world, BenchmarkCase benchmark) {
            this.world = world;
            this.benchmark = benchmark;
            try {
                input = new byte[Math.toIntExact(benchmark.count())];
            } catch (OutOfMemoryError e) {
                throw new UsageException("no room on the heap for " + Units.bytes(benchmark.count())
                        + ": lower -e, or raise the limit with BRAID_COMMAND_JAVA_OPTS=-XmxSIZE");
            }
        }

        @Override
        public void run() {
            benchmark.workload().run(world, input, benchmark.root());
        }

        @Override
        public long check() {
            DataPattern pattern = new DataPattern(benchmark, world.size());
            for (int i = 0; i < input.length; i++) {
                input[i] = (byte) pattern.input(world.rank(), i);
            }
            long wrong = 0;
            long index = 0;
            for (byte[] array : benchmark.workload().run(world, input, benchmark.root())) {
                for (byte value : array) {
                    wrong += pattern.isRight(world.rank(), index++, value) ? 0 : 1;
                }
            }
            return wrong + Math.abs(benchmark.totalCount() - index);
        }
    }
}
