package io.braid.internal.wire;

import io.braid.internal.util.Memory;

/**
 * What a stream writes next: an array of {@code struct iovec} that points at headers here and at payloads where they
 * lie. It belongs to the stream's current owner, and is refilled only when empty.
 */
public final class IoVector {
    public static final int SEGMENT_BYTES = 16;

    private static final int MAX_SEGMENTS = 32;
    private static final int SCRATCH_BYTES = 3072;

    /** Copying this much behind its header is cheaper than a second segment. */
    private static final int MAX_MERGED_BYTES = 1024;

    private final long segments = Memory.allocate(MAX_SEGMENTS * SEGMENT_BYTES + SCRATCH_BYTES);
    private final long scratch = segments + MAX_SEGMENTS * SEGMENT_BYTES;
    private int scratchBytes;
    private int first;
    private int end;
    private int zeroCopyIndex = Integer.MAX_VALUE;
    private boolean leased;
    private long writtenBytes;

    public boolean isEmpty() {
        return first == end;
    }

    /** The number of segments left. */
    public int count() {
        return end - first;
    }

    /** How many of those come before the large bulk payload that may be sent without a copy; all, if there is none. */
    public int countBeforeZeroCopy() {
        return Math.max(0, Math.min(zeroCopyIndex, end) - first);
    }

    /** How many of the next {@code bytes} belong to that payload. */
    public long zeroCopyBytesAmong(long bytes) {
        if (zeroCopyIndex < first || zeroCopyIndex >= end) {
            return 0;
        }
        long left = bytes;
        for (int index = 0; index < zeroCopyIndex - first; index++) {
            left -= length(index);
        }
        return Math.max(0, Math.min(left, length(zeroCopyIndex - first)));
    }

    /** Whether that payload has a {@link Lease}, without which it must be copied. */
    public boolean isLeased() {
        return leased;
    }

    /** The address of the first segment's {@code iovec}. */
    public long iovec() {
        return segments + (long) first * SEGMENT_BYTES;
    }

    public long address(int index) {
        return Memory.getLong(iovec() + (long) index * SEGMENT_BYTES);
    }

    public int length(int index) {
        return (int) Memory.getLong(iovec() + (long) index * SEGMENT_BYTES + 8);
    }

    /** The stream's position: all bytes consumed so far. */
    public long writtenBytes() {
        return writtenBytes;
    }

    /** Drops the bytes that the socket took. */
    public void consume(long bytes) {
        writtenBytes += bytes;
        long left = bytes;
        while (left > 0 && left >= length(0)) {
            left -= length(0);
            first++;
        }
        if (left > 0) {
            set(first, address(0) + left, length(0) - left);
        } else if (first == end) {
            first = 0;
            end = 0;
            scratchBytes = 0;
            zeroCopyIndex = Integer.MAX_VALUE;
            leased = false;
        }
    }

    /** Whether another frame fits. Nothing may follow a zero-copy payload. */
    public boolean hasRoom() {
        return zeroCopyIndex == Integer.MAX_VALUE
                && end + 2 <= MAX_SEGMENTS
                && scratchBytes + 2 * FrameHeader.HEADER_BYTES + MAX_MERGED_BYTES <= SCRATCH_BYTES;
    }

    public void addHeader(int type, int flags, int length, long a, long b, long c) {
        FrameHeader.put(extendScratch(FrameHeader.HEADER_BYTES), type, flags, length, a, b, c);
    }

    public void addBody(long address, int length) {
        if (length > MAX_MERGED_BYTES) {
            set(end++, address, length);
        } else if (length > 0) {
            Memory.copy(address, extendScratch(length), length);
        }
    }

    /** Adds a payload that is large enough to be sent without a copy. */
    public void addZeroCopyBody(long address, int length, boolean hasLease) {
        zeroCopyIndex = end;
        set(end++, address, length);
        leased = hasLease;
    }

    public void free() {
        Memory.free(segments);
    }

    private long extendScratch(int length) {
        long at = scratch + scratchBytes;
        scratchBytes += length;
        int last = count() - 1;
        if (last >= 0 && address(last) + length(last) == at) {
            set(end - 1, address(last), (long) length(last) + length);
        } else {
            set(end++, at, length);
        }
        return at;
    }

    private void set(int index, long address, long length) {
        Memory.putLong(segments + (long) index * SEGMENT_BYTES, address);
        Memory.putLong(segments + (long) index * SEGMENT_BYTES + 8, length);
    }
}
