package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import java.util.Arrays;

/** A look at 1 KiB of a block, which shows cheaply which planes are noise and which are nearly constant. */
final class BlockSample {
    /** Each is a cache line. */
    private static final int PLACES = 16;

    private static final int WORDS_PER_PLACE = 16;
    private static final int WORDS = PLACES * WORDS_PER_PLACE;

    static final int MIN_BLOCK_BYTES = WORDS * Integer.BYTES;

    /** Noise has about half as many equal pairs as words. Bytes with 7 bits of entropy have as many. */
    private static final int MAX_PAIRS_OF_NOISE = WORDS;

    /** Beyond this, patching each other byte is shorter than two bits for every byte. */
    private static final int MIN_COUNT_OF_USUAL = WORDS * 11 / 12;

    private final int[] counts = new int[Planes.COUNT * 256];
    private final int[] equalPairs = new int[Planes.COUNT];

    /** Returns whether any plane is more than noise. */
    boolean take(long block, int blockBytes) {
        int[] seen = counts;
        Arrays.fill(seen, 0);
        long strideBytes = (blockBytes / PLACES) & -Integer.BYTES;
        int pairs0 = 0;
        int pairs1 = 0;
        int pairs2 = 0;
        int pairs3 = 0;
        for (int i = 0; i < WORDS; i++) {
            int word = Memory.getInt(block + (i % PLACES) * strideBytes + (long) (i / PLACES) * Integer.BYTES);
            pairs0 += seen[word & 0xff]++;
            pairs1 += seen[256 + (word >>> 8 & 0xff)]++;
            pairs2 += seen[512 + (word >>> 16 & 0xff)]++;
            pairs3 += seen[768 + (word >>> 24)]++;
        }
        equalPairs[0] = pairs0;
        equalPairs[1] = pairs1;
        equalPairs[2] = pairs2;
        equalPairs[3] = pairs3;
        return !(isNoise(0) && isNoise(1) && isNoise(2) && isNoise(3));
    }

    boolean isNoise(int plane) {
        return equalPairs[plane] <= MAX_PAIRS_OF_NOISE;
    }

    /** The byte that nearly all of the plane consists of, or -1. */
    int usualByte(int plane) {
        for (int value = 0; value < 256; value++) {
            if (counts[plane * 256 + value] >= MIN_COUNT_OF_USUAL) {
                return value;
            }
        }
        return -1;
    }
}
