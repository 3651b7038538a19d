package io.braid.internal.tcp;

import io.braid.internal.os.Libc;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.NativeHooks;
import io.netty.channel.unix.Errors;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps TCP's acknowledgement out of a small message's latency. Linux sends it inside the read that empties the socket,
 * and on loopback it costs more than the read itself. So a caller who is waiting only peeks at the message, and the
 * bytes leave the socket in the next read. For the stream's owner only.
 */
final class PeekingReader {
    /** A program that waits for fewer messages than this is spared the loading of JNA. */
    static final int PEEK_AFTER_MESSAGES = 256;

    /** Linux stops delaying acknowledgements whenever one has waited in vain, so it is asked again this often. */
    private static final int DELAY_AGAIN_EVERY = 16;

    private final EpollSocket sock;
    private NativeHooks.@Nullable Recv recv;
    private long awaitedMessages;

    /** Delivered, and still in the socket. */
    private int peekedBytes;

    /** Whether the last read found nothing. Messages that come faster than that are read plainly, in one call. */
    private boolean waiting;

    PeekingReader(EpollSocket sock) {
        this.sock = sock;
    }

    /**
     * As {@link TcpSocket#read}.
     *
     * @param small whether a polling caller expects a message that one read delivers whole
     */
    int read(long address, int length, boolean small) throws IOException {
        int count;
        if (small && waiting && recv != null) {
            count = asCount(recv.call(sock.descriptor(), address, length, Libc.MSG_PEEK));
            peekedBytes = Math.max(0, count);
        } else {
            consumePeeked();
            count = sock.read(address, length);
            if (small && count == 0 && !waiting) {
                onWait();
            }
        }
        waiting = count == 0;
        return count;
    }

    /** Due before a close too, which would reset a connection that has unread bytes. */
    void consumePeeked() throws IOException {
        while (peekedBytes > 0 && recv != null) {
            int count = recv.call(sock.descriptor(), 0, peekedBytes, Libc.MSG_TRUNC);
            if (count <= 0) {
                throw new IOException("the kernel dropped the connection's data");
            }
            peekedBytes -= count;
        }
    }

    private void onWait() {
        if (awaitedMessages++ % DELAY_AGAIN_EVERY == 0) {
            sock.delayAcknowledgements();
        }
        if (recv == null) {
            recv = NativeHooks.current().recv();
        }
        if (recv == null && awaitedMessages > PEEK_AFTER_MESSAGES && Libc.loadSoon() == Libc.State.READY) {
            recv = Libc::recv;
        }
    }

    private static int asCount(int result) throws IOException {
        if (result >= 0) {
            return result == 0 ? -1 : result;
        }
        if (result != -Libc.EAGAIN && result != -Libc.EINTR) {
            throw Errors.newIOException("recv", result);
        }
        return 0;
    }
}
