package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import io.braid.internal.util.Log;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * What ranks say at the rendezvous, big-endian. The header and the body are two messages of a link, so that the
 * receiver can size its buffer.
 *
 * <pre>
 *  0      1      5             9
 *  | kind | rank | body length |   | length 4 | text in UTF-8 | length 4 | ...
 * </pre>
 *
 * @param rank who joins, or who was lost
 * @param texts at least one
 */
record RendezvousMessage(Kind kind, int rank, List<String> texts) {
    enum Kind {
        TEXT,
        LOST,
        USAGE,
        TIMEOUT,
        /** A rank's first message, which holds a {@link JoinRequest}. */
        JOIN
    }

    static final int HEADER_BYTES = 9;
    static final int MAX_TEXT_BYTES = 64 * 1024;
    private static final int MAX_BODY_BYTES = 1 << 30;

    static RendezvousMessage of(Kind kind, int rank, String text) {
        return new RendezvousMessage(kind, rank, List.of(text));
    }

    /** The length of the body that follows a header, where at most so many texts are expected. */
    static int bodyBytes(ByteBuffer header, int maxTexts) {
        int kind = header.get(0);
        int length = header.getInt(5);
        long limit = Math.min(MAX_BODY_BYTES, (long) maxTexts * (Integer.BYTES + MAX_TEXT_BYTES));
        if (kind < 0 || kind >= Kind.values().length || length < Integer.BYTES || length > limit) {
            throw new BraidException("it sent a message of kind " + kind + " and " + length + " bytes");
        }
        return length;
    }

    /** For a header that has passed {@link #bodyBytes}. */
    static RendezvousMessage decode(ByteBuffer header, ByteBuffer body) {
        List<String> texts = new ArrayList<>();
        do {
            int length = body.remaining() < Integer.BYTES ? -1 : body.getInt();
            if (length < 0 || length > body.remaining()) {
                throw new BraidException("it sent a message that is cut short");
            }
            byte[] text = new byte[length];
            body.get(text);
            texts.add(new String(text, StandardCharsets.UTF_8));
        } while (body.hasRemaining());
        return new RendezvousMessage(Kind.values()[header.get(0)], header.getInt(1), texts);
    }

    /** The header and then the body, in a direct buffer that many links can send. */
    @SuppressWarnings("EnumOrdinal") // The order of the constants is their wire value.
    ByteBuffer encode() {
        List<byte[]> encoded = texts.stream()
                .map(text -> text.getBytes(StandardCharsets.UTF_8))
                .toList();
        long length =
                encoded.stream().mapToLong(text -> Integer.BYTES + text.length).sum();
        if (length > MAX_BODY_BYTES) {
            throw new UsageException("the rendezvous carries " + MAX_BODY_BYTES + " bytes for all ranks together, not "
                    + length + ": send less at a time");
        }
        ByteBuffer out = ByteBuffer.allocateDirect(HEADER_BYTES + (int) length);
        out.put((byte) kind.ordinal()).putInt(rank).putInt((int) length);
        encoded.forEach(text -> out.putInt(text.length).put(text));
        return out.flip();
    }

    BraidException toException() {
        String message = Log.printable(texts.get(0));
        return switch (kind) {
            case LOST -> new RankLostException(rank, message);
            case TIMEOUT -> new WaitTimeoutException(message);
            case USAGE, TEXT, JOIN -> new UsageException(message);
        };
    }
}
