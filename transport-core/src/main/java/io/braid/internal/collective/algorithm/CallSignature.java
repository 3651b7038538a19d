package io.braid.internal.collective.algorithm;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.stats.OperationTimes;
import io.braid.internal.util.Memory;
import org.jspecify.annotations.Nullable;

/**
 * What ranks must agree on for one operation. It heads the operation's first message, in the machine's byte order:
 *
 * <pre>
 *  0        8        16       24       32
 *  | call   | count  | digest | unused | payload, if it fits ...
 * </pre>
 *
 * @param call the kind, type + 1 and reduction + 1 in the three lowest bytes, and root + 1 in the upper half
 * @param digest of the ranks' counts where they vary, or else 0
 */
@SuppressWarnings("EnumOrdinal") // Ranks check at formation that they run the same release.
record CallSignature(long call, long count, long digest) implements OperationTimes.Named {
    enum Kind {
        BARRIER("barrier"),
        ALL_REDUCE("allReduce"),
        REDUCE("reduce"),
        BROADCAST("broadcast"),
        ALL_GATHER("allGather"),
        REDUCE_SCATTER("reduceScatter"),
        ALL_TO_ALL("allToAll"),
        SPLIT("split"),
        POINT_TO_POINT("transfer"),
        GATHER("gather"),
        SCATTER("scatter"),
        ALL_GATHER_BYTES("allGatherBytes"),
        BROADCAST_BYTES("broadcastBytes"),
        POINT_TO_POINT_BYTES("transfer");

        private final String method;

        Kind(String method) {
            this.method = method;
        }

        @Override
        public String toString() {
            return method;
        }
    }

    static final int BYTES = 32;

    static final int MAX_MESSAGE_BYTES = RankContext.FIRST_MESSAGE_BYTES;

    static final int MAX_PAYLOAD_BYTES = MAX_MESSAGE_BYTES - BYTES;

    static final int NO_ROOT = -1;

    /** In place of the count, where each rank has counts of its own. */
    static final long VARYING = -1;

    private static final Kind[] KINDS = Kind.values();

    static CallSignature of(Kind kind) {
        return of(kind, NO_ROOT);
    }

    static CallSignature of(Kind kind, int root) {
        return new CallSignature(kind.ordinal() | (root + 1L) << 32, 0, 0);
    }

    static CallSignature of(Kind kind, TensorView data, @Nullable ReduceOp op, int root) {
        long call = kind.ordinal()
                | (data.type().ordinal() + 1L) << 8
                | (op == null ? 0 : op.ordinal() + 1L) << 16
                | (root + 1L) << 32;
        return new CallSignature(call, data.count(), 0);
    }

    static CallSignature read(long address) {
        return new CallSignature(Memory.getLong(address), Memory.getLong(address + 8), Memory.getLong(address + 16));
    }

    CallSignature withVaryingCount() {
        return new CallSignature(call, VARYING, digest);
    }

    CallSignature withCounts(long[] counts) {
        long mixed = 0;
        for (long each : counts) {
            mixed = Long.rotateLeft((mixed ^ (each + 1)) * 0x9e37_79b9_7f4a_7c15L, 29);
        }
        return new CallSignature(call, count, mixed | 1);
    }

    void write(long address) {
        Memory.putLong(address, call);
        Memory.putLong(address + 8, count);
        Memory.putLong(address + 16, digest);
        Memory.putLong(address + 24, 0);
    }

    boolean isAt(long address) {
        return Memory.getLong(address) == call
                && Memory.getLong(address + 8) == count
                && Memory.getLong(address + 16) == digest;
    }

    /** Such as {@code FLOAT32[1000]}. */
    String tensor() {
        return field(8) == 0
                ? "bytes"
                : name(DataType.values(), field(8) - 1) + (count == VARYING ? " with counts" : "[" + count + "]");
    }

    @Override
    public String method() {
        return name(KINDS, field(0));
    }

    /** Such as {@code reduce(FLOAT32[1000], SUM, root 2)}. */
    @Override
    public String toString() {
        return method() + "("
                + (field(8) == 0 ? "" : tensor())
                + (field(16) == 0 ? "" : ", " + name(ReduceOp.values(), field(16) - 1))
                + (call >>> 32 == 0 ? "" : (field(8) == 0 ? "root " : ", root ") + ((call >>> 32) - 1))
                + (digest == 0 ? "" : ", counts with checksum " + Long.toHexString(digest))
                + ")";
    }

    private int field(int shift) {
        return (int) (call >>> shift) & 0xff;
    }

    private static String name(Enum<?>[] values, int index) {
        return index >= 0 && index < values.length ? values[index].toString() : "unknown";
    }
}
