package io.braid.internal.protocol;

import io.braid.internal.spi.Channel;

/**
 * One end's requests, by message number. Always {@code taken <= finished <= posted}. The posting thread takes finished
 * ones without the link's lock.
 */
abstract class RequestWindow {
    long posted;
    volatile long finished;
    volatile long taken;

    abstract long messageBytes(long number);

    /** Whether this unfinished request uses the caller's memory in that range. */
    abstract boolean overlaps(long number, long address, long sizeBytes);

    final boolean hasFinished() {
        return taken < finished;
    }

    /** The size of the oldest finished request, which is removed, or {@link Channel#PENDING}. */
    final long take() {
        long oldest = taken;
        if (oldest == finished) {
            return Channel.PENDING;
        }
        long sizeBytes = messageBytes(oldest);
        taken = oldest + 1;
        return sizeBytes;
    }

    final int openCount() {
        return (int) (posted - taken);
    }

    final boolean borrows(long address, long sizeBytes) {
        for (long number = finished; number < posted; number++) {
            if (overlaps(number, address, sizeBytes)) {
                return true;
            }
        }
        return false;
    }
}
