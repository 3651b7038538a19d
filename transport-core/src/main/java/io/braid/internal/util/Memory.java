package io.braid.internal.util;

import io.braid.UsageException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import org.agrona.BufferUtil;
import org.agrona.UnsafeAccess;
import org.jspecify.annotations.Nullable;

/** Raw native memory, in the machine's byte order. Nothing here checks bounds. */
public final class Memory {
    /** Without the optimising compiler, the JDK's copy is a call into the JVM that costs more than this many bytes. */
    private static final int MAX_LOOPED_BYTES = 256;

    private Memory() {}

    /** Fails with the cure if this JVM or class path keeps Braid from native memory. */
    public static void checkUsable() {
        try {
            free(allocate(1));
        } catch (UnsupportedOperationException | LinkageError e) {
            if (ModuleLayer.boot().findModule("jdk.unsupported").isEmpty()) {
                throw new UsageException("this Java lacks a module, jdk.unsupported: add it, or use a full Java");
            }
            if ("deny".equals(System.getProperty("sun.misc.unsafe.memory.access"))) {
                throw new UsageException(
                        "this JVM denies the memory access of sun.misc.Unsafe, which Braid needs: start"
                                + " it with --sun-misc-unsafe-memory-access=allow");
            }
            throw new UsageException("Braid cannot reach native memory (" + e + "): it needs Agrona 1.23."
                    + " Beside another Agrona, depend on io.braid:transport-core-shaded");
        }
    }

    /** Uninitialised memory, to be returned through {@link #free}. */
    public static long allocate(long sizeBytes) {
        return UnsafeAccess.UNSAFE.allocateMemory(sizeBytes);
    }

    /** New memory that holds these bytes, to be returned through {@link #free}. */
    public static long copyOf(byte[] bytes) {
        long address = allocate(bytes.length);
        copy(bytes, BufferUtil.ARRAY_BASE_OFFSET, null, address, bytes.length);
        return address;
    }

    public static byte[] getBytes(long address, int sizeBytes) {
        byte[] bytes = new byte[sizeBytes];
        copy(null, address, bytes, BufferUtil.ARRAY_BASE_OFFSET, sizeBytes);
        return bytes;
    }

    /** Does nothing for address 0. */
    public static void free(long address) {
        UnsafeAccess.UNSAFE.freeMemory(address);
    }

    /** The ranges may overlap. */
    public static void copy(long from, long to, long sizeBytes) {
        if (sizeBytes > MAX_LOOPED_BYTES || sizeBytes % Long.BYTES != 0 || (to > from && to < from + sizeBytes)) {
            UnsafeAccess.UNSAFE.copyMemory(from, to, sizeBytes);
            return;
        }
        for (int at = 0; at < (int) sizeBytes; at += Long.BYTES) {
            putLong(to + at, getLong(from + at));
        }
    }

    /** Copies between primitive arrays and native memory: a null base makes its offset an address. */
    public static void copy(
            @Nullable Object fromBase, long fromOffset, @Nullable Object toBase, long toOffset, long sizeBytes) {
        UnsafeAccess.UNSAFE.copyMemory(fromBase, fromOffset, toBase, toOffset, sizeBytes);
    }

    public static void fill(long address, long sizeBytes, byte value) {
        UnsafeAccess.UNSAFE.setMemory(address, sizeBytes, value);
    }

    public static byte getByte(long address) {
        return UnsafeAccess.UNSAFE.getByte(address);
    }

    public static void putByte(long address, byte value) {
        UnsafeAccess.UNSAFE.putByte(address, value);
    }

    public static int getInt(long address) {
        return UnsafeAccess.UNSAFE.getInt(address);
    }

    public static void putInt(long address, int value) {
        UnsafeAccess.UNSAFE.putInt(address, value);
    }

    public static long getLong(long address) {
        return UnsafeAccess.UNSAFE.getLong(address);
    }

    public static void putLong(long address, long value) {
        UnsafeAccess.UNSAFE.putLong(address, value);
    }

    /** A direct buffer that owns no memory, for {@link #point}. */
    public static ByteBuffer newView() {
        return Views.EMPTY.duplicate();
    }

    /** Makes a buffer from {@link #newView} show a range of native memory, without allocating. */
    public static ByteBuffer point(ByteBuffer view, long address, int sizeBytes) {
        UnsafeAccess.UNSAFE.putLong(view, BufferUtil.BYTE_BUFFER_ADDRESS_FIELD_OFFSET, address);
        UnsafeAccess.UNSAFE.putInt(view, Views.CAPACITY_OFFSET, sizeBytes);
        return view.clear();
    }

    private static final class Views {
        static final ByteBuffer EMPTY = ByteBuffer.allocateDirect(0);
        static final long CAPACITY_OFFSET = capacityOffset();

        private static long capacityOffset() {
            try {
                return UnsafeAccess.UNSAFE.objectFieldOffset(Buffer.class.getDeclaredField("capacity"));
            } catch (NoSuchFieldException e) {
                throw new LinkageError("this JVM's buffers have no capacity field", e);
            }
        }
    }

    /** The address of index 0 of a direct buffer; valid while the buffer is reachable. */
    public static long addressOf(ByteBuffer direct) {
        return BufferUtil.address(direct);
    }
}
