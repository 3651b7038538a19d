package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import java.util.Arrays;

/**
 * A complete canonical Huffman code for bytes. It is described by how many codes there are of each length, and by their
 * symbols in the order of the codes.
 *
 * <pre>
 * | count of length 2 | ... | count of length 11 | symbol | symbol | ...
 * </pre>
 */
final class HuffmanCode {
    /** So one look-up yields at most five symbols, which fit a table's entry. */
    static final int MIN_BITS = 2;

    /** So the decoder's table stays in the first-level cache. */
    static final int MAX_BITS = 11;

    private static final int LENGTHS = MAX_BITS - MIN_BITS + 1;
    private static final int MIN_SYMBOLS = 1 << MIN_BITS;

    // By the place of a code in the description.
    final int[] symbols = new int[256];
    final int[] lengths = new int[256];

    /** Each has its first bit lowest, as it stands in the coded bytes. */
    final int[] codes = new int[256];

    int size;

    private final int[] lengthCounts = new int[MAX_BITS + 1];

    private final int[] sorted = new int[256];

    // The tree: first the leaves, rarest first, and then the inner nodes as they are made.
    private final int[] weights = new int[2 * 256];
    private final int[] parents = new int[2 * 256];

    /** Becomes a code for symbols with these frequencies, and returns how many bits they take on average. */
    double build(int[] frequencies, int total) {
        sortSymbols(frequencies, total);
        countLengths();
        limitLengths();
        assignCodes();
        int bits = 0;
        for (int i = 0; i < size; i++) {
            bits += frequencies[symbols[i]] * lengths[i];
        }
        return (double) bits / total;
    }

    private void sortSymbols(int[] frequencies, int total) {
        // All rarer symbols get the longest code anyway. As equals they keep the tree shallow, and need no sorting.
        int leastWeight = Math.max(1, total >> MAX_BITS);
        int common = 0;
        size = 0;
        for (int symbol = 0; symbol < 256; symbol++) {
            if (frequencies[symbol] > leastWeight) {
                int key = frequencies[symbol] << 8 | symbol;
                int at = common++;
                for (; at > 0 && sorted[at - 1] > key; at--) {
                    sorted[at] = sorted[at - 1];
                }
                sorted[at] = key;
            } else if (frequencies[symbol] > 0 || MIN_SYMBOLS - size - common >= 256 - symbol) {
                weights[size++] = leastWeight << 8 | symbol;
            }
        }
        System.arraycopy(sorted, 0, weights, size, common);
        size += common;
        for (int i = 0; i < size; i++) {
            symbols[size - 1 - i] = weights[i] & 0xff;
            weights[i] >>>= 8;
        }
    }

    /** Huffman's merging, which stops at four trees and gives each of them the shortest length. */
    private void countLengths() {
        int nodes = 2 * size - MIN_SYMBOLS;
        Arrays.fill(parents, 0, nodes, 0);
        int leaf = 0;
        int inner = size;
        for (int made = size; made < nodes; made++) {
            weights[made] = 0;
            for (int child = 0; child < 2; child++) {
                int lightest = leaf < size && (inner == made || weights[leaf] <= weights[inner]) ? leaf++ : inner++;
                weights[made] += weights[lightest];
                parents[lightest] = made;
            }
        }
        Arrays.fill(lengthCounts, 0);
        int[] depths = weights;
        for (int node = nodes - 1; node >= 0; node--) {
            depths[node] = parents[node] == 0 ? MIN_BITS : depths[parents[node]] + 1;
            lengthCounts[Math.min(depths[node], MAX_BITS)] += node < size ? 1 : 0;
        }
    }

    /** Codes that were cut short take too much room. Each step pairs one of them with a shorter code. */
    private void limitLengths() {
        for (int excess = room() - (1 << MAX_BITS); excess > 0; excess--) {
            int length = MAX_BITS - 1;
            while (lengthCounts[length] == 0) {
                length--;
            }
            lengthCounts[MAX_BITS]--;
            lengthCounts[length]--;
            lengthCounts[length + 1] += 2;
        }
    }

    /** How many strings of the longest length start with a code. A complete code covers each exactly once. */
    private int room() {
        int strings = 0;
        for (int length = MIN_BITS; length <= MAX_BITS; length++) {
            strings += lengthCounts[length] << (MAX_BITS - length);
        }
        return strings;
    }

    private void assignCodes() {
        int code = 0;
        int at = 0;
        for (int length = MIN_BITS; length <= MAX_BITS; length++, code <<= 1) {
            for (int end = at + lengthCounts[length]; at < end; at++) {
                lengths[at] = length;
                codes[at] = Integer.reverse(code++) >>> (Integer.SIZE - length);
            }
        }
    }

    int descriptionBytes() {
        return LENGTHS + size;
    }

    /** It cannot describe 256 codes of one length, which would save nothing. */
    void write(long to) {
        for (int i = 0; i < LENGTHS; i++) {
            Memory.putByte(to + i, (byte) lengthCounts[MIN_BITS + i]);
        }
        for (int i = 0; i < size; i++) {
            Memory.putByte(to + LENGTHS + i, (byte) symbols[i]);
        }
    }

    /** Returns false unless a complete code is described within {@code limitBytes}. */
    boolean read(long from, int limitBytes) {
        if (limitBytes < LENGTHS) {
            return false;
        }
        size = 0;
        for (int i = 0; i < LENGTHS; i++) {
            lengthCounts[MIN_BITS + i] = Memory.getByte(from + i) & 0xff;
            size += lengthCounts[MIN_BITS + i];
        }
        if (size > symbols.length || descriptionBytes() > limitBytes || room() != 1 << MAX_BITS) {
            return false;
        }
        for (int i = 0; i < size; i++) {
            symbols[i] = Memory.getByte(from + LENGTHS + i) & 0xff;
        }
        assignCodes();
        return true;
    }
}
