package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import org.agrona.UnsafeAccess;

/**
 * The few bytes of a plane that its method has no code for. They follow the plane, and overwrite what it decodes to.
 *
 * <pre>
 * | position (2 bytes) | byte | position | byte | ...
 * </pre>
 */
final class Patches {
    static final int BYTES_EACH = 3;
    static final int MAX_COUNT = (1 << 12) - 1;

    /** Each as it is written. */
    private final int[] list = new int[MAX_COUNT];

    private int count;

    void clear() {
        count = 0;
    }

    /** It may exceed {@link #MAX_COUNT}, and then they cannot be written. */
    int count() {
        return count;
    }

    void add(int position, int value) {
        if (count < MAX_COUNT) {
            list[count] = value << Short.SIZE | position;
        }
        count++;
    }

    /** Adds the bytes of a plane that differ from those of {@code usual}, and stops once there are too many. */
    void addDifferences(long[] words, int first, int end, long usual) {
        for (int i = first; i < end && count <= MAX_COUNT; i++) {
            for (long odd = words[i] ^ usual, shift = 0; odd != 0; odd >>>= Byte.SIZE, shift += Byte.SIZE) {
                if ((odd & 0xff) != 0) {
                    add((i - first) * Long.BYTES + (int) shift / Byte.SIZE, (int) (words[i] >>> shift) & 0xff);
                }
            }
        }
    }

    /** It writes one byte more than they take. */
    void write(long to) {
        for (int i = 0; i < count; i++) {
            Memory.putInt(to + (long) i * BYTES_EACH, list[i]);
        }
    }

    /** Returns false if one lies beyond the plane. */
    static boolean apply(long from, int count, Planes planes, int plane, int planeBytes) {
        long offset = Planes.offset(plane);
        for (long at = from; at < from + (long) count * BYTES_EACH; at += BYTES_EACH) {
            int position = (Memory.getByte(at) & 0xff) | (Memory.getByte(at + 1) & 0xff) << Byte.SIZE;
            if (position >= planeBytes) {
                return false;
            }
            UnsafeAccess.UNSAFE.putByte(planes.words, offset + position, Memory.getByte(at + 2));
        }
        return true;
    }
}
