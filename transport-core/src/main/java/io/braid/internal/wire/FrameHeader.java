package io.braid.internal.wire;

import io.braid.internal.util.Memory;
import java.nio.ByteOrder;

/**
 * The frame header, little-endian. Only DATA and PING have a body.
 *
 * <pre>
 *  0      1       2     4        8             16              24         32
 *  | type | flags | 0 0 | length | a           | b             | c        |
 *    DATA           body length    message       offset          total      sender to receiver
 *    LEASE                         expiry
 *    SEAL                          link id
 *    PING           body length    wanted
 *    RETIRE                        stream id
 *    ACK                           stream bytes  posted          all bytes  receiver to sender
 *    RETIRED                       stream id     stream bytes
 *    CLOSE  reason                 messages      message size    capacity   either way
 * </pre>
 */
public final class FrameHeader {
    public static final int HEADER_BYTES = 32;

    public static final int DATA = 1;
    public static final int SEAL = 2;
    public static final int PING = 3;
    public static final int RETIRE = 4;
    public static final int ACK = 5;
    public static final int RETIRED = 6;
    public static final int CLOSE = 7;
    public static final int LEASE = 8;

    /** The receiver acknowledges this frame at once. */
    public static final int ACK_NOW = 1;

    /** The chunk's message spends credit and needs no grant. */
    public static final int INLINE = 2;

    /** The chunk counts only if an intact SEAL follows it. Only earlier releases send it. */
    public static final int SEALED = 4;

    /** On RETIRED: the receiver has no record of that stream. */
    public static final int UNKNOWN = 1;

    /** On ACK: the length field holds the expiry of a lease that the sender may use. */
    public static final int OFFERS_LEASE = 1;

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

    public static long a(long header) {
        return little(Memory.getLong(header + 8));
    }

    public static long b(long header) {
        return little(Memory.getLong(header + 16));
    }

    public static long c(long header) {
        return little(Memory.getLong(header + 24));
    }

    private static long little(long value) {
        return SWAP ? Long.reverseBytes(value) : value;
    }
}
