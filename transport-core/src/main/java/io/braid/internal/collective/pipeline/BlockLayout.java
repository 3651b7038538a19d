package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.reduce.TensorView;

/** How a tensor is shared out among the ranks. */
@FunctionalInterface
public interface BlockLayout {
    /** Where a rank's block begins; for the number of ranks, where the last block ends. */
    long startBytes(int rank);

    default long sizeBytes(int rank) {
        return startBytes(rank + 1) - startBytes(rank);
    }

    /** A rank's block of a tensor that has this layout. */
    default TensorView block(TensorView data, int rank) {
        int elementBytes = data.type().sizeBytes();
        return data.slice(startBytes(rank) / elementBytes, sizeBytes(rank) / elementBytes);
    }

    /** Blocks that differ by at most one element. */
    static BlockLayout even(TensorView data, int ranks) {
        long each = data.count() / ranks;
        long over = data.count() % ranks;
        int elementBytes = data.type().sizeBytes();
        return rank -> (rank * each + Math.min(rank, over)) * elementBytes;
    }
}
