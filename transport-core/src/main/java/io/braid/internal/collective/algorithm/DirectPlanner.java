package io.braid.internal.collective.algorithm;

import static io.braid.internal.collective.algorithm.Arguments.checkDistinctPieces;
import static io.braid.internal.collective.algorithm.Arguments.checkDivisible;
import static io.braid.internal.collective.algorithm.Arguments.checkInPlaceBlock;
import static io.braid.internal.collective.algorithm.Arguments.checkOutput;
import static io.braid.internal.collective.algorithm.Arguments.checkOverlap;
import static io.braid.internal.collective.algorithm.Arguments.checkRank;
import static io.braid.internal.collective.algorithm.Arguments.checkWritable;
import static io.braid.internal.collective.algorithm.CallSignature.MAX_PAYLOAD_BYTES;
import static io.braid.internal.collective.algorithm.CallSignature.NO_ROOT;
import static io.braid.internal.collective.algorithm.RecursiveDoubling.signatureCheck;
import static io.braid.internal.util.Exceptions.notNull;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.algorithm.CallSignature.Kind;
import io.braid.internal.collective.algorithm.RecursiveDoubling.Concatenating;
import io.braid.internal.collective.pipeline.BlockLayout;
import io.braid.internal.collective.pipeline.PipelinePlanner;
import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import org.jspecify.annotations.Nullable;

/**
 * As {@link Planner}, for allToAll, gather and scatter. Each of their blocks has one destination, so large ones go
 * straight there.
 */
public final class DirectPlanner {
    private final RankContext context;
    private final PipelinePlanner pipelines;
    private final int rank;
    private final int size;
    private final Reducer checksumReducer;

    DirectPlanner(RankContext context, PipelinePlanner pipelines) {
        this.pipelines = pipelines;
        this.context = context;
        this.rank = context.rank;
        this.size = context.size;
        this.checksumReducer = new Reducer(DataType.INT64, ReduceOp.SUM, size);
    }

    public QueuedOperation allToAll(TensorView input, TensorView output) {
        CallSignature signature = CallSignature.of(Kind.ALL_TO_ALL, input, null, NO_ROOT);
        checkDivisible(signature, input, size, true);
        checkOutput(signature, input, output, input.count());
        checkOverlap(signature, input, output, input, output);
        long inputBytes = input.sizeBytes();
        if (inputBytes <= MAX_PAYLOAD_BYTES / size) {
            long blockBytes = inputBytes / size;
            return QueuedOperation.collective(
                    signature, new Concatenating(context, signature, each -> each * inputBytes, input, null, 0) {
                        @Override
                        void unload(long payload) {
                            for (int from = 0; from < size; from++) {
                                output.write(
                                        from * blockBytes,
                                        null,
                                        payload + from * inputBytes + rank * blockBytes,
                                        blockBytes);
                            }
                        }
                    });
        }
        BlockLayout blocks = BlockLayout.even(input, size);
        return QueuedOperation.collective(
                signature, signatureCheck(context, signature).then(pairwise(input, blocks, output, blocks)));
    }

    public QueuedOperation allToAll(TensorView input, long[] sendCounts, TensorView output, long[] receiveCounts) {
        CallSignature signature =
                CallSignature.of(Kind.ALL_TO_ALL, input, null, NO_ROOT).withVaryingCount();
        BlockLayout sent = Arguments.layout("allToAll", "sendCounts", sendCounts, input, size);
        BlockLayout received = Arguments.layout("allToAll", "receiveCounts", receiveCounts, output, size);
        checkOutput(signature, input, output, output.count());
        if (input.overlaps(output)) {
            throw new UsageException("the input and output of " + signature + " overlap: pass separate memory");
        }
        CountCheck counts = new CountCheck(rank, sendCounts, receiveCounts);
        TensorView sums = counts.checksums();
        OperationPhase agreed = new RecursiveDoubling.Reducing(context, signature, checksumReducer, sums, sums)
                .then(OperationPhase.local(counts::verify));
        return QueuedOperation.collective(signature, agreed.then(pairwise(input, sent, output, received)));
    }

    public QueuedOperation gather(TensorView input, @Nullable TensorView given, int root) {
        checkRank("the root of gather", root, size);
        CallSignature signature = CallSignature.of(Kind.GATHER, input, null, root);
        TensorView output = rank == root ? notNull(given, "the root's output") : null;
        if (output != null) {
            checkOutput(signature, input, output, input.count() * size);
            checkOverlap(signature, input, output, input, block(output, rank));
        } else if (given != null) {
            checkDistinctPieces(signature, given);
        }
        return QueuedOperation.collective(signature, withRoot(signature, input, output, root, true));
    }

    public QueuedOperation scatter(@Nullable TensorView given, TensorView output, int root) {
        checkRank("the root of scatter", root, size);
        CallSignature signature = CallSignature.of(Kind.SCATTER, output, null, root);
        TensorView input = rank == root ? notNull(given, "the root's input") : null;
        checkWritable(signature, output);
        if (input != null) {
            checkDivisible(signature, input, size, false);
            checkOutput(signature, input, output, input.count() / size);
            checkInPlaceBlock(signature, input, block(input, rank), output);
        }
        return QueuedOperation.collective(signature, withRoot(signature, output, input, root, false));
    }

    /** Ranks whose numbers add up to the step's are partners, so a block is replaced in the step that sends it. */
    private OperationPhase pairwise(
            TensorView input, BlockLayout inputBlocks, TensorView output, BlockLayout outputBlocks) {
        return OperationPhase.sequence(size, step -> {
            int partner = Math.floorMod(step - rank, size);
            TensorView sent = inputBlocks.block(input, partner);
            TensorView received = outputBlocks.block(output, partner);
            return partner == rank
                    ? OperationPhase.local(() -> sent.copyTo(received))
                    : pipelines.exchange(partner, sent, received);
        });
    }

    /**
     * A gather, or else a scatter. The root takes or gives large blocks in turn; its own link is the limit either way.
     *
     * @param all the blocks of all ranks; null except on the root
     */
    private OperationPhase withRoot(
            CallSignature signature, TensorView own, @Nullable TensorView all, int root, boolean gathers) {
        long blockBytes = own.sizeBytes();
        if (blockBytes <= MAX_PAYLOAD_BYTES / size) {
            BlockLayout fromRoot = each -> each > root ? size * blockBytes : 0;
            return gathers
                    ? new Concatenating(context, signature, each -> each * blockBytes, own, all, 0)
                    : new Concatenating(context, signature, fromRoot, all, own, rank * blockBytes);
        }
        OperationPhase blocks = all == null
                ? pipelines.direct(own, root, gathers)
                : OperationPhase.sequence(size, other -> {
                    TensorView block = block(all, other);
                    return other != root
                            ? pipelines.direct(block, other, !gathers)
                            : OperationPhase.local(gathers ? () -> own.copyTo(block) : () -> block.copyTo(own));
                });
        return signatureCheck(context, signature).then(blocks);
    }

    private TensorView block(TensorView data, int owner) {
        long count = data.count() / size;
        return data.slice(owner * count, count);
    }
}
