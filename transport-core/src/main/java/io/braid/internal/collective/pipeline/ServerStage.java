package io.braid.internal.collective.pipeline;

import io.braid.collective.ReduceOp;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.util.Wakeup;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A leader's exchange with the reduction servers, in place of the ring. It ends with a vote of the leaders, so that
 * none moves on while another may need it to repeat a piece. It also ends if the client gives up.
 */
final class ServerStage implements OperationPhase {
    /** The first piece and the last each travel while the links are idle the other way, so pieces should be many. */
    private static final int ROUNDS = 64;

    private static final int MIN_PIECE_BYTES = 16 << 10;

    private final RankContext context;
    private final ReductionClient client;
    private final Function<long[], OperationPhase> vote;
    private final Reducer reducer;
    private final Segments.Consecutive segments;
    private final SegmentQueue sums;
    private final SegmentQueue results;
    private final Segments.Consecutive pieces;
    private final long firstPiece;

    /** A server would divide by the number of hosts, so it is asked for the sum unless that is the number of ranks. */
    private final boolean dividesHere;

    private @Nullable OperationPhase voting;
    private boolean confirming;

    /**
     * For the driving thread, when the operation is due.
     *
     * @param vote makes the phase that replaces each number with its minimum over the leaders
     * @param sums like {@code results}, in a whole tensor that is cut into {@code segments}
     */
    ServerStage(
            RankContext context,
            ReductionClient client,
            Function<long[], OperationPhase> vote,
            Reducer reducer,
            Segments.Consecutive segments,
            SegmentQueue sums,
            SegmentQueue results) {
        this.context = context;
        this.client = client;
        this.vote = vote;
        this.reducer = reducer;
        this.segments = segments;
        this.sums = sums;
        this.results = results;
        this.pieces = new Segments.Consecutive(
                segments.sizeBytes(), client.pieceBytes(segments.sizeBytes(), ROUNDS, MIN_PIECE_BYTES));
        this.firstPiece = client.submitted();
        this.dividesHere = reducer.op() == ReduceOp.AVERAGE && context.placement.hosts() < context.size;
    }

    @Override
    public Progress advance() {
        if (client.hasGivenUp()) {
            return flush();
        }
        long[] numbers = client.vote();
        if (numbers != null) {
            return advanceVote(numbers);
        }
        boolean moved = client.advance();
        for (long result; (result = client.nextResult()) != 0; moved = true) {
            take(result, client.taken() - firstPiece);
        }
        for (long piece; hasNextPiece() && (piece = client.nextPiece()) != 0; moved = true) {
            submit(piece, client.submitted() - firstPiece);
        }
        confirming = client.submitted() - firstPiece == pieces.count() && client.isIdle();
        if (confirming) {
            client.callVote();
        }
        return moved || confirming ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    public @Nullable Peer awaitedPeer() {
        return voting == null ? null : voting.awaitedPeer();
    }

    @Override
    public long signalOnProgress(Wakeup wakeup) {
        return client.signalOnProgress(wakeup);
    }

    /**
     * For when all stages are done. Returns how many elements are finished on every host, and leaves the host's sums
     * of the others where they were.
     */
    long finish() {
        TensorView output = results.memory;
        if (!client.hasGivenUp()) {
            return output.count();
        }
        // This leader may have results where the slowest one still needs its sums.
        if (sums.memory.isSameMemory(output)) {
            for (long piece = client.firstUnfinished(); piece < client.taken(); piece++) {
                long lengthBytes = pieces.lengthBytes(piece - firstPiece);
                if (dividesHere) {
                    reducer.rescale(client.piece(piece), lengthBytes, context.size, context.hostRanks);
                }
                output.write(pieces.position(piece - firstPiece), null, client.piece(piece), lengthBytes);
            }
        }
        long finishedBytes = pieces.position(client.firstUnfinished() - firstPiece);
        client.close();
        return Math.min(output.count(), finishedBytes / output.type().sizeBytes());
    }

    private boolean hasNextPiece() {
        long next = client.submitted() - firstPiece;
        return next < pieces.count()
                && sums.has((pieces.position(next) + pieces.lengthBytes(next) - 1) / segments.segmentBytes());
    }

    private void submit(long address, long piece) {
        int lengthBytes = (int) pieces.lengthBytes(piece);
        sums.memory.read(pieces.position(piece), null, address, lengthBytes);
        if (dividesHere) {
            reducer.rescale(address, lengthBytes, context.hostRanks, context.size);
        }
        client.submit(sums.memory.type(), dividesHere ? ReduceOp.SUM : reducer.op(), lengthBytes);
    }

    private void take(long address, long piece) {
        if (dividesHere) {
            reducer.completeAverage(address, pieces.lengthBytes(piece));
        }
        results.memory.write(pieces.position(piece), null, address, pieces.lengthBytes(piece));
        results.written = segments.countBefore(pieces.position(piece + 1));
        client.take();
    }

    private Progress advanceVote(long[] numbers) {
        if (voting == null) {
            voting = vote.apply(numbers);
        }
        Progress progress = voting.advance();
        if (progress != Progress.DONE) {
            return progress;
        }
        voting = null;
        client.onVoted();
        boolean confirmed = confirming && client.isRunning();
        confirming = false;
        return confirmed ? Progress.DONE : Progress.MOVED;
    }

    /** The host's other ranks wait for every segment, so they get the rest as it is, and the results later. */
    private Progress flush() {
        if (!sums.has(segments.count() - 1)) {
            return Progress.IDLE;
        }
        results.written = segments.count();
        return Progress.DONE;
    }
}
