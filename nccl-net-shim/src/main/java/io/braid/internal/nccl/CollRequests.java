package io.braid.internal.nccl;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.util.Memory;

/** A {@link CollComm}'s open allreduces: cuts them into pieces, and puts the results in place. Allocates nothing. */
final class CollRequests {
    private static final int CAPACITY = ResourceTable.REQUEST_SLOTS;

    /** NCCL keeps only eight calls open, so each is cut over all servers, unless its pieces would get too small. */
    private static final int MIN_PIECE_BYTES = 8 << 10;

    private static final class Request {
        long input;
        long output;
        long sizeBytes;
        long submittedBytes;
        long resultBytes;
        int pieceBytes;
        DataType type = DataType.INT8;
        ReduceOp op = ReduceOp.SUM;
        boolean open;
    }

    private final ReductionClient client;
    private final Request[] slots = new Request[CAPACITY];
    private long posted;
    private long submitted;
    private long finished;
    private int openCount;

    CollRequests(ReductionClient client) {
        this.client = client;
        for (int i = 0; i < CAPACITY; i++) {
            slots[i] = new Request();
        }
    }

    /** Returns the request's slot, or -1 if none is free. */
    int post(long input, long output, long sizeBytes, DataType type, ReduceOp op) {
        Request request = at(posted);
        if (request.open) {
            return -1;
        }
        request.input = input;
        request.output = output;
        request.sizeBytes = sizeBytes;
        request.submittedBytes = 0;
        request.resultBytes = 0;
        request.pieceBytes = client.pieceBytes(sizeBytes, 1, MIN_PIECE_BYTES);
        request.type = type;
        request.op = op;
        request.open = true;
        openCount++;
        return (int) (posted++ % CAPACITY);
    }

    /** Moves results out of the client and pieces into it, and tells whether there were any. */
    boolean transfer() {
        long before = client.submitted() + client.taken();
        takeResults();
        while (submitted < posted && submitPieces(at(submitted))) {
            submitted++;
        }
        takeResults();
        return client.submitted() + client.taken() != before;
    }

    /** Whether it has been posted, and not yet reported as done. */
    boolean isOpen(int slot) {
        return slots[slot].open;
    }

    boolean isAnyOpen() {
        return openCount > 0;
    }

    boolean isAnyUnfinished() {
        return finished < posted;
    }

    boolean isFinished(int slot) {
        return Math.floorMod(slot - finished, CAPACITY) >= posted - finished;
    }

    /** Frees a finished request's slot, and returns its size. */
    long report(int slot) {
        slots[slot].open = false;
        openCount--;
        return slots[slot].sizeBytes;
    }

    private boolean submitPieces(Request request) {
        for (long piece; request.submittedBytes < request.sizeBytes && (piece = client.nextPiece()) != 0; ) {
            int length = (int) Math.min(request.pieceBytes, request.sizeBytes - request.submittedBytes);
            Memory.copy(request.input + request.submittedBytes, piece, length);
            client.submit(request.type, request.op, length);
            request.submittedBytes += length;
        }
        return request.submittedBytes == request.sizeBytes;
    }

    private void takeResults() {
        for (; finished < posted; finished++) {
            Request request = at(finished);
            for (long result; request.resultBytes < request.submittedBytes && (result = client.nextResult()) != 0; ) {
                int length = (int) Math.min(request.pieceBytes, request.sizeBytes - request.resultBytes);
                Memory.copy(result, request.output + request.resultBytes, length);
                client.take();
                request.resultBytes += length;
            }
            if (finished == submitted || request.resultBytes < request.sizeBytes) {
                return;
            }
        }
    }

    private Request at(long index) {
        return slots[(int) (index % CAPACITY)];
    }
}
