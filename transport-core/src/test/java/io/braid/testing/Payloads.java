package io.braid.testing;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Messages whose every byte depends on their number and its place, so that any mix-up shows. */
public final class Payloads {
    /** Added to a number, it makes a message that shrinks as bfloat16 does. Others are noise. */
    public static final long COMPRESSIBLE = 1L << 40;

    private Payloads() {}

    public static ByteBuffer of(long number, int sizeBytes) {
        return fill(ByteBuffer.allocateDirect(sizeBytes), number, sizeBytes);
    }

    /** Writes the message at the start of the buffer, and sets the limit to its end. */
    public static ByteBuffer fill(ByteBuffer buffer, long number, int sizeBytes) {
        buffer.clear().order(ByteOrder.LITTLE_ENDIAN);
        int at = 0;
        for (; at + Long.BYTES <= sizeBytes; at += Long.BYTES) {
            buffer.putLong(at, word(number, at));
        }
        for (; at < sizeBytes; at++) {
            buffer.put(at, (byte) word(number, at));
        }
        return buffer.limit(sizeBytes);
    }

    public static boolean matches(ByteBuffer buffer, long number, int sizeBytes) {
        buffer.order(ByteOrder.LITTLE_ENDIAN);
        boolean same = true;
        int at = 0;
        for (; at + Long.BYTES <= sizeBytes; at += Long.BYTES) {
            same &= buffer.getLong(at) == word(number, at);
        }
        for (; at < sizeBytes; at++) {
            same &= buffer.get(at) == (byte) word(number, at);
        }
        return same;
    }

    private static long word(long number, int at) {
        long mixed = (number * 0x9e3779b97f4a7c15L + at + 1) * 0xbf58476d1ce4e5b9L;
        mixed = (mixed ^ mixed >>> 32) * 0x94d049bb133111ebL;
        return (mixed ^ mixed >>> 32) & (number >>> 40 == 1 ? 0x07ff_07ff_07ff_07ffL : -1);
    }
}
