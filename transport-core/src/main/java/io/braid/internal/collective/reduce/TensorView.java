package io.braid.internal.collective.reduce;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.internal.util.Memory;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.agrona.BufferUtil;
import org.agrona.UnsafeAccess;
import org.jspecify.annotations.Nullable;

/** Heap or native memory as a run of elements, in one piece or several. Positions are in bytes and are not checked. */
public final class TensorView {
    /**
     * Contiguous memory.
     *
     * @param array null for native memory, whose address is then {@code offset}
     * @param owner keeps native memory from being freed
     */
    record Piece(@Nullable Object array, long offset, long sizeBytes, Object owner) {
        @SuppressWarnings("ReferenceEquality")
        boolean overlaps(Piece other) {
            return array == other.array
                    && Math.max(offset, other.offset) < Math.min(offset + sizeBytes, other.offset + other.sizeBytes);
        }
    }

    private static final long[] ONE_PIECE = {0};

    private final DataType type;
    private final Piece[] pieces;
    private final long[] starts;
    private final long sizeBytes;
    private final boolean readOnly;

    /** Made on first use and without a lock: its fields are final, and a second one does no harm. */
    private @Nullable Footprint footprint;

    private TensorView(DataType type, boolean readOnly, Piece... pieces) {
        this.type = type;
        this.readOnly = readOnly;
        this.pieces = pieces;
        this.starts = pieces.length == 1 ? ONE_PIECE : new long[pieces.length];
        long end = 0;
        for (int i = 0; i < pieces.length; i++) {
            if (i > 0) {
                starts[i] = end;
            }
            end += pieces[i].sizeBytes;
        }
        this.sizeBytes = end;
    }

    public static TensorView ofArray(Object array, int count, DataType type) {
        return new TensorView(type, false, new Piece(array, baseOffset(type), (long) count * type.sizeBytes(), array));
    }

    public static TensorView ofBuffer(ByteBuffer buffer, DataType type) {
        if (buffer.remaining() % type.sizeBytes() != 0) {
            throw new UsageException("the buffer has " + buffer.remaining()
                    + " bytes left, which is no whole number of " + type + " elements: check its position and limit");
        }
        checkOrder(buffer.order(), type);
        byte[] array = buffer.isDirect() ? null : BufferUtil.array(buffer);
        long first =
                array == null ? Memory.addressOf(buffer) : baseOffset(DataType.INT8) + BufferUtil.arrayOffset(buffer);
        return new TensorView(
                type, buffer.isReadOnly(), new Piece(array, first + buffer.position(), buffer.remaining(), buffer));
    }

    /** For a buffer whose elements have the type's size. */
    public static TensorView ofTypedBuffer(Buffer buffer, ByteOrder order, DataType type) {
        checkOrder(order, type);
        if (!buffer.isDirect() && !buffer.hasArray()) {
            throw new UsageException("the buffer is neither direct nor shows its array, as it is read-only or a view of"
                    + " a heap ByteBuffer: pass the array or the ByteBuffer behind it");
        }
        long elementBytes = type.sizeBytes();
        long first = buffer.isDirect()
                ? UnsafeAccess.UNSAFE.getLong(buffer, BufferUtil.BYTE_BUFFER_ADDRESS_FIELD_OFFSET)
                : baseOffset(type) + buffer.arrayOffset() * elementBytes;
        return new TensorView(
                type,
                buffer.isReadOnly(),
                new Piece(
                        buffer.isDirect() ? null : buffer.array(),
                        first + buffer.position() * elementBytes,
                        buffer.remaining() * elementBytes,
                        buffer));
    }

    public static TensorView ofAddress(long address, long count, DataType type) {
        if (address < 0
                || count < 0
                || count > (Long.MAX_VALUE - address) / type.sizeBytes()
                || (address == 0 && count > 0)) {
            throw new UsageException("there cannot be " + count + " " + type + " elements at address 0x"
                    + Long.toHexString(address) + ": pass the address of native memory, and its number of elements");
        }
        return new TensorView(type, false, new Piece(null, address, count * type.sizeBytes(), type));
    }

    public static TensorView concat(List<TensorView> parts) {
        if (parts.isEmpty()) {
            throw new UsageException("there are no tensors to concatenate: pass at least one");
        }
        DataType type = parts.get(0).type;
        List<Piece> pieces = new ArrayList<>();
        boolean readOnly = false;
        for (TensorView part : parts) {
            if (part.type != type) {
                throw new UsageException(
                        "cannot concatenate " + parts.get(0) + " and " + part + ": use one operation for each type");
            }
            part.collect(0, part.sizeBytes, pieces);
            readOnly |= part.readOnly;
        }
        return new TensorView(type, readOnly, pieces.toArray(new Piece[0]));
    }

    /** Unlike other positions, {@code offset} and {@code count} are in elements and are checked. */
    public TensorView slice(long offset, long count) {
        if (offset < 0 || count < 0 || count > count() - offset) {
            throw new UsageException("cannot take " + count + " elements from index " + offset + " of " + this
                    + ": give an offset and a count that lie within it");
        }
        List<Piece> kept = new ArrayList<>();
        collect(offset * type.sizeBytes(), count * type.sizeBytes(), kept);
        return new TensorView(type, readOnly, kept.toArray(new Piece[0]));
    }

    public DataType type() {
        return type;
    }

    public long count() {
        return sizeBytes / type.sizeBytes();
    }

    public long sizeBytes() {
        return sizeBytes;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    /** The address of a range that is contiguous native memory, or else 0. */
    public long address(long position, long lengthBytes) {
        if (lengthBytes == 0) {
            return 0;
        }
        int index = pieceAt(position);
        return pieces[index].array == null && contiguousBytes(index, position) >= lengthBytes
                ? offset(index, position)
                : 0;
    }

    /** The address from which a range can be sent: its own, or else {@code slot}, to which it is then copied. */
    public long stage(long position, long lengthBytes, long slot) {
        long address = address(position, lengthBytes);
        if (address == 0) {
            read(position, null, slot, lengthBytes);
        }
        return address == 0 ? slot : address;
    }

    /** The address at which a range can be received: its own, or else {@code slot}. */
    public long receiveAddress(long position, long lengthBytes, long slot) {
        long address = address(position, lengthBytes);
        return address == 0 ? slot : address;
    }

    /** Moves a range that was received at its {@link #receiveAddress} to its place, unless it is there. */
    public void unstage(long position, long lengthBytes, long slot) {
        if (address(position, lengthBytes) == 0) {
            write(position, null, slot, lengthBytes);
        }
    }

    /** The index of the piece that holds a byte. Only a view of one piece has an empty one. */
    private int pieceAt(long position) {
        int found = pieces.length == 1 ? 0 : Arrays.binarySearch(starts, position);
        return found >= 0 ? found : -found - 2;
    }

    /** With {@link #offset}, a byte's place as {@link Memory} takes it. */
    private @Nullable Object array(int piece) {
        return pieces[piece].array;
    }

    private long offset(int piece, long position) {
        return pieces[piece].offset + position - starts[piece];
    }

    private long contiguousBytes(int piece, long position) {
        return starts[piece] + pieces[piece].sizeBytes - position;
    }

    public void read(long position, @Nullable Object toArray, long toOffset, long lengthBytes) {
        for (long done = 0, step; done < lengthBytes; done += step) {
            int piece = pieceAt(position + done);
            step = Math.min(lengthBytes - done, contiguousBytes(piece, position + done));
            Memory.copy(array(piece), offset(piece, position + done), toArray, toOffset + done, step);
        }
    }

    public void write(long position, @Nullable Object fromArray, long fromOffset, long lengthBytes) {
        for (long done = 0, step; done < lengthBytes; done += step) {
            int piece = pieceAt(position + done);
            step = Math.min(lengthBytes - done, contiguousBytes(piece, position + done));
            Memory.copy(fromArray, fromOffset + done, array(piece), offset(piece, position + done), step);
        }
    }

    /** Copies all of this view to the start of {@code target}, unless that is where it lies. */
    public void copyTo(TensorView target) {
        if (!isSameMemory(target)) {
            for (int i = 0; i < pieces.length; i++) {
                target.write(starts[i], pieces[i].array, pieces[i].offset, pieces[i].sizeBytes);
            }
        }
    }

    @SuppressWarnings("ReferenceEquality")
    public boolean isSameMemory(TensorView other) {
        if (this == other || sizeBytes != other.sizeBytes) {
            return this == other;
        }
        for (long position = 0; position < sizeBytes; ) {
            int ours = pieceAt(position);
            int theirs = other.pieceAt(position);
            if (array(ours) != other.array(theirs) || offset(ours, position) != other.offset(theirs, position)) {
                return false;
            }
            position += Math.min(contiguousBytes(ours, position), other.contiguousBytes(theirs, position));
        }
        return true;
    }

    public boolean overlaps(TensorView other) {
        return (pieces.length == 1 && other.pieces.length == 1)
                ? pieces[0].overlaps(other.pieces[0])
                : footprint().overlaps(other.footprint());
    }

    /** Whether it names any memory twice, as a concatenation of tied weights does. */
    public boolean overlapsItself() {
        return pieces.length > 1 && footprint().overlapsItself();
    }

    private Footprint footprint() {
        Footprint known = footprint;
        if (known == null) {
            known = new Footprint(pieces);
            footprint = known;
        }
        return known;
    }

    @Override
    public String toString() {
        return type + "[" + count() + "]";
    }

    /** Where the elements start in the Java array that holds this type. */
    static long baseOffset(DataType type) {
        return switch (type) {
            case FLOAT32 -> Bases.FLOATS;
            case FLOAT64 -> Bases.DOUBLES;
            case FLOAT16, BFLOAT16 -> Bases.SHORTS;
            case INT32 -> Bases.INTS;
            case INT64 -> Bases.LONGS;
            case INT8, UINT8 -> BufferUtil.ARRAY_BASE_OFFSET;
        };
    }

    private static void checkOrder(ByteOrder order, DataType type) {
        if (type.sizeBytes() > 1 && !order.equals(ByteOrder.nativeOrder())) {
            throw new UsageException("the buffer's order is " + order + ", and this machine's is "
                    + ByteOrder.nativeOrder() + ": call order(ByteOrder.nativeOrder()) before filling it, and again"
                    + " after slice(), duplicate() or asReadOnlyBuffer()");
        }
    }

    private void collect(long position, long lengthBytes, List<Piece> into) {
        for (long done = 0, step; done < lengthBytes; done += step) {
            int index = pieceAt(position + done);
            step = Math.min(lengthBytes - done, contiguousBytes(index, position + done));
            into.add(new Piece(array(index), offset(index, position + done), step, pieces[index].owner));
        }
    }

    private static final class Bases {
        static final long FLOATS = UnsafeAccess.UNSAFE.arrayBaseOffset(float[].class);
        static final long DOUBLES = UnsafeAccess.UNSAFE.arrayBaseOffset(double[].class);
        static final long SHORTS = UnsafeAccess.UNSAFE.arrayBaseOffset(short[].class);
        static final long INTS = UnsafeAccess.UNSAFE.arrayBaseOffset(int[].class);
        static final long LONGS = UnsafeAccess.UNSAFE.arrayBaseOffset(long[].class);
    }
}
