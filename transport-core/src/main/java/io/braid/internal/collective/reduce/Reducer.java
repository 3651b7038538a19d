package io.braid.internal.collective.reduce;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.util.Memory;
import org.jspecify.annotations.Nullable;

/**
 * Combines partial results, wherever they lie. C2 on Java 17 does not vectorise loops over native memory, so operands
 * pass through two small arrays that stay in the first-level cache, which is faster than a scalar loop with no copy.
 *
 * <p>Each operand comes with the number of ranks that it sums up, so that an average is divided in the same pass that
 * completes it. One thread at a time.
 */
public final class Reducer {
    private static final int TILE_BYTES = 4096;

    private final DataType type;
    private final ReduceOp op;
    private final int groupSize;
    private final long base;
    private final Object x;
    private final Object y;
    private final float[] wideX;
    private final float[] wideY;

    public Reducer(DataType type, ReduceOp op, int groupSize) {
        if (IntegerAverage.isNeeded(type, op)) {
            throw new IllegalArgumentException("an average of " + type + " must be widened first");
        }
        this.type = type;
        this.op = op;
        this.groupSize = groupSize;
        this.base = TensorView.baseOffset(type);
        this.x = newArray(type, TILE_BYTES / type.sizeBytes());
        this.y = newArray(type, TILE_BYTES / type.sizeBytes());
        this.wideX = new float[x instanceof short[] ? TILE_BYTES / 2 : 0];
        this.wideY = new float[wideX.length];
    }

    public ReduceOp op() {
        return op;
    }

    /**
     * Adds the elements of one rank, or of one host's ranks, to a partial result.
     *
     * @param keep whether the result replaces the partial result
     * @param output if not null, gets the result at {@code outputPosition}
     */
    public void addOwn(
            long partial,
            int partialRanks,
            TensorView own,
            int ownRanks,
            long position,
            long lengthBytes,
            boolean keep,
            @Nullable TensorView output,
            long outputPosition) {
        for (long done = 0, step; done < lengthBytes; done += step) {
            step = Math.min(TILE_BYTES, lengthBytes - done);
            Memory.copy(null, partial + done, x, base, step);
            own.read(position + done, y, base, step);
            combineTiles(partialRanks, ownRanks, (int) step / type.sizeBytes());
            if (keep) {
                Memory.copy(x, base, null, partial + done, step);
            }
            if (output != null) {
                output.write(outputPosition + done, x, base, step);
            }
        }
    }

    /** Combines two partial results, of which two ranks may each work out the same bits. */
    public void merge(long lower, int lowerRanks, long upper, int upperRanks, long result, long lengthBytes) {
        for (long done = 0, step; done < lengthBytes; done += step) {
            step = Math.min(TILE_BYTES, lengthBytes - done);
            int count = (int) step / type.sizeBytes();
            Memory.copy(null, lower + done, x, base, step);
            Memory.copy(null, upper + done, y, base, step);
            combineTiles(lowerRanks, upperRanks, count);
            if (lowerRanks + upperRanks == groupSize) {
                unifyNans(count);
            }
            Memory.copy(x, base, null, result + done, step);
        }
    }

    /** Combines all ranks' elements in the order of {@code inputs}, and rounds the 16-bit types only once. */
    public void reduceAll(long[] inputs, long result, long lengthBytes) {
        for (long done = 0, step; done < lengthBytes; done += step) {
            step = Math.min(TILE_BYTES, lengthBytes - done);
            int count = (int) step / type.sizeBytes();
            if (x instanceof short[]) {
                reduceWide(inputs, done, count);
            } else {
                Memory.copy(null, inputs[0] + done, x, base, step);
                for (int rank = 1; rank < groupSize; rank++) {
                    Memory.copy(null, inputs[rank] + done, y, base, step);
                    combineTiles(rank, 1, count);
                }
                unifyNans(count);
            }
            Memory.copy(x, base, null, result + done, step);
        }
    }

    /**
     * Gives a partial average over {@code fromRanks} the scale of one over {@code toRanks}. Those that have the scale of
     * the whole group can be added up as they are, and their sum cannot overflow.
     */
    public void rescale(long partial, long lengthBytes, int fromRanks, int toRanks) {
        if (type == DataType.FLOAT16) {
            divide(partial, lengthBytes, float16Scale(fromRanks), float16Scale(toRanks));
        }
    }

    /** Turns the sum of partial averages that had the scale of the whole group into the average. */
    public void completeAverage(long sum, long lengthBytes) {
        divide(sum, lengthBytes, float16Scale(groupSize), groupSize);
    }

    private void divide(long address, long lengthBytes, int float16Scale, int divisor) {
        for (long done = 0, step; done < lengthBytes; done += step) {
            step = Math.min(TILE_BYTES, lengthBytes - done);
            int count = (int) step / type.sizeBytes();
            Memory.copy(null, address + done, x, base, step);
            if (x instanceof float[] floats) {
                ReductionKernels.divide(floats, divisor, count);
            } else if (x instanceof double[] doubles) {
                ReductionKernels.divide(doubles, divisor, count);
            } else {
                widen(x, float16Scale, wideX, count);
                narrow(divisor, count);
            }
            Memory.copy(x, base, null, address + done, step);
        }
    }

    private void reduceWide(long[] inputs, long position, int count) {
        for (int rank = 0; rank < groupSize; rank++) {
            Memory.copy(null, inputs[rank] + position, y, base, (long) count * Short.BYTES);
            widen(y, 1, rank == 0 ? wideX : wideY, count);
            if (rank > 0) {
                ReductionKernels.combine(op, wideX, wideY, count);
            }
        }
        narrow(op == ReduceOp.AVERAGE ? groupSize : 1, count);
    }

    private void widen(Object tile, int float16Scale, float[] wide, int count) {
        if (type == DataType.FLOAT16) {
            Float16.widenFloat16((short[]) tile, float16Scale, wide, count);
        } else {
            Float16.widenBfloat16((short[]) tile, wide, count);
        }
    }

    /** Divides the wide result, and rounds it into the first tile. */
    private void narrow(int divisor, int count) {
        if (divisor != 1) {
            ReductionKernels.divide(wideX, divisor, count);
        }
        if (type == DataType.FLOAT16) {
            Float16.narrowToFloat16(wideX, (short[]) x, count);
        } else {
            Float16.narrowToBfloat16(wideX, (short[]) x, count);
        }
    }

    private void combineTiles(int xRanks, int yRanks, int count) {
        boolean divide = op == ReduceOp.AVERAGE && xRanks + yRanks == groupSize;
        switch (type) {
            case FLOAT32 -> ReductionKernels.combine(op, (float[]) x, (float[]) y, count);
            case FLOAT64 -> ReductionKernels.combine(op, (double[]) x, (double[]) y, count);
            case INT32 -> ReductionKernels.combine(op, (int[]) x, (int[]) y, count);
            case INT64 -> ReductionKernels.combine(op, (long[]) x, (long[]) y, count);
            case INT8 -> ReductionKernels.combine(op, (byte[]) x, (byte[]) y, count);
            case UINT8 -> ReductionKernels.combineUnsigned(op, (byte[]) x, (byte[]) y, count);
            case FLOAT16, BFLOAT16 -> {
                widen(x, float16Scale(xRanks), wideX, count);
                widen(y, float16Scale(yRanks), wideY, count);
                ReductionKernels.combine(op, wideX, wideY, count);
                narrow(divide ? groupSize : float16Scale(xRanks + yRanks), count);
            }
        }
        // The 16-bit types were divided while they were wide.
        if (divide && x instanceof float[] floats) {
            ReductionKernels.divide(floats, groupSize, count);
        } else if (divide && x instanceof double[] doubles) {
            ReductionKernels.divide(doubles, groupSize, count);
        }
    }

    /** Float16 ends at 65,504, so the partial sum of an average travels divided by this power of two, which is exact. */
    private int float16Scale(int ranks) {
        return type == DataType.FLOAT16 && op == ReduceOp.AVERAGE ? Integer.highestOneBit(2 * ranks - 1) : 1;
    }

    /** Which NaN comes out of two depends on the processor and on how the loop was compiled. */
    private void unifyNans(int count) {
        if (x instanceof float[] floats) {
            ReductionKernels.unifyNans(floats, count);
        } else if (x instanceof double[] doubles) {
            ReductionKernels.unifyNans(doubles, count);
        }
    }

    static Object newArray(DataType type, int count) {
        return switch (type) {
            case FLOAT32 -> new float[count];
            case FLOAT64 -> new double[count];
            case FLOAT16, BFLOAT16 -> new short[count];
            case INT32 -> new int[count];
            case INT64 -> new long[count];
            case INT8, UINT8 -> new byte[count];
        };
    }
}
