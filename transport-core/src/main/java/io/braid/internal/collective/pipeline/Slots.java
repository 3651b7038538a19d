package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.progress.ScratchMemory;

/** Scratch memory for a few segments, which take the slots in turn. It is allocated by the driving thread on first use. */
final class Slots {
    /** The kernel copies and pins whole pages fastest. */
    private static final long PAGE_BYTES = 4096;

    final int count;
    final long slotBytes;
    private final ScratchMemory scratch;
    private long memory;

    Slots(ScratchMemory scratch, int count, long slotBytes) {
        this.scratch = scratch;
        this.count = count;
        this.slotBytes = slotBytes;
    }

    /** As many slots, in memory that the caller has allocated. */
    Slots at(long address) {
        Slots moved = new Slots(scratch, count, slotBytes);
        moved.memory = address;
        return moved;
    }

    long sizeBytes() {
        return count * slotBytes;
    }

    /** The slot of a segment. */
    long address(long index) {
        if (memory == 0) {
            memory = (scratch.allocate(sizeBytes() + PAGE_BYTES) + PAGE_BYTES - 1) & -PAGE_BYTES;
        }
        return memory + Math.floorMod(index, count) * slotBytes;
    }
}
