package io.braid.internal.wire;

import io.braid.internal.spi.NegotiatingEngine;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The first bytes of a connection, little-endian: a {@link Hello} from the dialer, then a {@link Reply}.
 *
 * <pre>
 *  0        4         6             8
 *  | "BRAD" | version | body length | body: the fields, then the CRC-32C of all before it
 *
 *  hello: kind u8, primary u8, essential u8, stream id i32, heartbeat ms i32, target process i64, own process i64,
 *         link id i64, token, secret, endpoint, host, attachment
 *  reply: status u8, heartbeat ms i32, host, attachment       host and attachment: length u16, then bytes
 * </pre>
 *
 * A greeting with no fields is a {@link #keepAlive}. The first 8 bytes keep their meaning in every version, so that two versions can refuse each other clearly.
 */
@SuppressWarnings({"EnumOrdinal", "ByteBufferBackingArray"}) // The order of the constants is their wire value.
public final class Greeting {
    public static final int VERSION = 2;
    public static final int PREAMBLE_BYTES = 8;

    /** The target of a client that knows only a fixed address. */
    public static final long ANY_PROCESS = 0;

    @SuppressWarnings("MutablePublicArray") // It is empty.
    public static final byte[] NO_ATTACHMENT = {};

    private static final int MAGIC = 0x44415242;
    private static final int CHECKSUM_BYTES = 4;
    private static final int MAX_HOST_BYTES = 255;
    private static final int MAX_BODY_BYTES = 128 + MAX_HOST_BYTES + NegotiatingEngine.MAX_ATTACHMENT_BYTES;
    private static final int MIN_HEARTBEAT_MS = 10;

    private Greeting() {}

    /** Why a connection was made. */
    public enum Kind {
        /** The first stream of a link; admitted by the listener's token. */
        OPEN,
        /** A further stream; admitted by the link's secret. */
        JOIN,
        /** A receiver without streams asks whether the sender lives. */
        CHECK,
        /**
         * A client of a fixed address opens a connection for the server's next hello. Its token is the client's nonce.
         * The first is admitted after a challenge, and later ones by the secret of the client's link.
         */
        STANDBY
    }

    /** How it was answered. */
    public enum Status {
        /** Frames follow; to a check, the sender lives. */
        WELCOME,
        /** The link has ended. The attachment is its CLOSE frame. */
        ENDED,
        /** The link is not admitted. The attachment says why, in UTF-8. */
        REFUSED,
        /** No descriptor can be spared for a further stream. */
        BUSY,
        /** The hello was damaged on its way, or is of another version. */
        UNREADABLE,
        /** The attachment is the server's nonce. The client repeats its hello, with its proof as the secret. */
        CHALLENGE,
        /** The dialer's certificate opens no new link. The attachment says why, in UTF-8. */
        UNTRUSTED
    }

    /**
     * The dialer's part.
     *
     * @param endpoint where the dialer listens
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record Hello(
            Kind kind,
            boolean primary,
            boolean essential,
            int streamId,
            long heartbeatNs,
            long targetProcessId,
            long ownProcessId,
            long linkId,
            Secret token,
            Secret secret,
            Endpoint endpoint,
            String host,
            byte[] attachment) {

        /** Whether only the secret of a link that is open can admit it. */
        public boolean isForOpenLink() {
            return kind != Kind.OPEN && targetProcessId != ANY_PROCESS;
        }

        public byte[] encode() {
            ByteBuffer out = start(attachment.length);
            out.put((byte) kind.ordinal()).put((byte) (primary ? 1 : 0)).put((byte) (essential ? 1 : 0));
            out.putInt(streamId).putInt((int) (heartbeatNs / 1_000_000));
            out.putLong(targetProcessId).putLong(ownProcessId).putLong(linkId);
            token.put(out);
            secret.put(out);
            endpoint.put(out);
            return finish(out, host, attachment);
        }

        public static Hello decode(byte[] body) throws MalformedException {
            ByteBuffer in = ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN);
            try {
                return new Hello(
                        getEnum(in, Kind.values()),
                        in.get() != 0,
                        in.get() != 0,
                        in.getInt(),
                        getHeartbeatNs(in),
                        in.getLong(),
                        in.getLong(),
                        in.getLong(),
                        Secret.get(in),
                        Secret.get(in),
                        Endpoint.get(in),
                        getHost(in),
                        getBytes(in, NegotiatingEngine.MAX_ATTACHMENT_BYTES));
            } catch (BufferUnderflowException e) {
                throw new MalformedException("a greeting that is cut short");
            }
        }
    }

    /** The listener's part. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Reply(Status status, long heartbeatNs, String host, byte[] attachment) {
        public static Reply ended(CloseFrame closeFrame) {
            ByteBuffer out = ByteBuffer.allocate(CloseFrame.BYTES).order(ByteOrder.LITTLE_ENDIAN);
            closeFrame.put(out);
            return new Reply(Status.ENDED, 0, "", out.array());
        }

        public static Reply refused(String why) {
            return new Reply(Status.REFUSED, 0, "", utf8(why, NegotiatingEngine.MAX_ATTACHMENT_BYTES));
        }

        /** The refusal of a hello in clear by a listener that has TLS. */
        public static Reply tlsRequired() {
            return refused("it requires TLS, and this process has none: set BRAID_TLS_CERT, BRAID_TLS_KEY and"
                    + " BRAID_TLS_CA on every node, or on none");
        }

        public static Reply untrusted(String why) {
            return new Reply(Status.UNTRUSTED, 0, "", refused(why).attachment);
        }

        public static Reply challenge(Secret nonce) {
            return new Reply(Status.CHALLENGE, 0, "", nonce.toBytes());
        }

        public Secret nonce() {
            return Secret.of(attachment);
        }

        public boolean isTlsRequired() {
            return Arrays.equals(attachment, tlsRequired().attachment);
        }

        public static Reply of(Status status) {
            return new Reply(status, 0, "", NO_ATTACHMENT);
        }

        public CloseFrame closeFrame() {
            return CloseFrame.get(ByteBuffer.wrap(attachment).order(ByteOrder.LITTLE_ENDIAN));
        }

        public String refusal() {
            return new String(attachment, StandardCharsets.UTF_8);
        }

        public byte[] encode() {
            ByteBuffer out = start(attachment.length);
            out.put((byte) status.ordinal()).putInt((int) (heartbeatNs / 1_000_000));
            return finish(out, host, attachment);
        }

        public static Reply decode(byte[] body) throws MalformedException {
            ByteBuffer in = ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN);
            try {
                Reply reply = new Reply(
                        getEnum(in, Status.values()),
                        getHeartbeatNs(in),
                        getHost(in),
                        getBytes(in, NegotiatingEngine.MAX_ATTACHMENT_BYTES));
                if (reply.status == Status.ENDED && reply.attachment.length != CloseFrame.BYTES) {
                    throw new MalformedException("a CLOSE frame of " + reply.attachment.length + " bytes");
                }
                if (reply.status == Status.CHALLENGE && reply.attachment.length != Secret.BYTES) {
                    throw new MalformedException("a challenge of " + reply.attachment.length + " bytes");
                }
                return reply;
            } catch (BufferUnderflowException e) {
                throw new MalformedException("an answer that is cut short");
            }
        }
    }

    /** Whether a connection that starts with this little-endian number carries a greeting in clear. */
    public static boolean isMagic(int firstBytes) {
        return firstBytes == MAGIC;
    }

    /** The wire version that a preamble announces. */
    public static int version(byte[] preamble) throws MalformedException {
        ByteBuffer in = ByteBuffer.wrap(preamble).order(ByteOrder.LITTLE_ENDIAN);
        if (in.getInt() != MAGIC) {
            throw new MalformedException("bytes that are not a Braid greeting");
        }
        return Short.toUnsignedInt(in.getShort());
    }

    /** The length of the body after a preamble of this version. */
    public static int bodyBytes(byte[] preamble) throws MalformedException {
        int length = Short.toUnsignedInt(
                ByteBuffer.wrap(preamble).order(ByteOrder.LITTLE_ENDIAN).getShort(6));
        if (length < CHECKSUM_BYTES || length > MAX_BODY_BYTES) {
            throw new MalformedException("a greeting of " + length + " bytes");
        }
        return length;
    }

    /** The fields of a whole greeting, or null if its checksum is wrong. */
    public static byte @Nullable [] checkedFields(byte[] greeting) {
        int end = greeting.length - CHECKSUM_BYTES;
        return ByteBuffer.wrap(greeting).order(ByteOrder.LITTLE_ENDIAN).getInt(end) == checksum(greeting, end)
                ? Arrays.copyOfRange(greeting, PREAMBLE_BYTES, end)
                : null;
    }

    /** What a server sends on a standby connection while it has no hello for it. */
    public static byte[] keepAlive() {
        return finish(start(0));
    }

    public static String versionMismatch(int theirs) {
        return "wire version " + theirs + ", and this Braid speaks version " + VERSION
                + ": install the same Braid release on every node";
    }

    private static ByteBuffer start(int attachmentBytes) {
        ByteBuffer out = ByteBuffer.allocate(PREAMBLE_BYTES + 128 + MAX_HOST_BYTES + attachmentBytes);
        return out.order(ByteOrder.LITTLE_ENDIAN)
                .putInt(MAGIC)
                .putShort((short) VERSION)
                .putShort((short) 0);
    }

    private static byte[] finish(ByteBuffer out, String host, byte[] attachment) {
        byte[] name = utf8(host, MAX_HOST_BYTES);
        out.putShort((short) name.length).put(name);
        out.putShort((short) attachment.length).put(attachment);
        return finish(out);
    }

    private static byte[] finish(ByteBuffer out) {
        out.putShort(6, (short) (out.position() + CHECKSUM_BYTES - PREAMBLE_BYTES));
        out.putInt(checksum(out.array(), out.position()));
        return Arrays.copyOf(out.array(), out.position());
    }

    private static int checksum(byte[] bytes, int length) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, 0, length);
        return (int) crc.getValue();
    }

    private static byte[] utf8(String text, int maxBytes) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        return Arrays.copyOf(bytes, Math.min(bytes.length, maxBytes));
    }

    private static <E> E getEnum(ByteBuffer in, E[] values) throws MalformedException {
        int index = Byte.toUnsignedInt(in.get());
        if (index >= values.length) {
            throw new MalformedException("a greeting of the unknown kind " + index);
        }
        return values[index];
    }

    private static long getHeartbeatNs(ByteBuffer in) {
        return Math.max(MIN_HEARTBEAT_MS, in.getInt()) * 1_000_000L;
    }

    private static String getHost(ByteBuffer in) throws MalformedException {
        return new String(getBytes(in, MAX_HOST_BYTES), StandardCharsets.UTF_8);
    }

    private static byte[] getBytes(ByteBuffer in, int maxBytes) throws MalformedException {
        int length = Short.toUnsignedInt(in.getShort());
        if (length > Math.min(maxBytes, in.remaining())) {
            throw new MalformedException("a greeting with a field of " + length + " bytes");
        }
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }
}
