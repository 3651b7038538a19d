package io.braid.internal.bridge.link;

import io.braid.BraidException;
import io.braid.internal.backend.Offer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * What travels over a {@link ControlConnection}.
 *
 * <pre>
 * | type (1) | count (8) | mark (8) | body |      big-endian
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record ControlMessage(MessageType type, long count, long mark, byte[] body) {
    /** The order gives the numbers on the wire. */
    public enum MessageType {
        /** The body is a path's address. */
        HELLO,
        /** The sender's decision: the path carries the data. The mark is the link's id. */
        USE_PATH,
        /** The path cannot be made, and the body says why. From the sender this is the decision. */
        NO_PATH,
        /** The process may exit now, with {@code count} requests finished, for which {@code mark} stands. */
        SYNC,
        /** As SYNC, and no further request will finish. */
        CLOSE,
        /** Answers a SYNC or a CLOSE once what it covers is safe. */
        ACK,
        /** The link failed after {@code count} requests, and the body says why. */
        FAILED,
        /** As FAILED, through a caller's mistake. */
        MISUSED,
        /** Request number {@code count} does not move; see {@link StallDetector}. */
        STALLED,
        /** Answers STALLED if that request is posted here too, and nothing moves here either. */
        STALLED_TOO
    }

    static final int MAX_BYTES = 32 * 1024;

    private static final int HEADER_BYTES = 17;

    public static ControlMessage of(MessageType type, long count, long mark) {
        return new ControlMessage(type, count, mark, new byte[0]);
    }

    public static ControlMessage withReason(MessageType type, long count, String reason) {
        return new ControlMessage(type, count, 0, Offer.shorten(reason).getBytes(StandardCharsets.UTF_8));
    }

    /** Throws a BraidException if the address is too long. */
    public static ControlMessage hello(byte[] address) {
        if (HEADER_BYTES + address.length > MAX_BYTES) {
            throw new BraidException("the backend's address has " + address.length + " bytes, and the limit is "
                    + (MAX_BYTES - HEADER_BYTES) + ": name fewer devices in UCX_NET_DEVICES");
        }
        return new ControlMessage(MessageType.HELLO, 0, 0, address);
    }

    static ControlMessage decode(byte[] bytes) {
        if (bytes.length >= HEADER_BYTES && bytes[0] >= 0 && bytes[0] < MessageType.values().length) {
            ByteBuffer buffer = ByteBuffer.wrap(bytes);
            ControlMessage message = new ControlMessage(
                    MessageType.values()[buffer.get()],
                    buffer.getLong(),
                    buffer.getLong(),
                    new byte[buffer.remaining()]);
            buffer.get(message.body);
            if (message.count >= 0) {
                return message;
            }
        }
        throw new BraidException(
                "the peer sent a control message that makes no sense here: run one release of Braid on every rank");
    }

    @SuppressWarnings("EnumOrdinal") // The declaration says that its order is fixed.
    byte[] encode() {
        return ByteBuffer.allocate(HEADER_BYTES + body.length)
                .put((byte) type.ordinal())
                .putLong(count)
                .putLong(mark)
                .put(body)
                .array();
    }

    public String reason() {
        return new String(body, StandardCharsets.UTF_8);
    }
}
