package io.braid.internal.tcp.connect;

import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.Poller;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.FormerRendezvous;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.MalformedException;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** What both handshakes share: a socket with a deadline, from which exactly one greeting is read and no byte more. */
abstract class GreetingExchange extends EventLoop.Handler {
    /** The peer speaks another version of the protocol. */
    static final class OtherVersionException extends Exception {
        private static final long serialVersionUID = 1L;

        OtherVersionException(String protocol) {
            super(protocol, null, false, false);
        }
    }

    private static final int READ_BYTES = 1024;

    final TcpSocket socket;
    long deadlineNs;
    private final EventLoop loop;
    private final Set<? extends GreetingExchange> unfinished;
    private Poller.@Nullable Registration registration;
    private byte[] received = new byte[Greeting.PREAMBLE_BYTES];
    private int receivedBytes;

    /** @param unfinished its maker adds it there before it first runs, and it takes itself out when it ends */
    GreetingExchange(EventLoop loop, Set<? extends GreetingExchange> unfinished, TcpSocket socket, long timeoutNs) {
        this.loop = loop;
        this.unfinished = unfinished;
        this.socket = socket;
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
            registration = loop.register(socket, this);
        }
        registration.interest(read, write);
        loop.scheduleAt(this, deadlineNs);
    }

    /** The body of the peer's greeting, or null while it is incomplete. */
    final byte @Nullable [] receive() throws IOException, MalformedException, OtherVersionException {
        UnsafeBuffer space = new UnsafeBuffer(Memory.allocate(READ_BYTES), READ_BYTES);
        try {
            while (receivedBytes < received.length) {
                int count = socket.read(space.addressOffset(), Math.min(READ_BYTES, received.length - receivedBytes));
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
            return Arrays.copyOfRange(received, Greeting.PREAMBLE_BYTES, received.length);
        } finally {
            Memory.free(space.addressOffset());
        }
    }

    private void checkPreamble() throws IOException, MalformedException, OtherVersionException {
        if (FormerRendezvous.isNotice(received)) {
            throw new IOException("the greeting came too late");
        }
        if (FormerRendezvous.isChallenge(received)) {
            throw new OtherVersionException(
                    "the rendezvous of an earlier release: install the same Braid release on every node");
        }
        if (Greeting.version(received) != Greeting.VERSION) {
            throw new OtherVersionException(Greeting.versionMismatch(Greeting.version(received)));
        }
    }

    final boolean hasReceivedNothing() {
        return receivedBytes == 0;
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
