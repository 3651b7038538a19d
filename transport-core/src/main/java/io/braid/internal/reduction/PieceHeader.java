package io.braid.internal.reduction;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import java.nio.charset.StandardCharsets;
import org.agrona.BufferUtil;
import org.jspecify.annotations.Nullable;

/**
 * What heads every message between a rank and a server, in the machine's byte order. Unused bytes are zero.
 *
 * <pre>
 *  0      4                8          16     20     24            28        32    64
 *  | kind | version        | group id | rank | size | piece bytes | attempt | ... |           JOIN
 *  | kind |                                                                                   WELCOME
 *  | kind | type | op << 8 |                                                      | elements  PIECE, either way
 *  | kind |                                                                       | reason    END, either way
 * </pre>
 */
@SuppressWarnings("EnumOrdinal") // The public enums only grow at their end.
final class PieceHeader {
    /** A cache line, so that the elements are aligned. */
    static final int BYTES = 64;

    static final int VERSION = 2;
    static final int JOIN = 1;
    static final int WELCOME = 2;
    static final int PIECE = 3;
    static final int END = 4;

    static final int MAX_REASON_BYTES = 960;
    static final int MIN_PIECE_BYTES = 32 << 10;
    static final int MAX_PIECE_BYTES = 256 << 10;

    /** The most pieces that a rank has sent to one server without having taken their results. */
    static final int WINDOW = 8;

    private static final DataType[] TYPES = DataType.values();
    private static final ReduceOp[] OPS = ReduceOp.values();

    /**
     * @param groupId random, and the same for all of a group's life
     * @param pieceBytes the largest piece that the group will send
     * @param attempt grows each time that the group joins its servers
     */
    record Join(int version, long groupId, int rank, int size, int pieceBytes, int attempt) {
        static Join read(long header) {
            return new Join(
                    Memory.getInt(header + 4),
                    Memory.getLong(header + 8),
                    Memory.getInt(header + 16),
                    Memory.getInt(header + 20),
                    Memory.getInt(header + 24),
                    Memory.getInt(header + 28));
        }

        void write(long header) {
            PieceHeader.write(header, JOIN, version);
            Memory.putLong(header + 8, groupId);
            Memory.putInt(header + 16, rank);
            Memory.putInt(header + 20, size);
            Memory.putInt(header + 24, pieceBytes);
            Memory.putInt(header + 28, attempt);
        }
    }

    private PieceHeader() {}

    static void write(long header, int kind, int detail) {
        for (int at = Long.BYTES; at < BYTES; at += Long.BYTES) {
            Memory.putLong(header + at, 0);
        }
        Memory.putInt(header, kind);
        Memory.putInt(header + 4, detail);
    }

    static int kind(long header) {
        return Memory.getInt(header);
    }

    /** A piece's type and reduction in one number. */
    static int arithmetic(long header) {
        return Memory.getInt(header + 4);
    }

    static int arithmetic(DataType type, ReduceOp op) {
        return type.ordinal() | op.ordinal() << 8;
    }

    static @Nullable DataType type(int arithmetic) {
        return (arithmetic & 0xff) < TYPES.length ? TYPES[arithmetic & 0xff] : null;
    }

    static @Nullable ReduceOp op(int arithmetic) {
        return arithmetic >>> 8 < OPS.length ? OPS[arithmetic >>> 8] : null;
    }

    /** Returns the message's size. */
    static int writeEnd(long header, String reason) {
        byte[] text = reason.getBytes(StandardCharsets.UTF_8);
        int length = Math.min(text.length, MAX_REASON_BYTES);
        write(header, END, 0);
        Memory.copy(text, BufferUtil.ARRAY_BASE_OFFSET, null, header + BYTES, length);
        return BYTES + length;
    }

    static String readEnd(long header, int messageBytes) {
        byte[] text = Memory.getBytes(header + BYTES, Math.min(messageBytes - BYTES, MAX_REASON_BYTES));
        return Log.printable(new String(text, StandardCharsets.UTF_8));
    }
}
