package io.braid.internal.collective.algorithm;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.TensorView;

/** Two ranks exchange one block each: a step of a large allToAll. */
final class PairwiseExchange extends Pipeline {
    private final TensorView input;
    private final TensorView output;

    /** Then nothing may be received into a segment, and the kernel may not read it, until it has been copied out. */
    private final boolean inPlace;

    PairwiseExchange(RankContext context, Peer partner, TensorView input, TensorView output) {
        super(
                context,
                LinkPurpose.COLLECTIVE,
                partner,
                partner,
                ceilDiv(input.sizeBytes(), context.segmentBytes),
                context.segmentsInFlight);
        this.input = input;
        this.output = output;
        this.inPlace = input.isSameMemory(output);
    }

    @Override
    void send(long index, long slot, PeerLink link) {
        long position = index * context.segmentBytes;
        if (inPlace) {
            input.read(position, null, slot, lengthBytes(position));
        }
        link.post(inPlace ? slot : input.stage(position, lengthBytes(position), slot), lengthBytes(position));
    }

    @Override
    void receive(long index, long slot, PeerLink link) {
        long position = index * context.segmentBytes;
        link.post(inPlace ? slot : output.receiveAddress(position, lengthBytes(position), slot), lengthBytes(position));
    }

    @Override
    void onReceived(long index, long slot) {
        long position = index * context.segmentBytes;
        if (inPlace) {
            output.write(position, null, slot, lengthBytes(position));
        } else {
            output.unstage(position, lengthBytes(position), slot);
        }
    }

    private long lengthBytes(long position) {
        return Math.min(context.segmentBytes, input.sizeBytes() - position);
    }
}
