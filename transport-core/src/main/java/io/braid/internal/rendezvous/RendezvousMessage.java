package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import io.braid.internal.util.Log;
import java.io.ByteArrayOutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * A rendezvous message after the {@link RendezvousHandshake}: a rank's text, or why the rendezvous has failed.
 *
 * <pre>
 *  0      1      5        9
 *  | kind | rank | length | text in UTF-8 ...
 * </pre>
 *
 * @param rank whose text it is, or who was lost
 */
record RendezvousMessage(Kind kind, int rank, String text) {
    enum Kind {
        TEXT,
        LOST,
        USAGE,
        TIMEOUT
    }

    static final int HEADER_BYTES = 9;
    static final int MAX_TEXT_BYTES = 64 * 1024;

    /** The length of the text that follows a header. */
    static int textBytes(byte[] header) throws ProtocolException {
        int length = ByteBuffer.wrap(header).getInt(5);
        if (header[0] < 0 || header[0] >= Kind.values().length || length < 0 || length > MAX_TEXT_BYTES) {
            throw new ProtocolException("it sent a message of kind " + header[0] + " and " + length + " bytes");
        }
        return length;
    }

    /** For a header that has passed {@link #textBytes}. */
    static RendezvousMessage decode(byte[] header, byte[] text) {
        return new RendezvousMessage(
                Kind.values()[header[0]], ByteBuffer.wrap(header).getInt(1), new String(text, StandardCharsets.UTF_8));
    }

    @SuppressWarnings("EnumOrdinal") // The handshake checks the version.
    static byte[] encode(List<RendezvousMessage> messages) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        for (RendezvousMessage message : messages) {
            byte[] text = message.text.getBytes(StandardCharsets.UTF_8);
            ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
            all.writeBytes(header.put((byte) message.kind.ordinal())
                    .putInt(message.rank)
                    .putInt(text.length)
                    .array());
            all.writeBytes(text);
        }
        return all.toByteArray();
    }

    BraidException toException() {
        String message = Log.printable(text);
        return switch (kind) {
            case LOST -> new RankLostException(rank, message);
            case TIMEOUT -> new WaitTimeoutException(message);
            case USAGE, TEXT -> new UsageException(message);
        };
    }
}
