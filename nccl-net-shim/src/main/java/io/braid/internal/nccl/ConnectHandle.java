package io.braid.internal.nccl;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.util.Memory;
import org.agrona.BufferUtil;

/**
 * The 128 bytes that NCCL carries from a listener to its peer.
 *
 * <pre>
 *  0                         112          120     128
 * | address, padded with 0   | pending id | check |
 * </pre>
 *
 * The last two are zero on the wire. The connecting side keeps its pending comm there, between NCCL's retries.
 */
final class ConnectHandle {
    private static final int BYTES = 128;
    private static final int PENDING_OFFSET = Acceptor.MAX_ADDRESS_BYTES;
    private static final int CHECK_OFFSET = PENDING_OFFSET + Long.BYTES;

    /** Differs between processes, so that no foreign handle names one of our comms. */
    private static final long CHECK_MASK = System.nanoTime() * 0x9e3779b97f4a7c15L;

    private ConnectHandle() {}

    static void write(long handle, byte[] address) {
        Memory.fill(handle, BYTES, (byte) 0);
        Memory.copy(address, BufferUtil.ARRAY_BASE_OFFSET, null, handle, address.length);
    }

    static byte[] address(long handle) {
        return Memory.getBytes(handle, Acceptor.MAX_ADDRESS_BYTES);
    }

    /** 0 if there is none. */
    static long pendingId(long handle) {
        long id = Memory.getLong(handle + PENDING_OFFSET);
        return Memory.getLong(handle + CHECK_OFFSET) == (id ^ CHECK_MASK) ? id : 0;
    }

    static void setPendingId(long handle, long id) {
        Memory.putLong(handle + PENDING_OFFSET, id);
        Memory.putLong(handle + CHECK_OFFSET, id == 0 ? 0 : id ^ CHECK_MASK);
    }
}
