package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import java.util.Arrays;
import org.agrona.UnsafeAccess;

/**
 * The four planes of one block. A <em>group</em> is 32 bytes of the block, which give each plane one 64-bit word. Within
 * that word the bytes stand in the order that is cheapest to make.
 */
final class Planes {
    static final int COUNT = 4;
    static final int GROUP_BYTES = COUNT * Long.BYTES;

    /** A decoder may write this far beyond a plane's end. It also keeps the planes in different sets of the cache. */
    static final int SLACK_BYTES = 192;

    /** The offset of any long[]'s first element. */
    static final long BASE = UnsafeAccess.UNSAFE.arrayBaseOffset(long[].class);

    private static final int STRIDE = (BlockCodec.MAX_BYTES / COUNT + SLACK_BYTES) / Long.BYTES;
    private static final long EVEN_BYTES = 0x00ff_00ff_00ff_00ffL;
    private static final long EVEN_SHORTS = 0x0000_ffff_0000_ffffL;

    final long[] words = new long[COUNT * STRIDE];

    /** Where a plane starts in {@link #words}. */
    static int index(int plane) {
        return plane * STRIDE;
    }

    /** The same, for raw access. */
    static long offset(int plane) {
        return BASE + (long) index(plane) * Long.BYTES;
    }

    void split(long block, int groups) {
        long[] to = words;
        long from = block;
        for (int i = 0; i < groups; i++, from += GROUP_BYTES) {
            long a = Memory.getLong(from);
            long b = Memory.getLong(from + 8);
            long swapped = ((a >>> 8) ^ b) & EVEN_BYTES;
            a ^= swapped << 8;
            b ^= swapped;
            long c = Memory.getLong(from + 16);
            long d = Memory.getLong(from + 24);
            swapped = ((c >>> 8) ^ d) & EVEN_BYTES;
            c ^= swapped << 8;
            d ^= swapped;
            swapped = ((a >>> 16) ^ c) & EVEN_SHORTS;
            to[i] = a ^ (swapped << 16);
            to[i + 2 * STRIDE] = c ^ swapped;
            swapped = ((b >>> 16) ^ d) & EVEN_SHORTS;
            to[i + STRIDE] = b ^ (swapped << 16);
            to[i + 3 * STRIDE] = d ^ swapped;
        }
    }

    /** Undoes {@link #split}. It writes each word of the block once, and whole. */
    void merge(long block, int groups) {
        long[] from = words;
        long to = block;
        for (int i = 0; i < groups; i++, to += GROUP_BYTES) {
            long a = from[i];
            long c = from[i + 2 * STRIDE];
            long swapped = ((a >>> 16) ^ c) & EVEN_SHORTS;
            a ^= swapped << 16;
            c ^= swapped;
            long b = from[i + STRIDE];
            long d = from[i + 3 * STRIDE];
            swapped = ((b >>> 16) ^ d) & EVEN_SHORTS;
            b ^= swapped << 16;
            d ^= swapped;
            swapped = ((a >>> 8) ^ b) & EVEN_BYTES;
            Memory.putLong(to, a ^ (swapped << 8));
            Memory.putLong(to + 8, b ^ swapped);
            swapped = ((c >>> 8) ^ d) & EVEN_BYTES;
            Memory.putLong(to + 16, c ^ (swapped << 8));
            Memory.putLong(to + 24, d ^ swapped);
        }
    }

    void fill(int plane, int planeBytes, long word) {
        Arrays.fill(words, index(plane), index(plane) + planeBytes / Long.BYTES, word);
    }

    void copyOut(int plane, long address, int planeBytes) {
        Memory.copy(words, offset(plane), null, address, planeBytes);
    }

    void copyIn(int plane, long address, int planeBytes) {
        Memory.copy(null, address, words, offset(plane), planeBytes);
    }
}
