package io.braid.internal.cli.perf;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;

/**
 * What one row of the table measures.
 *
 * @param count the elements of one block; the size has {@code blocks} of them
 */
record BenchmarkCase(Workload workload, DataType type, ReduceOp op, int root, long count, int blocks) {
    long totalCount() {
        return count * blocks;
    }

    long sizeBytes() {
        return totalCount() * type.sizeBytes();
    }

    /** Whether the two differ in size alone. */
    boolean sameSeries(BenchmarkCase other) {
        return workload == other.workload && type == other.type && op == other.op;
    }
}
