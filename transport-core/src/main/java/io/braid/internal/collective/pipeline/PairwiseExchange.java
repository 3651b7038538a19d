package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.TensorView;

/** Two ranks exchange one block each: a step of a large allToAll. The shorter block ends in empty segments. */
final class PairwiseExchange extends Pipeline {
    private final long segmentBytes;
    private final TensorView input;
    private final TensorView output;

    /** Then nothing may be received into a segment, and the kernel may not read it, until it has been copied out. */
    private final boolean inPlace;

    PairwiseExchange(RankContext context, Peer partner, TensorView input, TensorView output) {
        super(
                new Neighbours(context.links, LinkPurpose.COLLECTIVE, partner, partner, 0, context.slots),
                ceilDiv(Math.max(input.sizeBytes(), output.sizeBytes()), context.segmentBytes),
                context.segmentsInFlight);
        this.segmentBytes = context.segmentBytes;
        this.input = input;
        this.output = output;
        this.inPlace = input.isSameMemory(output);
    }

    @Override
    void send(long index, long slot, PeerLink link) {
        long position = index * segmentBytes;
        if (inPlace) {
            input.read(position, null, slot, lengthBytes(input, position));
        }
        link.post(
                inPlace ? slot : input.stage(position, lengthBytes(input, position), slot),
                lengthBytes(input, position));
    }

    @Override
    void receive(long index, long slot, PeerLink link) {
        long position = index * segmentBytes;
        link.post(
                inPlace ? slot : output.receiveAddress(position, lengthBytes(output, position), slot),
                lengthBytes(output, position));
    }

    @Override
    void onReceived(long index, long slot) {
        long position = index * segmentBytes;
        if (inPlace) {
            output.write(position, null, slot, lengthBytes(output, position));
        } else {
            output.unstage(position, lengthBytes(output, position), slot);
        }
    }

    private long lengthBytes(TensorView block, long position) {
        return Math.max(0, Math.min(segmentBytes, block.sizeBytes() - position));
    }
}
