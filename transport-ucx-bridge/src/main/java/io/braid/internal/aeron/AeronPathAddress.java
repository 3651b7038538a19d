package io.braid.internal.aeron;

import io.braid.BraidException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;

/**
 * The address of an Aeron path: what a sender can do, and then what its receiver has decided. The fields go on the wire
 * in this order, as {@link DataOutputStream} writes them.
 *
 * @param directory its driver's directory; empty from an end that will not use shared memory
 * @param host tells hosts apart that share a file system
 * @param port where a receiver listens for UDP, else 0
 */
record AeronPathAddress(
        String directory,
        String host,
        InetAddress address,
        int port,
        int streamId,
        int sessionId,
        int termBytes,
        int mtuBytes) {

    byte[] encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeUTF(directory);
            out.writeUTF(host);
            out.writeByte(address.getAddress().length);
            out.write(address.getAddress());
            for (int number : new int[] {port, streamId, sessionId, termBytes, mtuBytes}) {
                out.writeInt(number);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    static AeronPathAddress decode(byte[] bytes) {
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
            return new AeronPathAddress(
                    in.readUTF(),
                    in.readUTF(),
                    InetAddress.getByAddress(in.readNBytes(in.readUnsignedByte())),
                    in.readInt(),
                    in.readInt(),
                    in.readInt(),
                    in.readInt(),
                    in.readInt());
        } catch (IOException e) {
            throw new BraidException(
                    "the peer's Aeron address makes no sense here: run one release of Braid on every rank", e);
        }
    }

    boolean isIpc() {
        return port == 0;
    }
}
