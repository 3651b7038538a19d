package io.braid.collective;

import io.braid.internal.collective.reduce.Float16;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;

/** Numbers in a tensor of a random layout, between guard elements that nothing may write. */
final class GuardedTensor {
    private static final int GUARD = 3;
    private static final byte GUARD_BYTE = 0x5a;

    /** @param read copies the part's memory, guards included, into the buffer */
    private record Part(Tensor tensor, ByteBuffer bytes, Consumer<ByteBuffer> read) {}

    private final DataType type;
    private final List<Part> parts = new ArrayList<>();

    GuardedTensor(DataType type, int count, IntToDoubleFunction values, Random layout) {
        this.type = type;
        int pieces = layout.nextInt(4) == 0 ? 2 + layout.nextInt(4) : 1;
        for (int piece = 1, from = 0; piece <= pieces; piece++) {
            int length = piece == pieces ? count - from : layout.nextInt(count - from + 1);
            ByteBuffer bytes = buffer(layout.nextBoolean(), (length + 2 * GUARD) * type.sizeBytes());
            while (bytes.hasRemaining()) {
                bytes.put(GUARD_BYTE);
            }
            bytes.position(GUARD * type.sizeBytes());
            for (int i = 0; i < length; i++) {
                put(bytes, values.applyAsDouble(from + i));
            }
            Part whole = !bytes.isDirect() && layout.nextBoolean()
                    ? inArray(bytes.clear())
                    : new Part(view(bytes.clear(), layout), bytes, unchanged -> {});
            parts.add(new Part(whole.tensor.slice(GUARD, length), bytes, whole.read));
            from += length;
        }
    }

    static ByteBuffer buffer(boolean direct, int sizeBytes) {
        return (direct ? ByteBuffer.allocateDirect(sizeBytes) : ByteBuffer.allocate(sizeBytes))
                .order(ByteOrder.nativeOrder());
    }

    Tensor tensor() {
        return parts.size() == 1
                ? parts.get(0).tensor
                : Tensor.concat(parts.stream().map(Part::tensor).toList());
    }

    /** Checks the guards, and {@code count} elements from index {@code from}, with {@code expected} counting from 0. */
    void check(int from, int count, IntToDoubleFunction expected, Object context) {
        int index = -from;
        ByteBuffer one = buffer(false, 8);
        for (Part part : parts) {
            part.read.accept(part.bytes.clear());
            for (int i = 0; i < GUARD * type.sizeBytes(); i++) {
                if (part.bytes.get(i) != GUARD_BYTE || part.bytes.get(part.bytes.capacity() - 1 - i) != GUARD_BYTE) {
                    throw new AssertionError(context + " wrote outside its tensor");
                }
            }
            part.bytes.position(GUARD * type.sizeBytes());
            for (int i = 0; i < part.tensor.count(); i++, index++) {
                double actual = get(part.bytes);
                if (index >= 0 && index < count) {
                    put(one.clear(), expected.applyAsDouble(index));
                    if (actual != get(one.flip())) {
                        throw new AssertionError(
                                context + ": element " + index + " is " + actual + ", not " + get(one.flip()));
                    }
                }
            }
        }
    }

    void check(IntToDoubleFunction expected, Object context) {
        check(0, Integer.MAX_VALUE, expected, context);
    }

    private Tensor view(ByteBuffer bytes, Random layout) {
        if (!bytes.isDirect() || layout.nextBoolean()) {
            return Tensor.of(bytes, type);
        }
        return switch (type) {
            case FLOAT32 -> Tensor.of(bytes.asFloatBuffer());
            case FLOAT64 -> Tensor.of(bytes.asDoubleBuffer());
            case FLOAT16, BFLOAT16 -> Tensor.of(bytes.asShortBuffer(), type);
            case INT32 -> Tensor.of(bytes.asIntBuffer());
            case INT64 -> Tensor.of(bytes.asLongBuffer());
            case INT8, UINT8 -> Tensor.of(bytes, type);
        };
    }

    private Part inArray(ByteBuffer bytes) {
        int count = bytes.capacity() / type.sizeBytes();
        switch (type) {
            case FLOAT32 -> {
                float[] array = new float[count];
                bytes.asFloatBuffer().get(array);
                return new Part(
                        Tensor.of(array), bytes, to -> to.asFloatBuffer().put(array));
            }
            case FLOAT64 -> {
                double[] array = new double[count];
                bytes.asDoubleBuffer().get(array);
                return new Part(
                        Tensor.of(array), bytes, to -> to.asDoubleBuffer().put(array));
            }
            case FLOAT16, BFLOAT16 -> {
                short[] array = new short[count];
                bytes.asShortBuffer().get(array);
                return new Part(
                        Tensor.of(array, type), bytes, to -> to.asShortBuffer().put(array));
            }
            case INT32 -> {
                int[] array = new int[count];
                bytes.asIntBuffer().get(array);
                return new Part(Tensor.of(array), bytes, to -> to.asIntBuffer().put(array));
            }
            case INT64 -> {
                long[] array = new long[count];
                bytes.asLongBuffer().get(array);
                return new Part(Tensor.of(array), bytes, to -> to.asLongBuffer().put(array));
            }
            default -> {
                byte[] array = new byte[count];
                bytes.get(0, array);
                return new Part(Tensor.of(array, type), bytes, to -> to.put(0, array));
            }
        }
    }

    private void put(ByteBuffer bytes, double value) {
        switch (type) {
            case FLOAT32 -> bytes.putFloat((float) value);
            case FLOAT64 -> bytes.putDouble(value);
            case FLOAT16 -> bytes.putShort(Float16.toFloat16((float) value));
            case BFLOAT16 -> bytes.putShort(Float16.toBfloat16((float) value));
            case INT32 -> bytes.putInt((int) value);
            case INT64 -> bytes.putLong((long) value);
            case INT8, UINT8 -> bytes.put((byte) (long) value);
        }
    }

    private double get(ByteBuffer bytes) {
        return switch (type) {
            case FLOAT32 -> bytes.getFloat();
            case FLOAT64 -> bytes.getDouble();
            case FLOAT16 -> Float16.fromFloat16(bytes.getShort());
            case BFLOAT16 -> Float16.fromBfloat16(bytes.getShort());
            case INT32 -> bytes.getInt();
            case INT64 -> (double) bytes.getLong();
            case INT8, UINT8 -> bytes.get();
        };
    }
}
