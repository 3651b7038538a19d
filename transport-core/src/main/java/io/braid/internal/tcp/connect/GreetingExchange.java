package io.braid.internal.tcp.connect;

import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.Poller;
import io.braid.internal.tls.TlsSession;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.MalformedException;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** What both handshakes share: a socket with a deadline, from which whole greetings are read and no byte more. */
abstract class GreetingExchange extends EventLoop.Handler {
    /** The peer speaks another version of the protocol. */
    static final class OtherVersionException extends Exception {
        private static final long serialVersionUID = 1L;

        OtherVersionException(String protocol) {
            super(protocol, null, false, false);
        }
    }

    /** A greeting's checksum is wrong, at this end or at the other. */
    static final class DamagedException extends IOException {
        private static final long serialVersionUID = 1L;

        DamagedException() {
            super("a greeting was damaged on its way");
        }
    }

    static final String SET_TLS_EVERYWHERE =
            "Set BRAID_TLS_CERT, BRAID_TLS_KEY and BRAID_TLS_CA on every node, or on none";

    private static final int READ_BYTES = 1024;

    final PeerSocket peer;
    long deadlineNs;
    private final EventLoop loop;
    private final Set<? extends GreetingExchange> unfinished;
    private Poller.@Nullable Registration registration;
    private byte[] received = new byte[Greeting.PREAMBLE_BYTES];
    private int receivedBytes;

    /** @param unfinished its maker adds it there before it first runs, and it takes itself out when it ends */
    GreetingExchange(EventLoop loop, Set<? extends GreetingExchange> unfinished, PeerSocket peer, long timeoutNs) {
        this.loop = loop;
        this.unfinished = unfinished;
        this.peer = peer;
        this.deadlineNs = System.nanoTime() + timeoutNs;
    }

    /** Takes the steps that need no waiting. */
    abstract void advance() throws IOException, MalformedException, OtherVersionException;

    /** It has failed for this reason, and must be closed. */
    abstract void onFailure(Exception cause);

    @Override
    protected final void run() {
        try {
            // This thread may have been the slow one, so what has come is read before the deadline counts.
            long startNs = System.nanoTime();
            if (unfinished.contains(this)) {
                advance();
            }
            if (unfinished.contains(this) && startNs - deadlineNs >= 0) {
                onFailure(new TimeoutException("no answer"));
            }
        } catch (IOException | MalformedException | OtherVersionException | RuntimeException e) {
            if (!unfinished.contains(this) && e instanceof RuntimeException fault) {
                throw fault;
            }
            onFailure(e);
        }
    }

    final void waitFor(boolean read, boolean write) throws IOException {
        if (registration == null) {
            registration = loop.register(peer.socket, this);
        }
        registration.interest(read, write);
        loop.scheduleAt(this, deadlineNs);
    }

    /** Goes on with the TLS handshake, if there is one, and tells whether greetings may pass. */
    final boolean secure() throws IOException {
        if (peer.secure()) {
            return true;
        }
        boolean writing = Objects.requireNonNull(peer.tls()).hasOutput();
        waitFor(!writing, writing);
        return false;
    }

    /** The fields of the peer's next greeting, or null while it is incomplete. */
    final byte @Nullable [] receive() throws IOException, MalformedException, OtherVersionException {
        UnsafeBuffer space = new UnsafeBuffer(Memory.allocate(READ_BYTES), READ_BYTES);
        try {
            while (receivedBytes < received.length) {
                int count = peer.read(space.addressOffset(), Math.min(READ_BYTES, received.length - receivedBytes));
                if (count < 0) {
                    throw new EOFException("closed without an answer");
                }
                if (count == 0) {
                    waitFor(true, false);
                    return null;
                }
                space.getBytes(0, received, receivedBytes, count);
                receivedBytes += count;
                if (receivedBytes == Greeting.PREAMBLE_BYTES) {
                    checkPreamble();
                    received = Arrays.copyOf(received, receivedBytes + Greeting.bodyBytes(received));
                }
            }
            byte[] fields = Greeting.checkedFields(received);
            if (fields == null) {
                throw new DamagedException();
            }
            received = new byte[Greeting.PREAMBLE_BYTES];
            receivedBytes = 0;
            return fields;
        } finally {
            Memory.free(space.addressOffset());
        }
    }

    private void checkPreamble() throws MalformedException, OtherVersionException {
        if (Greeting.version(received) != Greeting.VERSION) {
            throw new OtherVersionException(Greeting.versionMismatch(Greeting.version(received)));
        }
    }

    /** For a preamble that was malformed: whether it starts the TLS handshake of a Braid peer. */
    final boolean isTlsHello() {
        if (peer.tls() != null || !TlsSession.startsRecord(received[0], received[1])) {
            return false;
        }
        UnsafeBuffer space = new UnsafeBuffer(Memory.allocate(READ_BYTES), READ_BYTES);
        try {
            int count = Math.max(0, peer.read(space.addressOffset(), READ_BYTES));
            return space.getStringWithoutLengthAscii(0, count).contains(TlsSession.SERVER_NAME);
        } catch (IOException e) {
            return false;
        } finally {
            Memory.free(space.addressOffset());
        }
    }

    /** Ends the handshake, and leaves the socket open. */
    void finish() {
        unfinished.remove(this);
        loop.cancelTimer(this);
        if (registration != null) {
            registration.cancel();
        }
    }
}
