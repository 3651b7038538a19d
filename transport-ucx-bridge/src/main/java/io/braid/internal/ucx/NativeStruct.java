package io.braid.internal.ucx;

import io.braid.internal.util.Memory;

/** Zeroed native memory for one struct, larger than any release of UCX makes it, and for two results. */
final class NativeStruct implements AutoCloseable {
    private static final int STRUCT_BYTES = 1024;

    final long struct = Memory.allocate(STRUCT_BYTES + 16);
    final long out = struct + STRUCT_BYTES;
    final long secondOut = out + 8;

    /** @param fields the struct's field mask, which comes first in each */
    NativeStruct(long fields) {
        Memory.fill(struct, STRUCT_BYTES + 16, (byte) 0);
        Memory.putLong(struct, fields);
    }

    long result() {
        return Memory.getLong(out);
    }

    long secondResult() {
        return Memory.getLong(secondOut);
    }

    @Override
    public void close() {
        Memory.free(struct);
    }
}
