package io.braid.internal.codec;

import io.braid.internal.util.Memory;
import java.util.Arrays;
import org.agrona.UnsafeAccess;

/**
 * Codes a plane that is nearly constant, as the lowest bytes are where float32 holds sums of bfloat16.
 *
 * <pre>
 * | usual byte | gap | byte | gap | byte | ...
 * </pre>
 *
 * A gap counts the usual bytes since the last pair. A longer one than fits is bridged by pairs that name the usual byte.
 */
final class SparsePlane {
    private static final long EACH_BYTE = 0x0101_0101_0101_0101L;
    private static final int MAX_GAP = 255;

    private SparsePlane() {}

    /** Returns the coded size, or 0 if that would exceed {@code limitBytes}. */
    static int encode(Planes planes, int plane, int planeBytes, int usual, long to, int limitBytes) {
        long[] words = planes.words;
        int first = Planes.index(plane);
        int end = first + planeBytes / Long.BYTES;
        long pattern = usual * EACH_BYTE;
        Memory.putByte(to, (byte) usual);
        int size = 1;
        int next = 0;
        for (int i = first; i < end; i++) {
            long word = words[i];
            int position = (i - first) * Long.BYTES;
            for (long odd = word ^ pattern; odd != 0; odd >>>= 8, word >>>= 8, position++) {
                while ((odd & 0xff) != 0 && next <= position) {
                    if (size + 2 > limitBytes) {
                        return 0;
                    }
                    int gap = Math.min(position - next, MAX_GAP);
                    next += gap + 1;
                    Memory.putByte(to + size++, (byte) gap);
                    Memory.putByte(to + size++, (byte) (next > position ? word : usual));
                }
            }
        }
        return size;
    }

    /** Returns false if the bytes are no such plane. */
    static boolean decode(long from, int codedBytes, Planes planes, int plane, int planeBytes) {
        if (codedBytes % 2 == 0) {
            return false;
        }
        long[] words = planes.words;
        int first = Planes.index(plane);
        Arrays.fill(words, first, first + planeBytes / Long.BYTES, (Memory.getByte(from) & 0xff) * EACH_BYTE);
        long offset = Planes.offset(plane);
        int position = 0;
        for (int at = 1; at < codedBytes; at += 2) {
            position += Memory.getByte(from + at) & 0xff;
            if (position >= planeBytes) {
                return false;
            }
            UnsafeAccess.UNSAFE.putByte(words, offset + position++, Memory.getByte(from + at + 1));
        }
        return true;
    }
}
