package io.braid.internal.collective.progress;

import io.braid.internal.util.Memory;
import java.util.HashSet;
import java.util.Set;

/** The native memory of a group's operations, allocated on first use. Only for the driving thread. */
public final class ScratchMemory {
    private final long firstMessageBytes;
    private final Set<Long> allocations = new HashSet<>();
    private long firstMessages;

    public ScratchMemory(long firstMessageBytes) {
        this.firstMessageBytes = firstMessageBytes;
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

    /** Memory that lasts until {@link #free} or the end of the group. */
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
