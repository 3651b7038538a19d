package io.braid.testing;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Messages whose every byte depends on their number and its place, so that any mix-up shows. */
public final class Payloads {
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
        return (number * 0x9e3779b97f4a7c15L + at + 1) * 0xbf58476d1ce4e5b9L;
    }
}
