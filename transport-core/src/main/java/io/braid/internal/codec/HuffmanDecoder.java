package io.braid.internal.codec;

import static io.braid.internal.codec.HuffmanCode.MAX_BITS;
import static io.braid.internal.codec.HuffmanCode.MIN_BITS;
import static org.agrona.UnsafeAccess.UNSAFE;

import io.braid.internal.util.Memory;

/** Reads what {@link HuffmanEncoder} wrote, several symbols for each look-up. */
final class HuffmanDecoder {
    private static final int INDEX_MASK = (1 << MAX_BITS) - 1;
    private static final int COUNT_SHIFT = 56;

    /** The second half is made this far beyond its place, where the first one's last turn cannot reach it. */
    private static final int GAP_WORDS = 4;

    private final HuffmanCode code = new HuffmanCode();

    /**
     * What each string of k bits starts with, at index 2^k plus the string: how many bits its whole codes take, in the
     * lowest byte; their symbols, in the next five; and how many those are, in the highest.
     */
    private final long[] shorter = new long[1 << MAX_BITS];

    /** The same for the longest strings. The code is complete, so each of them starts with a symbol. */
    private final long[] entries = new long[1 << MAX_BITS];

    /** Returns false if the bytes are no such plane. */
    boolean decode(long from, int codedBytes, Planes planes, int plane, int planeBytes) {
        if (!code.read(from, codedBytes - Integer.BYTES)) {
            return false;
        }
        for (int bits = MIN_BITS; bits <= MAX_BITS - MIN_BITS; bits++) {
            tabulate(bits, shorter, 1 << bits);
        }
        tabulate(MAX_BITS, entries, 0);
        long first = from + code.descriptionBytes() + Integer.BYTES;
        long second = first + Integer.toUnsignedLong(Memory.getInt(first - Integer.BYTES));
        int words = planeBytes / Long.BYTES;
        if (!readCodes(first, second, from + codedBytes, planes.words, Planes.offset(plane), words)) {
            return false;
        }
        int middle = Planes.index(plane) + words / 2;
        System.arraycopy(planes.words, middle + GAP_WORDS, planes.words, middle, words - words / 2);
        return true;
    }

    /** A string is a code and then a shorter string, or else the start of a code that is too long for it. */
    private void tabulate(int bits, long[] table, int base) {
        long[] rests = shorter;
        int end = base + (1 << bits);
        for (int i = 0; i < code.size; i++) {
            int length = code.lengths[i];
            if (length > bits) {
                table[base + (code.codes[i] & ((1 << bits) - 1))] = 0;
                continue;
            }
            long head = 1L << COUNT_SHIFT | (long) code.symbols[i] << 8 | length;
            int rest = 1 << (bits - length);
            int step = 1 << length;
            for (int at = base + code.codes[i]; at < end; at += step) {
                long tail = rests[rest++];
                table[at] = head + (tail & 0xff00_0000_0000_00ffL) + ((tail & 0xff_ffff_ff00L) << 8);
            }
        }
    }

    /**
     * The halves take turns, so that the processor can overlap their look-ups. A turn reads 57 bits or more, of which it
     * uses up to 55. It makes at least five symbols, and writes at most 28 bytes. A shift uses only the lowest six bits
     * of its distance, so an entry serves as its own length.
     */
    private boolean readCodes(long first, long second, long limit, long[] words, long offset, int wordCount) {
        long[] table = entries;
        long lastBit = (limit - Long.BYTES - first) * Byte.SIZE + 7;
        long bit = 0;
        long to = offset;
        long end = to + (long) (wordCount / 2) * Long.BYTES;
        long otherBit = (second - first) * Byte.SIZE;
        long otherTo = end + GAP_WORDS * Long.BYTES;
        long otherEnd = offset + (long) (wordCount + GAP_WORDS) * Long.BYTES;
        while (true) {
            if (otherTo < otherEnd) {
                long swapped = bit;
                bit = otherBit;
                otherBit = swapped;
                swapped = to;
                to = otherTo;
                otherTo = swapped;
                swapped = end;
                end = otherEnd;
                otherEnd = swapped;
            }
            if (to >= end || bit > lastBit) {
                return to >= end;
            }
            long bits = Memory.getLong(first + (bit >>> 3)) >>> (bit & 7);
            long entry = table[(int) bits & INDEX_MASK];
            long used = entry;
            bits >>>= entry;
            UNSAFE.putLong(words, to, entry >>> 8);
            to += entry >>> COUNT_SHIFT;
            entry = table[(int) bits & INDEX_MASK];
            used += entry;
            bits >>>= entry;
            UNSAFE.putLong(words, to, entry >>> 8);
            to += entry >>> COUNT_SHIFT;
            entry = table[(int) bits & INDEX_MASK];
            used += entry;
            bits >>>= entry;
            UNSAFE.putLong(words, to, entry >>> 8);
            to += entry >>> COUNT_SHIFT;
            entry = table[(int) bits & INDEX_MASK];
            used += entry;
            bits >>>= entry;
            UNSAFE.putLong(words, to, entry >>> 8);
            to += entry >>> COUNT_SHIFT;
            entry = table[(int) bits & INDEX_MASK];
            UNSAFE.putLong(words, to, entry >>> 8);
            to += entry >>> COUNT_SHIFT;
            bit += (used + entry) & 0xff;
        }
    }
}
