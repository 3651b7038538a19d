package io.braid.internal.wire;

import io.braid.internal.util.Memory;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** A running CRC-32C over native memory, which allocates nothing. One thread at a time. */
public final class Checksum {
    private final CRC32C crc = new CRC32C();
    private final ByteBuffer view = Memory.newView();

    public void add(long address, int length) {
        crc.update(Memory.point(view, address, length));
    }

    /** That of all that was added since the last call. */
    public int take() {
        int value = (int) crc.getValue();
        crc.reset();
        return value;
    }

    public int of(long address, int length) {
        add(address, length);
        return take();
    }
}
