package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.spi.Acceptor;
import java.nio.ByteBuffer;

/**
 * A rank's old number and new address, as they travel in a split.
 *
 * <pre>
 *  0      4       8     12       16
 *  | rank | color | key | length | address, padded to 112 bytes
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
record MemberInfo(int rank, int color, int key, byte[] address) {
    static final int BYTES = 16 + Acceptor.MAX_ADDRESS_BYTES;

    static MemberInfo read(ByteBuffer bytes) {
        int rank = bytes.getInt();
        int color = bytes.getInt();
        int key = bytes.getInt();
        int length = bytes.getInt();
        if (length < 0 || length > Acceptor.MAX_ADDRESS_BYTES) {
            throw new BraidException("rank " + rank + " sent an address of " + length
                    + " bytes: run the same build of Braid on every rank");
        }
        byte[] address = new byte[length];
        bytes.get(address).position(bytes.position() + Acceptor.MAX_ADDRESS_BYTES - length);
        return new MemberInfo(rank, color, key, address);
    }

    ByteBuffer write(ByteBuffer bytes) {
        bytes.putInt(rank).putInt(color).putInt(key).putInt(address.length).put(address);
        return bytes.position(bytes.position() + Acceptor.MAX_ADDRESS_BYTES - address.length);
    }
}
