package io.braid.internal.spi;

import io.braid.BraidException;
import io.braid.internal.util.Wakeup;
import java.net.BindException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * An engine that also serves, and reaches, a host and port that are known in advance. A shared secret takes the place
 * of a listener's address. Client and server get an ordinary link each way, and both work if only the client can open
 * connections, as through NAT or a forwarded port. No device is needed: the kernel's routes choose the interface.
 */
public interface FixedAddressEngine extends Engine {
    /** The two links with one peer. Whoever takes them closes them. */
    record LinkPair(Channel out, Channel in) {}

    /** Where pairs of links come from. For one thread at a time. */
    interface PairSource extends AutoCloseable {
        /** The next pair, or null if none is ready. */
        @Nullable
        LinkPair poll();

        /** Signals {@code wakeup} once, as soon as {@link #poll} has something to report, which may be at once. */
        void signalOnProgress(Wakeup wakeup);

        /** Closes the links that nobody has taken. Those that were taken live on. */
        @Override
        void close();
    }

    /** A server's source, which gives a pair for each client. */
    interface PairListener extends PairSource {
        /** Whether a client has come with another secret. */
        boolean hasRefusedAClient();

        /** For any thread. New clients need this secret from now on, and those that were admitted keep their links. */
        void changeSecret(String secret);
    }

    /** What answers at an address is not the server that was wanted. */
    final class WrongServerException extends BraidException {
        private static final long serialVersionUID = 1L;

        /** What it is instead. */
        public enum Kind {
            OTHER_SECRET,
            OTHER_RELEASE,
            /** Only one end has TLS, or one rejects the other's certificate. The message says which, and the cure. */
            OTHER_TLS,
            OTHER_PROGRAM
        }

        private final Kind kind;

        public WrongServerException(Kind kind, String message) {
            super(message);
            this.kind = kind;
        }

        public Kind kind() {
            return kind;
        }
    }

    /**
     * Opens a port, which stays open until the engine closes so that streams can be replaced. Once the listener is
     * closed, new clients are told to come back later.
     *
     * @param local a wildcard address stands for all addresses of both families
     * @param secret should name the service too, so that one service's clients cannot join another
     * @throws BindException if the port is taken
     */
    PairListener listenAt(InetSocketAddress local, String secret) throws BindException;

    /**
     * Starts one attempt to reach a server; the source gives one pair. {@code ServerDialer} makes these
     * attempts for a host and port. If the attempt fails, {@link PairSource#poll} throws a {@link
     * WrongServerException}, or another {@link BraidException} that says why nobody answered.
     */
    PairSource connectTo(InetSocketAddress remote, String secret);

    /** The TLS version, cipher and library of all its connections, for the user; null without TLS. */
    @Nullable
    String describeTls();
}
