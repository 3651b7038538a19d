package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** Carries {@link RendezvousMessage}s both ways on a pair of links. Nothing here waits. */
final class MessageLink {
    private final Channel out;
    private final Channel in;
    private final int maxTexts;
    private final ByteBuffer header = ByteBuffer.allocateDirect(RendezvousMessage.HEADER_BYTES);

    /** The buffer of each unfinished send. */
    private final ArrayDeque<ByteBuffer> sending = new ArrayDeque<>();

    private @Nullable ByteBuffer receiving;
    private boolean sendFailed;

    /** @param maxTexts the most that a message from the peer may hold */
    MessageLink(LinkPair pair, int maxTexts) {
        this.out = pair.out();
        this.in = pair.in();
        this.maxTexts = maxTexts;
        out.keepReachable(this);
        in.keepReachable(this);
    }

    /** Never fails: a peer may leave once it has heard enough, and {@link #receive} tells if it left too early. */
    void send(ByteBuffer encoded) {
        long address = Memory.addressOf(encoded);
        try {
            sending.add(encoded);
            out.post(address, RendezvousMessage.HEADER_BYTES);
            sending.add(encoded);
            out.post(address + RendezvousMessage.HEADER_BYTES, encoded.limit() - RendezvousMessage.HEADER_BYTES);
        } catch (BraidException e) {
            sendFailed = true;
        }
    }

    /** Whether the peer has all that was sent, or never will. */
    boolean isFlushed() {
        try {
            while (!sending.isEmpty() && out.poll() != Channel.PENDING) {
                sending.remove();
            }
        } catch (BraidException e) {
            sendFailed = true;
        }
        return sending.isEmpty() || sendFailed;
    }

    /**
     * The next message, or null if it has not come yet.
     *
     * @throws BraidException if the peer is lost or sends nonsense
     */
    @Nullable
    RendezvousMessage receive() {
        isFlushed();
        ByteBuffer buffer = receiving == null ? post(header) : receiving;
        for (long sizeBytes; (sizeBytes = in.poll()) != Channel.PENDING; ) {
            if (sizeBytes != buffer.capacity()) {
                throw new BraidException("it sent " + sizeBytes + " bytes in place of " + buffer.capacity());
            }
            if (!isHeader(buffer)) {
                receiving = null;
                return RendezvousMessage.decode(header, buffer);
            }
            buffer = post(ByteBuffer.allocateDirect(RendezvousMessage.bodyBytes(header, maxTexts)));
        }
        return null;
    }

    /** For after {@link #receive} has returned null. */
    void signalOnMessage(Wakeup wakeup) {
        in.signalOnProgress(wakeup);
    }

    /** For after {@link #isFlushed} has returned false. */
    void signalOnSent(Wakeup wakeup) {
        out.signalOnProgress(wakeup);
    }

    void close() {
        out.close();
        in.close();
    }

    @SuppressWarnings("ReferenceEquality") // Buffers are equal by their content.
    private boolean isHeader(ByteBuffer buffer) {
        return buffer == header;
    }

    private ByteBuffer post(ByteBuffer buffer) {
        receiving = buffer;
        in.post(Memory.addressOf(buffer), buffer.capacity());
        return buffer;
    }
}
