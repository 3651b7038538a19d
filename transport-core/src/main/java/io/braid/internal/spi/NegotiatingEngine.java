package io.braid.internal.spi;

import io.braid.internal.util.Deadline;

/**
 * The TCP engine as the choice of backend sees it. Every link starts as a TCP link whose authenticated greeting
 * carries an opaque offer and its answer, so that both ends can agree to move the data elsewhere.
 */
public interface NegotiatingEngine extends FixedAddressEngine {
    /** The longest offer or answer. */
    int MAX_ATTACHMENT_BYTES = 8192;

    /** Answers offers. Runs on an event loop, once per link and only after the token was checked; must not block. */
    @FunctionalInterface
    interface Responder {
        /**
         * Returns the answer to {@code offer}, which is empty if the peer made none. {@code link} comes out of {@link
         * Acceptor#accept} afterwards.
         *
         * @throws io.braid.BraidException to refuse the link; the peer fails with this message. A {@link
         *     io.braid.UsageException} is also thrown by {@link Acceptor#accept}, once, whose caller would otherwise
         *     wait for a peer that will not come
         */
        byte[] answer(byte[] offer, Channel link);
    }

    /** The sending end of a link that made an offer. */
    interface Offered extends Channel {
        /** The peer's answer, once {@link #isConnected}; empty if it had no responder. */
        byte[] answer();
    }

    /** Chooses the responder of {@link #listen(int)}, which otherwise answers every offer with nothing. */
    void setDefaultResponder(Responder responder);

    /** As {@link #listen(int)}, with {@code responder} answering each link's offer. */
    Acceptor listen(int deviceIndex, Responder responder);

    /** As {@link #connect(int, byte[])}, with {@code offer} in the greeting. */
    Offered connect(int deviceIndex, byte[] address, byte[] offer);

    /** What this engine's closes spend, for those of bridged links to share. */
    CloseBudget closeBudget();

    /** Closes all listeners, and all links but for {@link LinkRole#BACKEND_CONTROL}. {@link #close} must follow. */
    void closeDataLinks();

    /** As {@link #flush()}, within a wait that has begun. */
    void flush(Deadline deadline);
}
