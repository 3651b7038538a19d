package io.braid.internal.bridge.link;

import io.braid.UsageException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.SlotRing;

/** The memory of a link's open requests, by their numbers since the link began. It grows, and never shrinks. */
public final class RequestQueue {
    private static final class Slot {
        long address;
        long sizeBytes;
    }

    private final SlotRing<Slot> slots = new SlotRing<>(Slot::new);
    private long first;
    private long end;

    /** The number of the oldest request. */
    long first() {
        return first;
    }

    /** The number that the next request gets. */
    public long end() {
        return end;
    }

    public void add(long address, long sizeBytes) {
        if (end - first == Channel.MAX_OPEN_REQUESTS) {
            throw new UsageException("a link can have " + Channel.MAX_OPEN_REQUESTS
                    + " open requests, and this one has that many: wait for some to complete");
        }
        if (sizeBytes < 0 || sizeBytes > Channel.MAX_MESSAGE_BYTES) {
            throw new UsageException(
                    "a message has 0 to " + Channel.MAX_MESSAGE_BYTES + " bytes, and this one has " + sizeBytes);
        }
        Slot slot = slots.claim(first, end++);
        slot.address = address;
        slot.sizeBytes = sizeBytes;
    }

    public long address(long number) {
        return slots.at(number).address;
    }

    public long sizeBytes(long number) {
        return slots.at(number).sizeBytes;
    }

    void resize(long number, long sizeBytes) {
        slots.at(number).sizeBytes = sizeBytes;
    }

    /** Removes the oldest request and returns its size. */
    long remove() {
        return sizeBytes(first++);
    }

    /** Whether any request from number {@code from} on has a byte in this range. */
    public boolean touches(long from, long address, long sizeBytes) {
        for (long number = from; number < end; number++) {
            long start = Math.max(address, address(number));
            if (start < Math.min(address + sizeBytes, address(number) + sizeBytes(number))) {
                return true;
            }
        }
        return false;
    }
}
