package io.braid.collective;

import io.braid.UsageException;
import io.braid.internal.collective.reduce.TensorView;
import java.nio.ByteBuffer;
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
        return new Tensor(TensorView.ofArray(array, array.length, DataType.FLOAT32));
    }

    /** Views the array as {@link DataType#FLOAT64}. */
    public static Tensor of(double[] array) {
        return new Tensor(TensorView.ofArray(array, array.length, DataType.FLOAT64));
    }

    /** Views the array as {@link DataType#INT32}. */
    public static Tensor of(int[] array) {
        return new Tensor(TensorView.ofArray(array, array.length, DataType.INT32));
    }

    /** Views the array as {@link DataType#INT64}. */
    public static Tensor of(long[] array) {
        return new Tensor(TensorView.ofArray(array, array.length, DataType.INT64));
    }

    /** Views the array as {@link DataType#INT8}. */
    public static Tensor of(byte[] array) {
        return new Tensor(TensorView.ofArray(array, array.length, DataType.INT8));
    }

    /** Views the array as the bits of {@link DataType#FLOAT16} or {@link DataType#BFLOAT16} values. */
    public static Tensor of(short[] bits, DataType type) {
        if (type.sizeBytes() != Short.BYTES) {
            throw new UsageException("a short[] cannot hold " + type + ": pass FLOAT16 or BFLOAT16");
        }
        return new Tensor(TensorView.ofArray(bits, bits.length, type));
    }

    /**
     * Views the bytes between the buffer's present position and limit, neither of which is ever moved. A direct buffer
     * is fastest, as the network reads and writes it in place. A read-only buffer can be an input.
     *
     * @throws UsageException unless the buffer holds a whole number of elements in {@link
     *     java.nio.ByteOrder#nativeOrder()}
     */
    public static Tensor of(ByteBuffer buffer, DataType type) {
        return new Tensor(TensorView.ofBuffer(buffer, type));
    }

    /**
     * Views tensors of one type end to end, so that many small ones go as one operation. If they overlap, as tied
     * weights do, the view can only be read: an operation that would write to it is refused.
     *
     * @throws UsageException if there are none, or their types differ
     */
    public static Tensor concat(List<Tensor> parts) {
        return new Tensor(TensorView.concat(parts.stream().map(Tensor::view).toList()));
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
}
