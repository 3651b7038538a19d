package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import java.util.Arrays;

/**
 * Writes a plane with a {@link HuffmanCode} that is made from a sample of it. Codes are packed from the lowest bit up.
 * The plane's halves are packed apart, so that a decoder can work on both at once.
 *
 * <pre>
 * | the code's description | size of the first half (4 bytes) | first half | second half | padding |
 * </pre>
 */
final class HuffmanEncoder {
    /** So that a decoder can read eight bytes from wherever a code starts. */
    private static final int PADDING_BYTES = Long.BYTES - 1;

    /** So many words give a code within a few hundredths of a bit of the best. */
    private static final int SAMPLED_WORDS = 256;

    /** A sample with so many symbols has a long tail. Codes for all the others are then cheaper than patches. */
    private static final int MANY_SYMBOLS = 64;

    /** Added to the length in the entry of a symbol that has no code. */
    private static final int NO_CODE = 1 << 8;

    /** Where those of one word add up. */
    private static final int NO_CODES = 15 * NO_CODE;

    private final HuffmanCode code = new HuffmanCode();
    private final int[] frequencies = new int[256];

    /** By symbol: its code in the highest bits, and its length in the lowest. */
    private final long[] entries = new long[256];

    /** The words that hold a symbol with no code. */
    private final int[] missed = new int[BlockCodec.MAX_BYTES / Planes.GROUP_BYTES];

    private int missedCount;

    /**
     * Returns the size without the patches, or 0 if the plane would not fit {@code limitBytes}. That is an estimate, so
     * it can write up to 11 bits for each byte of the plane.
     */
    int encode(Planes planes, int plane, int planeBytes, long to, int limitBytes, Patches patches) {
        int first = Planes.index(plane);
        int end = first + planeBytes / Long.BYTES;
        double bitsEach = code.build(frequencies, sample(planes.words, first, end));
        if (code.descriptionBytes() + bitsEach * planeBytes / Byte.SIZE > limitBytes) {
            return 0;
        }
        Arrays.fill(entries, entry(0) + NO_CODE);
        for (int i = 0; i < code.size; i++) {
            entries[code.symbols[i]] = entry(i);
        }
        code.write(to);
        long halves = to + code.descriptionBytes() + Integer.BYTES;
        int middle = (first + end) / 2;
        missedCount = 0;
        long second = writeCodes(planes.words, first, middle, halves);
        long padding = writeCodes(planes.words, middle, end, second);
        Memory.putInt(halves - Integer.BYTES, (int) (second - halves));
        Memory.putLong(padding, 0);
        addPatches(planes.words, first, patches);
        return (int) (padding - to) + PADDING_BYTES;
    }

    private long entry(int place) {
        return (long) code.codes[place] << (Long.SIZE - code.lengths[place]) | code.lengths[place];
    }

    /** Returns the sum of the frequencies. */
    private int sample(long[] words, int first, int end) {
        int[] counts = frequencies;
        Arrays.fill(counts, 0);
        int total = 0;
        // An odd step does not keep meeting the same column of a matrix.
        for (int i = first, step = (end - first) / SAMPLED_WORDS | 1; i < end; i += step, total += Long.BYTES) {
            long word = words[i];
            for (int half = 0; half < 2; half++, word >>>= Integer.SIZE) {
                counts[(int) word & 0xff]++;
                counts[(int) word >>> 8 & 0xff]++;
                counts[(int) word >>> 16 & 0xff]++;
                counts[(int) word >>> 24]++;
            }
        }
        int symbols = 0;
        for (int count : counts) {
            symbols += count > 0 ? 1 : 0;
        }
        for (int symbol = 0; symbols > MANY_SYMBOLS && symbol < counts.length; symbol++) {
            counts[symbol] = Math.max(1, counts[symbol]);
        }
        return total;
    }

    /**
     * Returns where they end. Codes enter {@code pending} from the top. A shift uses only the lowest six bits of its
     * distance, so an entry serves as its own length. What it leaves in the lowest bits stays below the 51 that hold codes.
     */
    private long writeCodes(long[] words, int first, int end, long start) {
        long[] table = entries;
        long to = start;
        long pending = 0;
        int bits = 0;
        for (int i = first; i < end; i++) {
            long word = words[i];
            int four = (int) word;
            long entry = table[four & 0xff];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            entry = table[four >>> 8 & 0xff];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            entry = table[four >>> 16 & 0xff];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            entry = table[four >>> 24];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            Memory.putLong(to, pending >>> -bits);
            to += bits >>> 3 & 7;
            bits &= NO_CODES | 7;

            four = (int) (word >>> Integer.SIZE);
            entry = table[four & 0xff];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            entry = table[four >>> 8 & 0xff];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            entry = table[four >>> 16 & 0xff];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            entry = table[four >>> 24];
            pending = pending >>> entry | entry;
            bits += (int) entry;
            Memory.putLong(to, pending >>> -bits);
            to += bits >>> 3 & 7;
            if ((bits & NO_CODES) != 0) {
                missed[missedCount++] = i;
            }
            bits &= 7;
        }
        return bits == 0 ? to : to + 1;
    }

    private void addPatches(long[] words, int first, Patches patches) {
        for (int i = 0; i < missedCount; i++) {
            for (int at = 0; at < Long.BYTES; at++) {
                int symbol = (int) (words[missed[i]] >>> (at * Byte.SIZE)) & 0xff;
                if ((entries[symbol] & NO_CODE) != 0) {
                    patches.add((missed[i] - first) * Long.BYTES + at, symbol);
                }
            }
        }
    }
}
