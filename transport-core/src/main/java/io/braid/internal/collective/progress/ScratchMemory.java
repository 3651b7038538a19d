package io.braid.internal.collective.progress;

import io.braid.internal.util.Memory;
import java.util.HashSet;
import java.util.Set;

/** The native memory of a group's operations, allocated on first use. Only for the driving thread. */
public final class ScratchMemory {
    private static final long PAGE_BYTES = 4096;

    private final long firstMessageBytes;
    private final long pipelineBytes;
    private final Set<Long> allocations = new HashSet<>();
    private long firstMessages;
    private long pipeline;

    public ScratchMemory(long firstMessageBytes, long pipelineBytes) {
        this.firstMessageBytes = firstMessageBytes;
        this.pipelineBytes = pipelineBytes;
    }

    /** Room for the first message that a collective sends. */
    public long sendBuffer() {
        if (firstMessages == 0) {
            firstMessages = allocate(2 * firstMessageBytes);
        }
        return firstMessages;
    }

    /** Room for the first message that a collective receives. */
    public long receiveBuffer() {
        return sendBuffer() + firstMessageBytes;
    }

    /** The slots of the collectives' pipelines. They start on a page, which the kernel copies and pins fastest. */
    public long pipelineSlots() {
        if (pipeline == 0) {
            pipeline = (allocate(pipelineBytes + PAGE_BYTES) + PAGE_BYTES - 1) & -PAGE_BYTES;
        }
        return pipeline;
    }

    public long pipelineBytes() {
        return pipelineBytes;
    }

    /** Memory for one operation, which lasts until {@link #free} or the end of the group. */
    public long allocate(long sizeBytes) {
        long address = Memory.allocate(sizeBytes);
        allocations.add(address);
        return address;
    }

    public void free(long address) {
        allocations.remove(address);
        Memory.free(address);
    }

    /** No link may still borrow the memory, and no operation may advance after this. */
    void freeAll() {
        allocations.forEach(Memory::free);
        allocations.clear();
    }
}
