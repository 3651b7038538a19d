package io.braid.internal.collective.algorithm;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The ring, for large allReduce, reduceScatter and allGather.
 *
 * <p>In step s, rank r of P sends block r - 1 - s to the next rank and receives block r - 2 - s. Steps 0 to P - 2
 * reduce, and leave block r complete on rank r; steps P - 1 to 2P - 3 pass the complete blocks round. A batch of a few
 * segments of each block goes through all steps before the next batch starts, which bounds the scratch memory.
 */
final class RingPipeline extends Pipeline {
    /** @param width the segments of one block in a batch */
    private record Shape(int firstStep, int steps, int width, long batches) {
        static Shape of(RankContext context, BlockLayout blocks, int firstStep, int steps) {
            long largestBytes = 1;
            for (int rank = 0; rank < context.size; rank++) {
                largestBytes = Math.max(largestBytes, blocks.sizeBytes(rank));
            }
            long segments = ceilDiv(largestBytes, context.segmentBytes);
            int width = (int) Math.min(segments, context.segmentsInFlight);
            return new Shape(firstStep, steps, width, ceilDiv(segments, width));
        }
    }

    private final Shape shape;
    private final BlockLayout blocks;
    private final @Nullable Reducer reducer;
    private final TensorView input;
    private final TensorView output;
    private final int lastReducingStep;

    // The segment that locate() found.
    private int step;
    private long position;
    private long lengthBytes;

    private RingPipeline(
            RankContext context,
            Shape shape,
            BlockLayout blocks,
            @Nullable Reducer reducer,
            TensorView input,
            TensorView output) {
        super(
                context,
                LinkPurpose.COLLECTIVE,
                context.neighbour(1),
                context.neighbour(-1),
                shape.batches * shape.steps * shape.width,
                shape.width);
        this.shape = shape;
        this.blocks = blocks;
        this.reducer = reducer;
        this.input = input;
        this.output = output;
        this.lastReducingStep = context.size - 2;
    }

    static RingPipeline allReduce(RankContext context, Reducer reducer, TensorView input, TensorView output) {
        BlockLayout blocks = BlockLayout.even(input, context.size);
        return new RingPipeline(
                context, Shape.of(context, blocks, 0, 2 * (context.size - 1)), blocks, reducer, input, output);
    }

    static RingPipeline reduceScatter(RankContext context, Reducer reducer, TensorView input, TensorView output) {
        BlockLayout blocks = BlockLayout.even(input, context.size);
        return new RingPipeline(
                context, Shape.of(context, blocks, 0, context.size - 1), blocks, reducer, input, output);
    }

    /** Fills the blocks of the other ranks, from an output that holds this rank's own. */
    static RingPipeline allGather(RankContext context, BlockLayout blocks, TensorView output) {
        return new RingPipeline(
                context, Shape.of(context, blocks, context.size - 1, context.size - 1), blocks, null, output, output);
    }

    @Override
    void send(long index, long slot, PeerLink link) {
        locate(index, 1);
        if (step == shape.firstStep) {
            link.post(input.stage(position, lengthBytes, slot), lengthBytes);
        } else {
            link.post(
                    step <= lastReducingStep ? slot : output.receiveAddress(position, lengthBytes, slot), lengthBytes);
        }
    }

    /** In place, this memory may still be an earlier send's, but the peer has all of that before it can answer. */
    @Override
    void receive(long index, long slot, PeerLink link) {
        locate(index, 2);
        link.post(step <= lastReducingStep ? slot : output.receiveAddress(position, lengthBytes, slot), lengthBytes);
    }

    @Override
    void onReceived(long index, long slot) {
        locate(index, 2);
        if (step > lastReducingStep) {
            output.unstage(position, lengthBytes, slot);
            return;
        }
        boolean complete = step == lastReducingStep;
        boolean scatters = shape.steps == context.size - 1;
        boolean sentFromSlot = !complete || (!scatters && output.address(position, lengthBytes) == 0);
        long outputPosition = scatters ? position - blocks.startBytes(context.rank) : position;
        Objects.requireNonNull(reducer)
                .addOwn(
                        slot,
                        step + 1,
                        input,
                        position,
                        lengthBytes,
                        sentFromSlot,
                        complete ? output : null,
                        outputPosition);
    }

    private void locate(long index, int blocksBehind) {
        long row = index / shape.width;
        step = shape.firstStep + (int) (row % shape.steps);
        int block = context.ringRank(-blocksBehind - step);
        long blockBytes = blocks.sizeBytes(block);
        // Whole cache lines, which are also whole elements of any type.
        long strideBytes = ceilDiv(ceilDiv(blockBytes, shape.batches * shape.width), 64) * 64;
        long offset = Math.min(blockBytes, (row / shape.steps * shape.width + index % shape.width) * strideBytes);
        position = blocks.startBytes(block) + offset;
        lengthBytes = Math.min(strideBytes, blockBytes - offset);
    }
}
