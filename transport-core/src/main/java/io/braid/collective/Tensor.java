package io.braid.collective;

import static io.braid.internal.util.Exceptions.notNull;

import io.braid.UsageException;
import io.braid.internal.collective.reduce.TensorView;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.List;

/**
 * A typed, flat view of the caller's memory: an array, a buffer, a range of one, or several of them end to end. It
 * copies nothing, and can be used for any number of operations.
 */
public final class Tensor {
    private final TensorView view;

    private Tensor(TensorView view) {
        this.view = view;
    }

    /** Views the array as {@link DataType#FLOAT32}. */
    public static Tensor of(float[] array) {
        return new Tensor(TensorView.ofArray(array, notNull(array, "the array").length, DataType.FLOAT32));
    }

    /** Views the array as {@link DataType#FLOAT64}. */
    public static Tensor of(double[] array) {
        return new Tensor(TensorView.ofArray(array, notNull(array, "the array").length, DataType.FLOAT64));
    }

    /** Views the array as {@link DataType#INT32}. */
    public static Tensor of(int[] array) {
        return new Tensor(TensorView.ofArray(array, notNull(array, "the array").length, DataType.INT32));
    }

    /** Views the array as {@link DataType#INT64}. */
    public static Tensor of(long[] array) {
        return new Tensor(TensorView.ofArray(array, notNull(array, "the array").length, DataType.INT64));
    }

    /** Views the array as {@link DataType#INT8}. */
    public static Tensor of(byte[] array) {
        return new Tensor(TensorView.ofArray(array, notNull(array, "the array").length, DataType.INT8));
    }

    /** Views the array as {@link DataType#INT8} or {@link DataType#UINT8}. */
    public static Tensor of(byte[] array, DataType type) {
        checkFits("a byte[]", Byte.BYTES, type, "INT8 or UINT8");
        return new Tensor(TensorView.ofArray(array, notNull(array, "the array").length, type));
    }

    /** Views the array as the bits of {@link DataType#FLOAT16} or {@link DataType#BFLOAT16} values. */
    public static Tensor of(short[] bits, DataType type) {
        checkFits("a short[]", Short.BYTES, type, "FLOAT16 or BFLOAT16");
        return new Tensor(TensorView.ofArray(bits, notNull(bits, "the array").length, type));
    }

    /**
     * Views the bytes between the buffer's present position and limit, neither of which is ever moved. A direct buffer
     * is fastest, as the network reads and writes it in place. A read-only buffer can be an input.
     *
     * @throws UsageException unless the buffer holds a whole number of elements in {@link
     *     java.nio.ByteOrder#nativeOrder()}
     */
    public static Tensor of(ByteBuffer buffer, DataType type) {
        return new Tensor(TensorView.ofBuffer(notNull(buffer, "the buffer"), notNull(type, "the type")));
    }

    /**
     * Views the {@link DataType#FLOAT32} elements between the buffer's present position and limit, neither of which is
     * ever moved.
     *
     * @throws UsageException unless the buffer is in {@link java.nio.ByteOrder#nativeOrder()}, and is direct or shows
     *     its array
     */
    public static Tensor of(FloatBuffer buffer) {
        return new Tensor(
                TensorView.ofTypedBuffer(buffer, notNull(buffer, "the buffer").order(), DataType.FLOAT32));
    }

    /** As {@link #of(FloatBuffer)}, for {@link DataType#FLOAT64}. */
    public static Tensor of(DoubleBuffer buffer) {
        return new Tensor(
                TensorView.ofTypedBuffer(buffer, notNull(buffer, "the buffer").order(), DataType.FLOAT64));
    }

    /** As {@link #of(FloatBuffer)}, for {@link DataType#INT32}. */
    public static Tensor of(IntBuffer buffer) {
        return new Tensor(
                TensorView.ofTypedBuffer(buffer, notNull(buffer, "the buffer").order(), DataType.INT32));
    }

    /** As {@link #of(FloatBuffer)}, for {@link DataType#INT64}. */
    public static Tensor of(LongBuffer buffer) {
        return new Tensor(
                TensorView.ofTypedBuffer(buffer, notNull(buffer, "the buffer").order(), DataType.INT64));
    }

    /** As {@link #of(FloatBuffer)}, for the bits of {@link DataType#FLOAT16} or {@link DataType#BFLOAT16} values. */
    public static Tensor of(ShortBuffer bits, DataType type) {
        checkFits("a ShortBuffer", Short.BYTES, type, "FLOAT16 or BFLOAT16");
        return new Tensor(
                TensorView.ofTypedBuffer(bits, notNull(bits, "the buffer").order(), type));
    }

    /**
     * Views {@code count} elements of native memory, of any size, such as a {@code MemorySegment}'s. Nothing can check
     * them: the caller keeps the memory allocated until every operation on it has finished, or the JVM may crash.
     *
     * @throws UsageException if the address is 0 or the count is negative
     */
    public static Tensor ofAddress(long address, long count, DataType type) {
        return new Tensor(TensorView.ofAddress(address, count, notNull(type, "the type")));
    }

    /**
     * Views tensors of one type end to end, so that many small ones go as one operation. If they overlap, as tied
     * weights do, the view can only be read: an operation that would write to it is refused.
     *
     * @throws UsageException if there are none, or their types differ
     */
    public static Tensor concat(List<Tensor> parts) {
        return new Tensor(TensorView.concat(notNull(parts, "the list of tensors").stream()
                .map(part -> notNull(part, "a tensor in the list").view)
                .toList()));
    }

    /**
     * Views {@code count} elements, starting at index {@code offset} of this view.
     *
     * @throws UsageException if they do not all lie in it
     */
    public Tensor slice(long offset, long count) {
        return new Tensor(view.slice(offset, count));
    }

    /** The type of the elements. */
    public DataType type() {
        return view.type();
    }

    /** The number of elements. */
    public long count() {
        return view.count();
    }

    /** The type and count, such as {@code FLOAT32[1000]}. */
    @Override
    public String toString() {
        return view.toString();
    }

    TensorView view() {
        return view;
    }

    private static void checkFits(String holder, int elementBytes, DataType type, String allowed) {
        if (notNull(type, "the type").sizeBytes() != elementBytes) {
            throw new UsageException(holder + " cannot hold " + type + ": pass " + allowed);
        }
    }
}
