package io.braid.internal.tcp;

import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.Poller;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.MalformedException;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** A connection until its greetings are exchanged. It lives on the home loop, and never reads beyond the greeting. */
abstract class Handshake extends EventLoop.Handler {
    /** The peer speaks another version of the protocol. */
    static final class OtherVersionException extends Exception {
        private static final long serialVersionUID = 1L;

        OtherVersionException(int version) {
            super(Greeting.versionMismatch(version), null, false, false);
        }
    }

    private static final int READ_BYTES = 1024;

    final TcpEngine engine;
    final TcpSocket sock;
    long deadlineNs;

    private Poller.@Nullable Registration watch;
    private byte[] received = new byte[Greeting.PREAMBLE_BYTES];
    private int receivedBytes;
    private boolean finished;

    Handshake(TcpEngine engine, TcpSocket sock, long timeoutNs) {
        this.engine = engine;
        this.sock = sock;
        this.deadlineNs = System.nanoTime() + timeoutNs;
    }

    abstract void advance() throws IOException, MalformedException, OtherVersionException;

    /** It has failed for this reason, and must be closed or detached. */
    abstract void onFailure(Exception cause);

    @Override
    protected final void run() {
        try {
            if (!finished) {
                advance();
            }
        } catch (IOException | MalformedException | OtherVersionException | RuntimeException e) {
            if (finished && e instanceof RuntimeException fault) {
                throw fault;
            }
            onFailure(e);
        }
    }

    /** Its time is up. This thread may have been the slow one, so what has come is read first. */
    final void expire(Exception timeout) {
        run();
        if (!finished && System.nanoTime() - deadlineNs >= 0) {
            onFailure(timeout);
        } else if (!finished) {
            engine.home.runTimerBy(deadlineNs);
        }
    }

    final void waitFor(boolean read, boolean write) throws IOException {
        if (watch == null) {
            watch = engine.home.register(sock, this);
            engine.handshakes.add(this);
            engine.home.runTimerBy(deadlineNs);
        }
        watch.interest(read, write);
    }

    /** The body of the peer's greeting, or null while it is incomplete. */
    final byte @Nullable [] receive() throws IOException, MalformedException, OtherVersionException {
        UnsafeBuffer space = new UnsafeBuffer(Memory.allocate(READ_BYTES), READ_BYTES);
        try {
            while (receivedBytes < received.length) {
                int count = sock.read(space.addressOffset(), Math.min(READ_BYTES, received.length - receivedBytes));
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
                    if (Greeting.version(received) != Greeting.VERSION) {
                        throw new OtherVersionException(Greeting.version(received));
                    }
                    received = Arrays.copyOf(received, receivedBytes + Greeting.bodyBytes(received));
                }
            }
            return Arrays.copyOfRange(received, Greeting.PREAMBLE_BYTES, received.length);
        } finally {
            Memory.free(space.addressOffset());
        }
    }

    /** A new socket's buffer holds any greeting, so one that does not fit means that the connection is broken. */
    final void send(byte[] greeting) throws IOException {
        UnsafeBuffer bytes = new UnsafeBuffer(Memory.allocate(greeting.length), greeting.length);
        try {
            bytes.putBytes(0, greeting);
            if (sock.write(bytes.addressOffset(), greeting.length) != greeting.length) {
                throw new IOException("the greeting did not fit the send buffer");
            }
        } finally {
            Memory.free(bytes.addressOffset());
        }
    }

    /** Gives up the socket, which becomes a stream. */
    void detach() {
        finished = true;
        engine.handshakes.remove(this);
        if (watch != null) {
            watch.cancel();
        }
    }

    final void close(boolean reset) {
        detach();
        sock.close(reset);
    }
}
