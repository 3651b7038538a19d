package io.braid.internal.bridge.link;

import io.braid.UsageException;
import io.braid.internal.spi.Channel;

/** The memory of a link's open requests, by their numbers since the link began. It grows, and never shrinks. */
public final class RequestQueue {
    /** Two entries a request: its address and its size. */
    private long[] entries = new long[2 * 16];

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
        if (2 * (end - first) == entries.length) {
            long[] larger = new long[2 * entries.length];
            for (long number = first; number < end; number++) {
                System.arraycopy(entries, slot(number), larger, (int) (2 * number) & (larger.length - 1), 2);
            }
            entries = larger;
        }
        entries[slot(end)] = address;
        entries[slot(end) + 1] = sizeBytes;
        end++;
    }

    public long address(long number) {
        return entries[slot(number)];
    }

    public long sizeBytes(long number) {
        return entries[slot(number) + 1];
    }

    void resize(long number, long sizeBytes) {
        entries[slot(number) + 1] = sizeBytes;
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

    private int slot(long number) {
        return (int) (2 * number) & (entries.length - 1);
    }
}
