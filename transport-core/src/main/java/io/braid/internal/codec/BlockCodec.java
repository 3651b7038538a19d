package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import java.nio.ByteOrder;

/**
 * Compresses and restores blocks in native memory. It holds 200 KiB of scratch memory on the heap, and allocates nothing
 * more. One thread at a time.
 *
 * <pre>
 * block:  | plane 0 | plane 1 | plane 2 | plane 3 | the bytes after the last whole group |
 * plane:  | size (16 bits) | patches (12 bits) | method (4 bits) | size bytes | the patches |
 * </pre>
 */
public final class BlockCodec {
    /** Larger blocks would spread their tables' cost no better, but leave the cache and delay the wire. */
    public static final int MAX_BYTES = 128 << 10;

    /** The room that {@link #encode} needs for any block, as the last plane may grow before it is given up. */
    public static final int MAX_CODED_BYTES = MAX_BYTES + MAX_BYTES / 8;

    /** The format is little-endian, and the loops use the machine's words as they are. */
    public static final boolean IS_SUPPORTED = ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN);

    private static final int RAW = 0;
    private static final int CONSTANT = 1;
    private static final int HUFFMAN = 2;
    private static final int PATCHES_SHIFT = 16;
    private static final int METHOD_SHIFT = 28;
    private static final long EACH_BYTE = 0x0101_0101_0101_0101L;

    /** A plane that shrinks by less than this part is not worth decoding. */
    private static final int LEAST_SAVED_PART = 16;

    private static final ThreadLocal<BlockCodec> OF_THREAD = new ThreadLocal<>();

    private final Planes planes = new Planes();
    private final BlockSample sample = new BlockSample();
    private final Patches patches = new Patches();
    private final HuffmanEncoder encoder = new HuffmanEncoder();
    private final HuffmanDecoder decoder = new HuffmanDecoder();

    /** That of the calling thread, which is made on first use. */
    public static BlockCodec current() {
        BlockCodec own = OF_THREAD.get();
        if (own == null) {
            own = new BlockCodec();
            OF_THREAD.set(own);
        }
        return own;
    }

    /** Returns the coded size, which is below the block's; or 0 if the block does not shrink. */
    public int encode(long block, int blockBytes, long to) {
        if (blockBytes > MAX_BYTES) {
            throw new IllegalArgumentException("a block of " + blockBytes + " bytes exceeds " + MAX_BYTES);
        }
        if (blockBytes < BlockSample.MIN_BLOCK_BYTES || !sample.take(block, blockBytes)) {
            return 0;
        }
        int groups = blockBytes / Planes.GROUP_BYTES;
        planes.split(block, groups);
        int size = 0;
        for (int plane = 0; plane < Planes.COUNT; plane++) {
            size += encodePlane(plane, groups * Long.BYTES, to + size);
        }
        int tailBytes = blockBytes % Planes.GROUP_BYTES;
        Memory.copy(block + blockBytes - tailBytes, to + size, tailBytes);
        return size + tailBytes < blockBytes ? size + tailBytes : 0;
    }

    private int encodePlane(int plane, int planeBytes, long header) {
        long body = header + Integer.BYTES;
        int usual = sample.usualByte(plane);
        if (usual >= 0) {
            int first = Planes.index(plane);
            patches.clear();
            patches.addDifferences(planes.words, first, first + planeBytes / Long.BYTES, usual * EACH_BYTE);
            if (fits(1, planeBytes * HuffmanCode.MIN_BITS / Byte.SIZE)) {
                Memory.putByte(body, (byte) usual);
                return finishPlane(header, CONSTANT, 1);
            }
        }
        if (!sample.isNoise(plane)) {
            int limitBytes = planeBytes - planeBytes / LEAST_SAVED_PART;
            patches.clear();
            int size = encoder.encode(planes, plane, planeBytes, body, limitBytes, patches);
            if (size > 0 && fits(size, limitBytes)) {
                return finishPlane(header, HUFFMAN, size);
            }
        }
        patches.clear();
        planes.copyOut(plane, body, planeBytes);
        return finishPlane(header, RAW, planeBytes);
    }

    private boolean fits(int size, int limitBytes) {
        return patches.count() <= Patches.MAX_COUNT && size + patches.count() * Patches.BYTES_EACH <= limitBytes;
    }

    private int finishPlane(long header, int method, int size) {
        Memory.putInt(header, method << METHOD_SHIFT | patches.count() << PATCHES_SHIFT | size);
        patches.write(header + Integer.BYTES + size);
        return Integer.BYTES + size + patches.count() * Patches.BYTES_EACH;
    }

    /**
     * Restores a block from bytes that may be anything. It reads and writes only the two ranges, and takes time in
     * proportion to them.
     *
     * @return false, with the block untouched, if the bytes are no coded block of that size
     */
    public boolean decode(long from, int codedBytes, long block, int blockBytes) {
        if (blockBytes < 0 || blockBytes > MAX_BYTES) {
            return false;
        }
        int groups = blockBytes / Planes.GROUP_BYTES;
        int at = 0;
        for (int plane = 0; plane < Planes.COUNT; plane++) {
            if (codedBytes - at < Integer.BYTES) {
                return false;
            }
            int header = Memory.getInt(from + at);
            int size = header & 0xffff;
            int patchCount = header >>> PATCHES_SHIFT & Patches.MAX_COUNT;
            long body = from + at + Integer.BYTES;
            at += Integer.BYTES + size + patchCount * Patches.BYTES_EACH;
            if (at > codedBytes
                    || !decodePlane(header >>> METHOD_SHIFT, body, size, plane, groups * Long.BYTES)
                    || !Patches.apply(body + size, patchCount, planes, plane, groups * Long.BYTES)) {
                return false;
            }
        }
        int tailBytes = blockBytes % Planes.GROUP_BYTES;
        if (codedBytes - at != tailBytes) {
            return false;
        }
        planes.merge(block, groups);
        Memory.copy(from + at, block + blockBytes - tailBytes, tailBytes);
        return true;
    }

    private boolean decodePlane(int method, long from, int size, int plane, int planeBytes) {
        if (method == RAW && size == planeBytes) {
            planes.copyIn(plane, from, planeBytes);
            return true;
        }
        if (method == CONSTANT && size == 1) {
            planes.fill(plane, planeBytes, (Memory.getByte(from) & 0xff) * EACH_BYTE);
            return true;
        }
        return method == HUFFMAN && decoder.decode(from, size, planes, plane, planeBytes);
    }
}
