package io.braid.internal.tcp.io;

import io.braid.internal.os.Errno;
import io.braid.internal.os.Libc;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.wire.IoVector;
import java.io.IOException;

/**
 * Keeps TCP's acknowledgement out of a small message's latency. Linux sends it inside the read that empties the socket,
 * and on loopback it costs more than the read itself. So a caller who is waiting only peeks at the message, and the
 * bytes leave the socket in the next read.
 */
final class PeekingIo extends PlainIo {
    /** Linux stops delaying acknowledgements whenever one has waited in vain, so it is asked again this often. */
    private static final int DELAY_AGAIN_EVERY = 16;

    private final EpollSocket socket;
    private final Libc libc;
    private long awaitedMessages;

    /** Delivered, and still in the socket. */
    private int peekedBytes;

    /** Whether the last read found nothing. Messages that come faster than that are read plainly, in one call. */
    private boolean waiting;

    PeekingIo(EpollSocket socket, Libc libc) {
        super(socket);
        this.socket = socket;
        this.libc = libc;
    }

    @Override
    public int read(long address, int length, boolean awaited) throws IOException {
        int count;
        if (awaited && waiting) {
            count = asCount(libc.recv(socket.descriptor(), address, length, Libc.MSG_PEEK));
            peekedBytes = Math.max(0, count);
        } else {
            consumePeeked();
            count = socket.read(address, length);
            if (awaited && count == 0 && awaitedMessages++ % DELAY_AGAIN_EVERY == 0) {
                socket.delayAcknowledgements();
            }
        }
        waiting = count == 0;
        return count;
    }

    @Override
    public void writeLast(IoVector output) throws IOException {
        // Closing a socket with unread bytes would reset the connection.
        consumePeeked();
        super.writeLast(output);
    }

    private void consumePeeked() throws IOException {
        while (peekedBytes > 0) {
            long count = libc.recv(socket.descriptor(), 0, peekedBytes, Libc.MSG_TRUNC);
            if (count <= 0) {
                throw new IOException("the kernel dropped the connection's data");
            }
            peekedBytes -= (int) count;
        }
    }

    private static int asCount(long result) throws IOException {
        if (result >= 0) {
            return result == 0 ? -1 : (int) result;
        }
        if (!Errno.isRetry(result)) {
            throw Errno.toException("recv", result);
        }
        return 0;
    }
}
