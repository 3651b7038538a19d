package io.braid.internal.wire;

import io.braid.internal.util.Memory;
import java.nio.ByteOrder;

/**
 * The frame header, little-endian. Only DATA and PING have a body.
 *
 * <pre>
 *  0      1       2     4        8             16             24         32      36    40     44       48
 *  | type | flags | 0 0 | length | a           | b            | c        | block | 0.. | body | header |
 *    DATA           body length    message       offset         total      size          checksums
 *    PING           body length    wanted
 *    RETIRE                        stream id
 *    ACK    spare time             stream bytes  posted         all bytes
 *    RETIRED                       stream id     stream bytes
 *    CLOSE  reason                 messages      message size   capacity
 * </pre>
 *
 * The sender writes the first three types, the receiver the next two, and either a CLOSE. A chunk that is compressed has
 * the size of its block, and any other has 0 there.
 */
public final class FrameHeader {
    public static final int HEADER_BYTES = 48;

    private static final int BLOCK_SIZE = 32;
    private static final int BODY_CHECKSUM = 40;
    private static final int HEADER_CHECKSUM = 44;

    public static final int DATA = 1;
    public static final int PING = 2;
    public static final int RETIRE = 3;
    public static final int ACK = 4;
    public static final int RETIRED = 5;
    public static final int CLOSE = 6;

    /** The receiver acknowledges this frame at once. */
    public static final int ACK_NOW = 1;

    /** The chunk's message spends credit and needs no grant. */
    public static final int INLINE = 2;

    /** An ACK's flags are the receiver's spare time for compressed chunks, in these parts of a core. */
    public static final double SPARE_TIME_PER_CORE = 100;

    /** On RETIRED: the receiver has no record of that stream. */
    public static final int UNKNOWN = 1;

    public static final int MAX_CHUNK_BYTES = 16 << 20;
    public static final int MAX_INLINE_BYTES = 2 << 20;
    public static final int MAX_PADDING_BYTES = 64 << 10;

    /** What a sender may have inline beyond the receives that it knows to be posted. */
    public static final int CREDIT_BYTES = 16 << 20;

    public static final int CREDIT_MESSAGES = 256;

    private static final boolean SWAP = ByteOrder.nativeOrder().equals(ByteOrder.BIG_ENDIAN);

    private FrameHeader() {}

    public static void put(long header, int type, int flags, int length, long a, long b, long c) {
        Memory.putLong(header, little(type | (long) flags << 8 | (long) length << 32));
        Memory.putLong(header + 8, little(a));
        Memory.putLong(header + 16, little(b));
        Memory.putLong(header + 24, little(c));
        Memory.putLong(header + BLOCK_SIZE, 0);
        Memory.putLong(header + BODY_CHECKSUM, 0);
    }

    public static void putBlockBytes(long header, int blockBytes) {
        Memory.putInt(header + BLOCK_SIZE, little(blockBytes));
    }

    /**
     * Completes a header. Its checksum includes how many frames came before it on the stream, so a frame that is
     * missing, repeated or misplaced shows too.
     */
    public static void putChecksums(long header, long body, int frameNumber, Checksum checksum) {
        int length = (int) length(header);
        Memory.putInt(header + BODY_CHECKSUM, little(length == 0 ? 0 : checksum.of(body, length)));
        Memory.putInt(header + HEADER_CHECKSUM, little(checksum.of(header, HEADER_CHECKSUM) ^ frameNumber));
    }

    public static boolean isIntact(long header, int frameNumber, Checksum checksum) {
        return little(Memory.getInt(header + HEADER_CHECKSUM)) == (checksum.of(header, HEADER_CHECKSUM) ^ frameNumber);
    }

    public static int bodyChecksum(long header) {
        return little(Memory.getInt(header + BODY_CHECKSUM));
    }

    public static int type(long header) {
        return Memory.getByte(header) & 0xff;
    }

    public static int flags(long header) {
        return Memory.getByte(header + 1) & 0xff;
    }

    public static long length(long header) {
        return little(Memory.getLong(header)) >>> 32;
    }

    public static long blockBytes(long header) {
        return Integer.toUnsignedLong(little(Memory.getInt(header + BLOCK_SIZE)));
    }

    public static long a(long header) {
        return little(Memory.getLong(header + 8));
    }

    public static long b(long header) {
        return little(Memory.getLong(header + 16));
    }

    public static long c(long header) {
        return little(Memory.getLong(header + 24));
    }

    private static int little(int value) {
        return SWAP ? Integer.reverseBytes(value) : value;
    }

    private static long little(long value) {
        return SWAP ? Long.reverseBytes(value) : value;
    }
}
