package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The ring of the hosts' leaders, for large allReduce, reduceScatter and allGather.
 *
 * <p>In step s, host h of H sends block h - 1 - s to the next host and receives block h - 2 - s. Steps 0 to H - 2
 * reduce, and leave block h complete on host h; steps H - 1 to 2H - 3 pass the complete blocks round. A batch of a few
 * segments of each block goes through all steps before the next batch starts, which bounds the scratch memory.
 */
final class RingPipeline extends Pipeline {
    /**
     * Which steps run, and so the order in which the ring needs and yields segments.
     *
     * @param own one row of this host's block
     */
    record Schedule(Segments.Batched own, boolean reduces, boolean gathers) {
        Segments.Batched inputs() {
            return reduces ? own.withRows(1, own.hosts()) : own;
        }

        Segments.Batched results() {
            return gathers ? own.withRows(0, own.hosts()) : own;
        }

        private Segments.Batched sends() {
            return own.withRows(reduces ? 1 : 0, (reduces && gathers ? 2 : 1) * (own.hosts() - 1));
        }
    }

    private final Placement placement;
    private final int host;
    private final int hostRanks;
    private final @Nullable Reducer reducer;
    private final boolean gathers;
    private final int reducingRows;
    private final Segments.Batched sends;
    private final Segments.Batched receives;
    private final Segments.Batched inputOrder;
    private final Segments.Batched resultOrder;
    private final SegmentQueue inputs;
    private final SegmentQueue results;

    /**
     * @param inputs of the whole host. If in slots, there must be more of them than the segments in a row
     * @param results in the whole output if the schedule gathers
     */
    RingPipeline(
            RankContext context,
            Schedule schedule,
            @Nullable Reducer reducer,
            SegmentQueue inputs,
            SegmentQueue results) {
        super(context.ring, schedule.sends().count(), schedule.own.width());
        this.placement = context.placement;
        this.host = context.host;
        this.hostRanks = context.hostRanks;
        this.reducer = reducer;
        this.gathers = schedule.gathers;
        this.reducingRows = schedule.reduces ? placement.hosts() - 1 : 0;
        this.sends = schedule.sends();
        this.receives = sends.withRows(1, sends.rows());
        this.inputOrder = schedule.inputs();
        this.resultOrder = schedule.results();
        this.inputs = inputs;
        this.results = results;
    }

    @Override
    boolean canSend(long index) {
        return sends.row(index) > 0 || inputs.has(sends.indexIn(inputOrder, index));
    }

    @Override
    void send(long index, long slot, PeerLink link) {
        int row = sends.row(index);
        long position = sends.position(index);
        long lengthBytes = sends.lengthBytes(index);
        if (row == 0) {
            link.post(inputs.stage(sends.indexIn(inputOrder, index), position, lengthBytes, slot), lengthBytes);
        } else {
            link.post(address(row, position, lengthBytes, slot), lengthBytes);
        }
    }

    /** In place, this memory may still be an earlier send's, but the peer has all of that before it can answer. */
    @Override
    void receive(long index, long slot, PeerLink link) {
        long lengthBytes = receives.lengthBytes(index);
        link.post(address(receives.row(index), receives.position(index), lengthBytes, slot), lengthBytes);
    }

    @Override
    boolean canTake(long index) {
        int row = receives.row(index);
        return row >= reducingRows
                || (inputs.has(receives.indexIn(inputOrder, index))
                        && (row < reducingRows - 1 || results.hasRoomFor(receives.indexIn(resultOrder, index))));
    }

    /** A batch's first row has been sent by now, so both queues are dealt with up to this segment. */
    @Override
    void onReceived(long index, long slot) {
        int row = receives.row(index);
        long position = receives.position(index);
        long lengthBytes = receives.lengthBytes(index);
        if (row < reducingRows - 1) {
            reduce(index, slot, true, null, 0);
            return;
        }
        long result = receives.indexIn(resultOrder, index);
        if (row < reducingRows) {
            boolean sentFromSlot = gathers && address(reducingRows, position, lengthBytes, slot) == slot;
            reduce(index, slot, sentFromSlot, results.memory, results.place(result, position));
        } else {
            results.memory.unstage(position, lengthBytes, slot);
        }
        results.written = result + 1;
    }

    private void reduce(long index, long slot, boolean keep, @Nullable TensorView output, long outputPlace) {
        long input = receives.indexIn(inputOrder, index);
        Objects.requireNonNull(reducer)
                .addOwn(
                        slot,
                        placement.ranksBetween(receives.block(index), host),
                        inputs.memory,
                        hostRanks,
                        inputs.place(input, receives.position(index)),
                        receives.lengthBytes(index),
                        keep,
                        output,
                        outputPlace);
        inputs.read = input + 1;
    }

    /** Partial results travel in slots, and complete ones at their place in the output if they can. */
    private long address(int row, long position, long lengthBytes, long slot) {
        return row < reducingRows ? slot : results.memory.receiveAddress(position, lengthBytes, slot);
    }
}
