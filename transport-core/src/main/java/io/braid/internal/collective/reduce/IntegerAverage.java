package io.braid.internal.collective.reduce;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;

/**
 * The two ends of an average of integers, whose sum need not fit their type. Each element is widened to an INT64, or
 * an INT64 to two for its halves, and no number of ranks can make those overflow. The caller sums them in between.
 * One thread at a time.
 */
public final class IntegerAverage {
    /** Bounds the wide copy, to 2 or 4 MiB. */
    public static final int MAX_COUNT = 1 << 18;

    private static final long LOW_HALF = 0xffff_ffffL;

    private final DataType type;
    private final int groupSize;
    private final Object elements;
    private final long[] sums;

    /** @param count the most elements that it takes at a time, up to {@link #MAX_COUNT} */
    public IntegerAverage(DataType type, int count, int groupSize) {
        this.type = type;
        this.groupSize = groupSize;
        this.elements = Reducer.newArray(type, count);
        this.sums = new long[type == DataType.INT64 ? 2 * count : count];
    }

    /** Whether a reduction is one that a {@link Reducer} cannot do. */
    public static boolean isNeeded(DataType type, ReduceOp op) {
        return op == ReduceOp.AVERAGE
                && switch (type) {
                    case INT8, UINT8, INT32, INT64 -> true;
                    case FLOAT16, BFLOAT16, FLOAT32, FLOAT64 -> false;
                };
    }

    /** Returns the numbers that the caller must replace with their sums over all ranks. */
    public TensorView widen(TensorView input) {
        int count = (int) input.count();
        input.read(0, elements, TensorView.baseOffset(type), input.sizeBytes());
        for (int i = 0; i < count; i++) {
            if (elements instanceof long[] longs) {
                sums[2 * i] = longs[i] >> Integer.SIZE;
                sums[2 * i + 1] = longs[i] & LOW_HALF;
            } else if (elements instanceof int[] ints) {
                sums[i] = ints[i];
            } else if (elements instanceof byte[] bytes) {
                sums[i] = type == DataType.UINT8 ? Byte.toUnsignedInt(bytes[i]) : bytes[i];
            }
        }
        return TensorView.ofArray(sums, type == DataType.INT64 ? 2 * count : count, DataType.INT64);
    }

    /** Fills {@code output} with the averages of the widened elements from index {@code first} on. */
    public void divide(int first, TensorView output) {
        int count = (int) output.count();
        for (int i = 0; i < count; i++) {
            int at = first + i;
            if (elements instanceof long[] longs) {
                longs[i] = divideHalves(sums[2 * at], sums[2 * at + 1]);
            } else if (elements instanceof int[] ints) {
                ints[i] = (int) (sums[at] / groupSize);
            } else if (elements instanceof byte[] bytes) {
                bytes[i] = (byte) (sums[at] / groupSize);
            }
        }
        output.write(0, elements, TensorView.baseOffset(type), output.sizeBytes());
    }

    /** Long division of {@code high * 2^32 + low}, rounded towards zero. */
    private long divideHalves(long high, long low) {
        long carried = high + (low >>> Integer.SIZE);
        long rest = (long) Math.floorMod(carried, groupSize) << Integer.SIZE | (low & LOW_HALF);
        long floor = (Math.floorDiv(carried, groupSize) << Integer.SIZE) + rest / groupSize;
        return floor < 0 && rest % groupSize != 0 ? floor + 1 : floor;
    }
}
