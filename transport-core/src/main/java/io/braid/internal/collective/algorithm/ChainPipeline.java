package io.braid.internal.collective.algorithm;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import org.jspecify.annotations.Nullable;

/** A chain of ranks, each passing segments on as they come: for large broadcast and reduce, and between two ranks. */
final class ChainPipeline extends Pipeline {
    private final TensorView data;
    private final boolean first;
    private final @Nullable Reducer reducer;
    private final int ranksBefore;
    private final @Nullable TensorView output;
    private final long ownScratch;

    private ChainPipeline(
            RankContext context,
            LinkPurpose purpose,
            @Nullable Peer to,
            @Nullable Peer from,
            TensorView data,
            @Nullable Reducer reducer,
            int ranksBefore,
            @Nullable TensorView output,
            long ownScratch) {
        super(context, purpose, to, from, ceilDiv(data.sizeBytes(), context.segmentBytes), 0);
        this.data = data;
        this.first = from == null;
        this.reducer = reducer;
        this.ranksBefore = ranksBefore;
        this.output = output;
        this.ownScratch = ownScratch;
    }

    static ChainPipeline broadcast(RankContext context, TensorView data, int root) {
        return alongRing(context, root, data, null, null);
    }

    /** @param output null on all ranks but the root */
    static ChainPipeline reduce(
            RankContext context, Reducer reducer, TensorView input, @Nullable TensorView output, int root) {
        return alongRing(context, (root + 1) % context.size, input, reducer, output);
    }

    /** A chain of two that runs beside the collectives, and so brings its own scratch memory. */
    static ChainPipeline pointToPoint(RankContext context, TensorView data, Peer peer, boolean sending, long scratch) {
        return ofTwo(context, LinkPurpose.POINT_TO_POINT, data, peer, sending, scratch);
    }

    /** A chain of two within a collective. */
    static ChainPipeline direct(RankContext context, TensorView data, int otherRank, boolean sending) {
        return ofTwo(context, LinkPurpose.COLLECTIVE, data, context.member(otherRank), sending, 0);
    }

    private static ChainPipeline ofTwo(
            RankContext context, LinkPurpose purpose, TensorView data, Peer peer, boolean sending, long scratch) {
        return new ChainPipeline(
                context, purpose, sending ? peer : null, sending ? null : peer, data, null, 0, null, scratch);
    }

    private static ChainPipeline alongRing(
            RankContext context, int head, TensorView data, @Nullable Reducer reducer, @Nullable TensorView output) {
        int place = Math.floorMod(context.rank - head, context.size);
        Peer to = place == context.size - 1 ? null : context.neighbour(1);
        Peer from = place == 0 ? null : context.neighbour(-1);
        return new ChainPipeline(context, LinkPurpose.COLLECTIVE, to, from, data, reducer, place, output, 0);
    }

    @Override
    long scratch() {
        return ownScratch == 0 ? super.scratch() : ownScratch;
    }

    @Override
    void send(long index, long slot, PeerLink link) {
        if (first) {
            link.post(data.stage(index * context.segmentBytes, lengthBytes(index), slot), lengthBytes(index));
        } else {
            receive(index, slot, link);
        }
    }

    /** Also names the memory from which a segment is passed on. */
    @Override
    void receive(long index, long slot, PeerLink link) {
        long lengthBytes = lengthBytes(index);
        link.post(
                reducer == null ? data.receiveAddress(index * context.segmentBytes, lengthBytes, slot) : slot,
                lengthBytes);
    }

    @Override
    void onReceived(long index, long slot) {
        long position = index * context.segmentBytes;
        if (reducer == null) {
            data.unstage(position, lengthBytes(index), slot);
        } else {
            reducer.addOwn(slot, ranksBefore, data, position, lengthBytes(index), output == null, output, position);
        }
    }

    private long lengthBytes(long index) {
        return Math.min(context.segmentBytes, data.sizeBytes() - index * context.segmentBytes);
    }
}
