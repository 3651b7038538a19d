package io.braid.internal.wire;

import io.braid.internal.util.Memory;
import org.agrona.collections.LongArrayList;
import org.jspecify.annotations.Nullable;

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

    /** A body that is written right after its checksum was taken is still in the cache. */
    private static final int MAX_BATCH_BYTES = 256 << 10;

    private final long segments = Memory.allocate(MAX_SEGMENTS * SEGMENT_BYTES + SCRATCH_BYTES);
    private final long scratch = segments + MAX_SEGMENTS * SEGMENT_BYTES;
    private int scratchBytes;
    private int first;
    private int end;
    private int zeroCopyIndex = Integer.MAX_VALUE;
    private int batchBytes;
    private long writtenBytes;

    // The frames that still lack their checksums: the address of each header, and of its body.
    private final LongArrayList unchecked = new LongArrayList();
    private final @Nullable Checksum checksum;
    private int frameNumber;

    /** @param checked whether frames get checksums */
    public IoVector(boolean checked) {
        checksum = checked ? new Checksum() : null;
    }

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
            batchBytes = 0;
        }
    }

    /** Whether another frame fits. Nothing may follow a zero-copy payload. */
    public boolean hasRoom() {
        return zeroCopyIndex == Integer.MAX_VALUE
                && batchBytes < MAX_BATCH_BYTES
                && end + 2 <= MAX_SEGMENTS
                && scratchBytes + FrameHeader.HEADER_BYTES + MAX_MERGED_BYTES <= SCRATCH_BYTES;
    }

    /** Returns the header, which may be added to until {@link #addChecksums}. */
    public long addHeader(int type, int flags, int length, long a, long b, long c) {
        long header = extendScratch(FrameHeader.HEADER_BYTES);
        FrameHeader.put(header, type, flags, length, a, b, c);
        if (checksum != null) {
            unchecked.addLong(header);
            unchecked.addLong(header + FrameHeader.HEADER_BYTES);
        }
        return header;
    }

    public void addBody(long address, int length) {
        if (length > MAX_MERGED_BYTES) {
            addSegment(address, length);
        } else if (length > 0) {
            Memory.copy(address, extendScratch(length), length);
        }
    }

    /** Adds a payload that is large enough to be sent without a copy. */
    public void addZeroCopyBody(long address, int length) {
        zeroCopyIndex = end;
        addSegment(address, length);
    }

    private void addSegment(long address, int length) {
        set(end++, address, length);
        batchBytes += length;
        if (checksum != null) {
            unchecked.setLong(unchecked.size() - 1, address);
        }
    }

    /**
     * Comes between adding frames and writing them. It reads every body, so it is kept outside the link's lock.
     *
     * <p>It also makes it safe to send the caller's pages by reference. The kernel may read those at any later time,
     * even after the link has ended and the caller has reused them. The chunk then fails its check.
     */
    public void addChecksums() {
        for (int i = 0; checksum != null && i < unchecked.size(); i += 2) {
            FrameHeader.putChecksums(unchecked.getLong(i), unchecked.getLong(i + 1), frameNumber++, checksum);
        }
        unchecked.clear();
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
