package io.braid.internal.cli.perf;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.Tensor;
import io.braid.internal.cli.text.Units;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Direct memory of any size, read and written as elements. It shares no arithmetic with the code that it checks. */
final class ElementBuffer {
    private static final int PIECE_BITS = 30;
    private static final int PIECE_BYTES = 1 << PIECE_BITS;

    /** A half's bits, moved to their places in a float, read as its value divided by this. */
    private static final float HALF_SCALE = 0x1p112f;

    private final ByteBuffer[] pieces;

    ElementBuffer(long sizeBytes) {
        pieces = new ByteBuffer[(int) (Math.max(0, sizeBytes - 1) >> PIECE_BITS) + 1];
        try {
            for (int i = 0; i < pieces.length; i++) {
                int pieceBytes = (int) Math.min(PIECE_BYTES, sizeBytes - ((long) i << PIECE_BITS));
                pieces[i] = ByteBuffer.allocateDirect(pieceBytes).order(ByteOrder.nativeOrder());
            }
        } catch (OutOfMemoryError e) {
            throw new UsageException("no memory for two buffers of " + Units.bytes(sizeBytes)
                    + ": lower -e, or raise the limit with BRAID_COMMAND_JAVA_OPTS=-XX:MaxDirectMemorySize=SIZE");
        }
    }

    Tensor tensor(DataType type, long offset, long count) {
        return Tensor.concat(Arrays.stream(pieces)
                        .map(piece -> piece.slice(0, piece.capacity() - piece.capacity() % type.sizeBytes()))
                        .map(piece -> Tensor.of(piece.order(ByteOrder.nativeOrder()), type))
                        .toList())
                .slice(offset, count);
    }

    /** Stores a number that the type holds exactly. */
    void put(DataType type, long index, int value) {
        long offset = index * type.sizeBytes();
        ByteBuffer piece = pieces[(int) (offset >> PIECE_BITS)];
        int at = (int) (offset & (PIECE_BYTES - 1));
        switch (type) {
            case FLOAT32 -> piece.putFloat(at, (float) value);
            case FLOAT64 -> piece.putDouble(at, value);
            case FLOAT16 -> {
                int magnitude = Float.floatToRawIntBits(Math.abs((float) value) / HALF_SCALE) >> 13;
                piece.putShort(at, (short) (value < 0 ? 0x8000 | magnitude : magnitude));
            }
            case BFLOAT16 -> piece.putShort(at, (short) (Float.floatToRawIntBits((float) value) >> 16));
            case INT32 -> piece.putInt(at, value);
            case INT64 -> piece.putLong(at, value);
            case INT8, UINT8 -> piece.put(at, (byte) value);
        }
    }

    double get(DataType type, long index) {
        long offset = index * type.sizeBytes();
        ByteBuffer piece = pieces[(int) (offset >> PIECE_BITS)];
        int at = (int) (offset & (PIECE_BYTES - 1));
        return switch (type) {
            case FLOAT32 -> piece.getFloat(at);
            case FLOAT64 -> piece.getDouble(at);
            case FLOAT16 -> {
                short bits = piece.getShort(at);
                yield Float.intBitsToFloat((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * HALF_SCALE;
            }
            case BFLOAT16 -> Float.intBitsToFloat(piece.getShort(at) << 16);
            case INT32 -> piece.getInt(at);
            case INT64 -> (double) piece.getLong(at);
            case INT8 -> piece.get(at);
            case UINT8 -> piece.get(at) & 0xff;
        };
    }
}
