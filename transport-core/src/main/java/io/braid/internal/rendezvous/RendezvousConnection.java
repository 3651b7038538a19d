package io.braid.internal.rendezvous;

import io.braid.BraidException;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** One rendezvous connection. Nothing here blocks but {@link #select}. */
final class RendezvousConnection implements Closeable {
    final SelectionKey key;
    private final SocketChannel socket;
    private final ArrayDeque<ByteBuffer> unsent = new ArrayDeque<>();
    private @Nullable ByteBuffer partial;
    private byte @Nullable [] header;

    /** Takes over the socket, closing it on failure too. */
    RendezvousConnection(SocketChannel socket, Selector selector) throws IOException {
        this.socket = socket;
        try {
            socket.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
            this.key = socket.keyFor(selector);
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    /** Waits until a socket is ready or the time is up. An interrupt ends the wait with an exception. */
    static void select(Selector selector, long timeoutNs) throws IOException {
        selector.selectedKeys().clear();
        // Rounded up, and never 0, which would mean no limit.
        selector.select(1 + Math.max(0, timeoutNs) / 1_000_000);
        if (Thread.currentThread().isInterrupted()) {
            throw new BraidException("the wait for the other ranks was interrupted", new InterruptedException());
        }
    }

    static void closeQuietly(@Nullable Closeable closeable) {
        try {
            if (closeable != null) {
                closeable.close();
            }
        } catch (IOException e) {
            // The descriptor is gone either way.
        }
    }

    InetAddress localAddress() {
        return socket.socket().getLocalAddress();
    }

    /** The next bytes, once all have come. Until then, each call must ask for the same number. */
    byte @Nullable [] read(int sizeBytes) throws IOException {
        ByteBuffer bytes = partial == null ? ByteBuffer.allocate(sizeBytes) : partial;
        if (bytes.hasRemaining() && socket.read(bytes) < 0) {
            throw new EOFException("it closed the connection");
        }
        partial = bytes.hasRemaining() ? bytes : null;
        return bytes.hasRemaining() ? null : bytes.array();
    }

    @Nullable
    RendezvousMessage readMessage() throws IOException {
        byte[] head = header == null ? read(RendezvousMessage.HEADER_BYTES) : header;
        byte[] text = head == null ? null : read(RendezvousMessage.textBytes(head));
        header = text == null ? head : null;
        return head == null || text == null ? null : RendezvousMessage.decode(head, text);
    }

    /** Many connections may share the array. */
    void queue(byte[] bytes) {
        unsent.add(ByteBuffer.wrap(bytes));
    }

    void write(byte[] bytes) throws IOException {
        queue(bytes);
        flush();
    }

    /** Whether everything has been handed to the kernel. */
    boolean flush() throws IOException {
        while (!unsent.isEmpty()) {
            socket.write(unsent.getFirst());
            if (unsent.getFirst().hasRemaining()) {
                break;
            }
            unsent.remove();
        }
        key.interestOps(SelectionKey.OP_READ | (unsent.isEmpty() ? 0 : SelectionKey.OP_WRITE));
        return unsent.isEmpty();
    }

    @Override
    public void close() {
        closeQuietly(socket);
    }
}
