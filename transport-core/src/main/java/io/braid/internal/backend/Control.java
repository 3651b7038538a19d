package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import org.agrona.BufferUtil;
import org.jspecify.annotations.Nullable;

/**
 * The two TCP links, one each way, over which the ends of a bridged link agree on its start and its end. A receive is
 * always posted, so that the carrier reports a peer that died, froze or left. One thread at a time.
 *
 * <pre>
 * | verb (1) | count (8) | mark (8) | body |      big-endian
 * </pre>
 */
final class Control {
    /** The order gives the numbers on the wire. */
    enum Verb {
        /** The body is a pipe's address. */
        HELLO,
        /** The sender's verdict: the pipe carries the data. */
        USE_PIPE,
        /** The pipe cannot be made, and the body says why. From the sender this is the verdict. */
        NO_PIPE,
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
        /** Request number {@code count} stands still; see {@link StallWatch}. */
        STALLED,
        /** Answers STALLED if that request is posted here too, and nothing moves here either. */
        STALLED_TOO
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Message(Verb verb, long count, long mark, byte[] body) {
        String text() {
            return new String(body, StandardCharsets.UTF_8);
        }
    }

    private static final int HEADER_BYTES = 17;
    private static final int MAX_MESSAGE_BYTES = 32 * 1024;
    private static final int MAX_TEXT_CHARS = 1500;

    private final ArrayDeque<Long> sending = new ArrayDeque<>(4);
    private @Nullable Channel in;
    private @Nullable Channel out;
    private long inbox;
    private boolean receivePosted;

    void receiveFrom(Channel link) {
        in = link;
    }

    void sendOver(Channel link) {
        out = link;
    }

    static String shorten(String text) {
        return text.length() <= MAX_TEXT_CHARS ? text : text.substring(0, MAX_TEXT_CHARS) + "...";
    }

    void send(Verb verb, long count, String text) {
        send(verb, count, 0, shorten(text).getBytes(StandardCharsets.UTF_8));
    }

    /** A broken link drops the message: its peer is gone, which {@link #receive} reports. */
    void send(Verb verb, long count, long mark, byte[] body) {
        if (HEADER_BYTES + body.length > MAX_MESSAGE_BYTES) {
            throw new BraidException("the backend's address has " + body.length + " bytes, and the limit is "
                    + (MAX_MESSAGE_BYTES - HEADER_BYTES) + ": name fewer devices in UCX_NET_DEVICES");
        }
        if (out == null) {
            return;
        }
        byte[] bytes = ByteBuffer.allocate(HEADER_BYTES + body.length)
                .put((byte) code(verb))
                .putLong(count)
                .putLong(mark)
                .put(body)
                .array();
        long address = Memory.allocate(bytes.length);
        Memory.copy(bytes, BufferUtil.ARRAY_BASE_OFFSET, null, address, bytes.length);
        try {
            out.post(address, bytes.length);
            sending.add(address);
        } catch (BraidException e) {
            Memory.free(address);
        }
        isFlushed();
    }

    /** Whether no send is open any more. */
    boolean isFlushed() {
        try {
            while (out != null && !sending.isEmpty() && out.poll() != Channel.PENDING) {
                Memory.free(sending.remove());
            }
        } catch (BraidException e) {
            freeSends();
        }
        return sending.isEmpty();
    }

    /**
     * The next message, or null if none has come.
     *
     * @throws BraidException if the peer is gone
     */
    @Nullable
    Message receive() {
        isFlushed();
        if (in == null) {
            return null;
        }
        if (!receivePosted) {
            inbox = inbox == 0 ? Memory.allocate(MAX_MESSAGE_BYTES) : inbox;
            in.post(inbox, MAX_MESSAGE_BYTES);
            receivePosted = true;
        }
        long sizeBytes = in.poll();
        if (sizeBytes == Channel.PENDING) {
            return null;
        }
        receivePosted = false;
        byte[] bytes = new byte[(int) sizeBytes];
        Memory.copy(null, inbox, bytes, BufferUtil.ARRAY_BASE_OFFSET, sizeBytes);
        return decode(bytes);
    }

    static Message decode(byte[] bytes) {
        if (bytes.length >= HEADER_BYTES && bytes[0] >= 0 && bytes[0] < Verb.values().length) {
            ByteBuffer buffer = ByteBuffer.wrap(bytes);
            Message message = new Message(
                    Verb.values()[buffer.get()], buffer.getLong(), buffer.getLong(), new byte[buffer.remaining()]);
            buffer.get(message.body());
            if (message.count() >= 0) {
                return message;
            }
        }
        throw new BraidException(
                "the peer sent a control message that makes no sense here: run one release of Braid on every rank");
    }

    void signalOnProgress(Wakeup waiter) {
        if (in != null && receivePosted) {
            in.signalOnProgress(waiter);
        }
    }

    /** Gives up {@code link}, which has no request open, so that it can carry the caller's data. */
    void release(Channel link) {
        in = in == link ? null : in;
        out = out == link ? null : out;
    }

    /** Closes both links once the last message has left. That may take a second or two if the peer is frozen. */
    void close() {
        Deadline deadline = Deadline.after(Duration.ofSeconds(1));
        while (out != null && !isFlushed() && !deadline.passed()) {
            out.signalOnProgress(Wakeup.unparking(Thread.currentThread()));
            deadline.park();
        }
        if (out != null) {
            out.close();
        }
        if (in != null) {
            in.close();
        }
        freeSends();
        Memory.free(inbox);
        inbox = 0;
    }

    private void freeSends() {
        while (!sending.isEmpty()) {
            Memory.free(sending.remove());
        }
    }

    @SuppressWarnings("EnumOrdinal") // The declaration says that its order is fixed.
    private static int code(Verb verb) {
        return verb.ordinal();
    }
}
