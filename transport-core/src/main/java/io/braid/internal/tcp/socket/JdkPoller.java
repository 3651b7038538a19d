package io.braid.internal.tcp.socket;

import io.braid.internal.util.Log;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.function.Consumer;

/** The JDK's selector. */
final class JdkPoller implements Poller, Consumer<SelectionKey> {
    private final EventLoop loop;
    private final Selector selector;
    private volatile boolean sleeping;

    JdkPoller(EventLoop loop) throws IOException {
        this.loop = loop;
        this.selector = Selector.open();
    }

    @Override
    public Registration register(TcpSocket socket, EventLoop.Handler handler) throws IOException {
        SelectableChannel channel = ((JdkSocket) socket).channel();
        if (channel.keyFor(selector) != null) {
            // A cancelled key bars its socket from this selector until the next select.
            selector.selectNow(this);
        }
        SelectionKey key = channel.register(selector, 0, handler);
        return new Registration() {
            @Override
            public void interest(boolean read, boolean write) {
                boolean connecting = channel instanceof SocketChannel stream && stream.isConnectionPending();
                int readOps = SelectionKey.OP_READ | SelectionKey.OP_ACCEPT;
                int writeOps = connecting ? SelectionKey.OP_CONNECT : SelectionKey.OP_WRITE;
                key.interestOps(((read ? readOps : 0) | (write ? writeOps : 0)) & channel.validOps());
            }

            @Override
            public void cancel() {
                key.cancel();
            }
        };
    }

    @Override
    public void poll(long deadlineNs) {
        try {
            sleeping = true;
            long waitMs = loop.maySleep() ? (deadlineNs - System.nanoTime() + 999_999) / 1_000_000 : 0;
            if (waitMs > 0) {
                selector.select(this, waitMs);
            } else {
                sleeping = false;
                selector.selectNow(this);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            sleeping = false;
        }
    }

    @Override
    public void accept(SelectionKey key) {
        if (key.attachment() instanceof EventLoop.Handler handler) {
            loop.schedule(handler);
        }
    }

    @Override
    public void wakeUp() {
        if (sleeping) {
            selector.wakeup();
        }
    }

    @Override
    public void close() {
        try {
            selector.close();
        } catch (IOException e) {
            Log.debug("could not close a selector: " + e.getMessage());
        }
    }
}
