package io.braid.internal.tcp.connect;

import io.braid.internal.tcp.io.TlsIo;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.tls.TlsContext;
import io.braid.internal.tls.TlsException;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.Greeting;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A socket and its TLS session, if TLS is set. Greetings pass through here alone, so none can precede the handshake. */
public final class PeerSocket {
    final TcpSocket socket;
    private final @Nullable TlsContext context;
    private final boolean accepted;

    /** Null until the handshake's first step. */
    private @Nullable TlsIo tls;

    private boolean ready;

    PeerSocket(TcpSocket socket, @Nullable TlsContext context, boolean accepted) {
        this.socket = socket;
        this.context = context;
        this.accepted = accepted;
        ready = context == null;
    }

    /** Whether greetings may pass. */
    boolean isReady() {
        return ready;
    }

    /** Takes the steps of the TLS handshake that need no waiting, and returns {@link #isReady}. */
    boolean secure() throws IOException {
        if (!ready && context != null) {
            if (tls == null) {
                tls = new TlsIo(socket, context.open(accepted));
            }
            ready = tls.handshake();
        }
        return ready;
    }

    @Nullable
    TlsIo tls() {
        return tls;
    }

    /** Why the peer's certificate does not allow this hello, or null if it does. */
    @Nullable
    TlsException objectionTo(Greeting.Hello hello) {
        return tls == null || hello.isForOpenLink() ? null : tls.lapse();
    }

    int read(long address, int length) throws IOException {
        checkReady();
        return tls != null ? tls.read(address, length, false) : socket.read(address, length);
    }

    void sendGreeting(byte[] greeting) throws IOException {
        checkReady();
        send(greeting, tls);
    }

    /** For a fixed text that tells a peer why it cannot be understood. */
    void sendInClear(byte[] notice) throws IOException {
        send(notice, null);
    }

    void close(boolean reset) {
        socket.close(reset);
        if (tls != null) {
            tls.close();
        }
    }

    /** A new socket's buffer holds any greeting, so one that does not fit means that the connection is broken. */
    private void send(byte[] bytes, @Nullable TlsIo through) throws IOException {
        long copy = Memory.copyOf(bytes);
        try {
            if (through != null ? !through.send(copy, bytes.length) : socket.write(copy, bytes.length) < bytes.length) {
                throw new IOException("the greeting did not fit the send buffer");
            }
        } finally {
            Memory.free(copy);
        }
    }

    private void checkReady() {
        if (!ready) {
            throw new IllegalStateException("the TLS handshake comes first");
        }
    }
}
