package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.reduce.IntegerAverage;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.util.Memory;
import org.jspecify.annotations.Nullable;

/** One of a group's result slots on a server, with the work that fills it. Any one thread may run it. */
final class PieceSummer implements Runnable {
    final long result;

    private final long[] inputs;
    private @Nullable Reducer reducer;
    private int arithmetic;
    private int messageBytes;

    PieceSummer(long result, int ranks) {
        this.result = result;
        this.inputs = new long[ranks];
    }

    /** @throws BraidException if the ranks' pieces do not match */
    void prepare(PieceLink[] ranks, long index) {
        int wanted = PieceHeader.arithmetic(ranks[0].message(index));
        messageBytes = ranks[0].messageBytes(index);
        for (int rank = 0; rank < ranks.length; rank++) {
            long message = ranks[rank].message(index);
            if (PieceHeader.arithmetic(message) != wanted || ranks[rank].messageBytes(index) != messageBytes) {
                throw new BraidException("the ranks disagree: rank 0 sent " + describe(ranks[0], index) + ", and rank "
                        + rank + " " + describe(ranks[rank], index) + "; every rank must make the same calls");
            }
            inputs[rank] = message + PieceHeader.BYTES;
        }
        DataType type = PieceHeader.type(wanted);
        ReduceOp op = PieceHeader.op(wanted);
        if (type == null
                || op == null
                || IntegerAverage.isNeeded(type, op)
                || (messageBytes - PieceHeader.BYTES) % type.sizeBytes() != 0) {
            throw new BraidException(
                    "this server cannot reduce " + describe(ranks[0], index) + ": run the same release of Braid");
        }
        if (reducer == null || wanted != arithmetic) {
            reducer = new Reducer(type, op, ranks.length);
            arithmetic = wanted;
        }
    }

    int messageBytes() {
        return messageBytes;
    }

    @Override
    public void run() {
        Memory.copy(inputs[0] - PieceHeader.BYTES, result, PieceHeader.BYTES);
        if (reducer != null) {
            reducer.reduceAll(inputs, result + PieceHeader.BYTES, messageBytes - PieceHeader.BYTES);
        }
    }

    private static String describe(PieceLink rank, long index) {
        int arithmetic = PieceHeader.arithmetic(rank.message(index));
        return (rank.messageBytes(index) - PieceHeader.BYTES) + " bytes of " + PieceHeader.type(arithmetic) + " for "
                + PieceHeader.op(arithmetic);
    }
}
