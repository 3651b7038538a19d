package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import java.util.Arrays;

/** Writes a plane as a {@link HuffmanCode}'s description, its symbols' codes from the lowest bit up, and padding. */
final class HuffmanEncoder {
    /** So that a decoder can read eight bytes from wherever a code starts. */
    static final int PADDING_BYTES = Long.BYTES - 1;

    private final HuffmanCode code = new HuffmanCode();

    /** Neighbouring bytes are counted apart, so that equal ones do not wait for each other. */
    private final int[] frequencies = new int[256];

    private final int[] oddFrequencies = new int[256];

    /** By symbol: its code in the highest bits, and its length in the lowest. */
    private final long[] entries = new long[256];

    /** Returns the coded size, or 0 if that would exceed {@code limitBytes}. It may write one byte beyond that size. */
    int encode(Planes planes, int plane, int planeBytes, long to, int limitBytes) {
        int first = Planes.index(plane);
        int end = first + planeBytes / Long.BYTES;
        count(planes.words, first, end);
        int bits = code.build(frequencies, planeBytes);
        int codedBytes = code.descriptionBytes() + (bits + 7) / Byte.SIZE + PADDING_BYTES;
        if (codedBytes > limitBytes) {
            return 0;
        }
        code.write(to);
        for (int i = 0; i < code.size; i++) {
            entries[code.symbols[i]] = (long) code.codes[i] << (Long.SIZE - code.lengths[i]) | code.lengths[i];
        }
        writeCodes(planes.words, first, end, to + code.descriptionBytes());
        return codedBytes;
    }

    private void count(long[] words, int first, int end) {
        int[] even = frequencies;
        int[] odd = oddFrequencies;
        Arrays.fill(even, 0);
        Arrays.fill(odd, 0);
        for (int i = first; i < end; i++) {
            long word = words[i];
            int low = (int) word;
            even[low & 0xff]++;
            odd[low >>> 8 & 0xff]++;
            even[low >>> 16 & 0xff]++;
            odd[low >>> 24]++;
            int high = (int) (word >>> 32);
            even[high & 0xff]++;
            odd[high >>> 8 & 0xff]++;
            even[high >>> 16 & 0xff]++;
            odd[high >>> 24]++;
        }
        for (int symbol = 0; symbol < 256; symbol++) {
            even[symbol] += odd[symbol];
        }
    }

    /**
     * Codes enter {@code pending} from the top. A shift uses only the lowest six bits of its distance, so an entry serves
     * as its own length. The lengths that it leaves in the lowest bits stay below the 51 that can hold codes.
     */
    private void writeCodes(long[] words, int first, int end, long start) {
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
            to += bits >>> 3;
            bits &= 7;

            four = (int) (word >>> 32);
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
            to += bits >>> 3;
            bits &= 7;
        }
        // Otherwise the padding would show what the buffer held before.
        Memory.putLong(to, bits == 0 ? 0 : pending >>> -bits);
    }
}
