package io.braid.internal.collective.pipeline;

import io.braid.collective.DataType;
import io.braid.internal.collective.reduce.TensorView;
import org.jspecify.annotations.Nullable;

/**
 * Segments that one pipeline of a rank hands to the next, in an order that both know. They lie at their places in a
 * tensor, or else in a few slots, which the writer has to wait for.
 */
final class SegmentQueue {
    final TensorView memory;

    /** How many segments are there. The writer raises it. */
    long written;

    /** How many the reader is done with. */
    long read;

    private final long startBytes;
    private final @Nullable Slots slots;

    private SegmentQueue(TensorView memory, long startBytes, @Nullable Slots slots) {
        this.memory = memory;
        this.startBytes = startBytes;
        this.slots = slots;
    }

    /** A tensor whose segments are all there. */
    static SegmentQueue of(TensorView tensor) {
        SegmentQueue queue = into(tensor, 0);
        queue.written = Long.MAX_VALUE;
        return queue;
    }

    /** @param startBytes the position at which this part of the whole tensor begins */
    static SegmentQueue into(TensorView part, long startBytes) {
        return new SegmentQueue(part, startBytes, null);
    }

    /** For the driving thread. */
    static SegmentQueue into(Slots slots) {
        return new SegmentQueue(TensorView.ofAddress(slots.address(0), slots.sizeBytes(), DataType.INT8), 0, slots);
    }

    boolean isInSlots() {
        return slots != null;
    }

    boolean has(long index) {
        return index < written;
    }

    boolean hasRoomFor(long index) {
        return slots == null || index < read + slots.count;
    }

    /** Where in {@link #memory} the segment with this index and position lies. */
    long place(long index, long position) {
        return slots == null ? position - startBytes : slots.address(index) - slots.address(0);
    }

    /** As {@link TensorView#stage}. The send needs no slot of this queue, so the reader is then done with the segment. */
    long stage(long index, long position, long lengthBytes, long sendSlot) {
        if (slots == null) {
            return memory.stage(place(index, position), lengthBytes, sendSlot);
        }
        memory.read(place(index, position), null, sendSlot, lengthBytes);
        return sendSlot;
    }
}
