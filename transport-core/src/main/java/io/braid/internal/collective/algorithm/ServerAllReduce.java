package io.braid.internal.collective.algorithm;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/**
 * A large allReduce through reduction servers. It ends with a vote, so that no rank moves on while another may need it
 * to repeat a piece. If the client gives up, the ring does what is left.
 */
final class ServerAllReduce implements OperationPhase {
    /** The first piece and the last each travel while the links are idle the other way, so pieces should be many. */
    private static final int ROUNDS = 64;

    private static final int MIN_PIECE_BYTES = 16 << 10;

    private final RankContext context;
    private final ReductionClient client;
    private final CallSignature signature;
    private final ReduceOp op;
    private final Reducer reducer;
    private final Reducer voteReducer;
    private final TensorView input;
    private final TensorView output;
    private final int pieceBytes;
    private final long firstPiece;
    private final long endPiece;
    private @Nullable OperationPhase voting;
    private @Nullable OperationPhase ring;
    private boolean confirming;

    /** For the driving thread, when the operation is due. */
    ServerAllReduce(
            RankContext context,
            ReductionClient client,
            CallSignature signature,
            ReduceOp op,
            Reducer reducer,
            Reducer voteReducer,
            TensorView input,
            TensorView output) {
        this.context = context;
        this.client = client;
        this.signature = signature;
        this.op = op;
        this.reducer = reducer;
        this.voteReducer = voteReducer;
        this.input = input;
        this.output = output;
        this.pieceBytes = client.pieceBytes(input.sizeBytes(), ROUNDS, MIN_PIECE_BYTES);
        this.firstPiece = client.submitted();
        this.endPiece = firstPiece + Pipeline.ceilDiv(input.sizeBytes(), pieceBytes);
    }

    @Override
    public Progress advance() {
        if (ring != null) {
            return ring.advance();
        }
        long[] vote = client.vote();
        if (vote != null) {
            return advanceVote(vote);
        }
        boolean moved = client.advance();
        for (long result; (result = client.nextResult()) != 0; moved = true) {
            output.write(position(client.taken()), null, result, length(client.taken()));
            client.take();
        }
        for (long piece; client.submitted() < endPiece && (piece = client.nextPiece()) != 0; moved = true) {
            int lengthBytes = length(client.submitted());
            input.read(position(client.submitted()), null, piece, lengthBytes);
            client.submit(input.type(), op, lengthBytes);
        }
        confirming = client.submitted() == endPiece && client.isIdle();
        if (confirming) {
            client.callVote();
        }
        return moved || confirming ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    public @Nullable Peer awaitedPeer() {
        return ring != null ? ring.awaitedPeer() : voting != null ? voting.awaitedPeer() : null;
    }

    @Override
    public long signalOnProgress(Wakeup wakeup) {
        return client.signalOnProgress(wakeup);
    }

    private Progress advanceVote(long[] vote) {
        if (voting == null) {
            TensorView view = TensorView.ofArray(vote, vote.length, DataType.INT64);
            voting = new RecursiveDoubling.Reducing(context, signature, voteReducer, view, view, 0);
        }
        Progress progress = voting.advance();
        if (progress != Progress.DONE) {
            return progress;
        }
        voting = null;
        client.onVoted();
        if (confirming && client.isRunning()) {
            return Progress.DONE;
        }
        confirming = false;
        if (client.hasGivenUp()) {
            ring = restOnRing();
        }
        return Progress.MOVED;
    }

    private OperationPhase restOnRing() {
        // In place, this rank may have results where the slowest still needs its input.
        if (input.isSameMemory(output)) {
            for (long piece = client.firstUnfinished(); piece < client.taken(); piece++) {
                output.write(position(piece), null, client.piece(piece), length(piece));
            }
        }
        long done = Math.min(
                input.count(), position(client.firstUnfinished()) / input.type().sizeBytes());
        long left = input.count() - done;
        client.close();
        return left == 0
                ? () -> Progress.DONE
                : RingPipeline.allReduce(context, reducer, input.slice(done, left), output.slice(done, left));
    }

    private long position(long piece) {
        return (piece - firstPiece) * pieceBytes;
    }

    private int length(long piece) {
        return (int) Math.min(pieceBytes, input.sizeBytes() - position(piece));
    }
}
