package io.braid.internal.wire;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** An IP address and a port. On the wire: the address's length (4 or 16), 16 bytes of room for it, and the port. */
public final class Endpoint {
    static final int BYTES = 19;

    private final byte[] address;
    private final int port;

    public Endpoint(byte[] address, int port) {
        this.address = address.clone();
        this.port = port;
    }

    public byte[] address() {
        return address.clone();
    }

    public int port() {
        return port;
    }

    void put(ByteBuffer out) {
        out.put((byte) address.length).put(Arrays.copyOf(address, 16)).putShort((short) port);
    }

    static Endpoint get(ByteBuffer in) throws MalformedException {
        int length = in.get();
        byte[] room = new byte[16];
        in.get(room);
        int port = Short.toUnsignedInt(in.getShort());
        if ((length != 4 && length != 16) || port == 0) {
            throw new MalformedException("an endpoint with " + length + " address bytes and port " + port);
        }
        return new Endpoint(Arrays.copyOf(room, length), port);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Endpoint endpoint && port == endpoint.port && Arrays.equals(address, endpoint.address);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(address) + port;
    }
}
