package io.braid.internal.wire;

import io.braid.UsageException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32;

/**
 * The content of a listener's address, little-endian.
 *
 * <pre>
 *  0        4         6       7            15      31                    31 + 19 n
 *  | "BRDA" | version | count | process id | token | count x endpoint    | CRC-32 |
 * </pre>
 *
 * @param endpoints one per interface, the listener's own first
 */
public record ListenerAddress(long processId, Secret token, List<Endpoint> endpoints) {
    public static final int MAX_ENDPOINTS = 4;

    private static final int MAGIC = 0x41445242;
    private static final int FIXED_BYTES = 35;

    public byte[] encode() {
        ByteBuffer out = ByteBuffer.allocate(FIXED_BYTES + endpoints.size() * Endpoint.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN);
        out.putInt(MAGIC).putShort((short) Greeting.VERSION).put((byte) endpoints.size());
        out.putLong(processId);
        token.put(out);
        for (Endpoint endpoint : endpoints) {
            endpoint.put(out);
        }
        return out.putInt(checksum(out.array(), out.position())).array();
    }

    /** Whether the bytes start like an address of any wire version. */
    public static boolean hasMagic(byte[] bytes) {
        return bytes.length >= 7
                && ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt() == MAGIC;
    }

    /**
     * Reads an address, ignoring any bytes after it.
     *
     * @throws UsageException if it is not one of this wire version
     */
    public static ListenerAddress decode(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        if (Arrays.equals(bytes, new byte[bytes.length])) {
            throw new UsageException("the address is empty or all zeros, so no listener has filled it in: check that"
                    + " the peer's listen succeeded and that its address was passed on");
        }
        if (!hasMagic(bytes)) {
            throw new UsageException("the address is not Braid's; it may be another network plugin's: run Braid on"
                    + " every rank, and set NCCL_NET=Braid so that none falls back");
        }
        int version = Short.toUnsignedInt(in.position(Integer.BYTES).getShort());
        if (version != Greeting.VERSION) {
            throw new UsageException("the address is of " + Greeting.versionMismatch(version));
        }
        int count = in.get();
        int checkedBytes = FIXED_BYTES - 4 + count * Endpoint.BYTES;
        if (count < 1
                || count > MAX_ENDPOINTS
                || bytes.length < checkedBytes + 4
                || in.getInt(checkedBytes) != checksum(bytes, checkedBytes)) {
            throw damaged("its length or checksum is wrong");
        }
        long processId = in.getLong();
        Secret token = Secret.get(in);
        List<Endpoint> endpoints = new ArrayList<>();
        try {
            for (int i = 0; i < count; i++) {
                endpoints.add(Endpoint.get(in));
            }
        } catch (MalformedException e) {
            throw damaged("it has " + e.getMessage());
        }
        return new ListenerAddress(processId, token, endpoints);
    }

    private static UsageException damaged(String how) {
        return new UsageException("the address is damaged (" + how + "): pass all of its bytes, unchanged");
    }

    private static int checksum(byte[] bytes, int length) {
        CRC32 crc = new CRC32();
        crc.update(bytes, 0, length);
        return (int) crc.getValue();
    }
}
