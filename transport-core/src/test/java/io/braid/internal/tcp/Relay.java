package io.braid.internal.tcp;

import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.ListenerAddress;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/** A TCP relay on loopback in front of a listener, which can reset the connections, or delay or swallow bytes. */
final class Relay implements AutoCloseable {
    final class RelayedConnection {
        private final Socket front;
        private final Socket back;
        private volatile boolean swallowing;

        private RelayedConnection(Socket front, Socket back) {
            this.front = front;
            this.back = back;
        }

        void swallow() {
            swallowing = true;
        }

        void reset() {
            hops.remove(this);
            for (Socket socket : List.of(front, back)) {
                try (socket) {
                    socket.setSoLinger(true, 0);
                } catch (IOException alreadyClosed) {
                    // The other direction got here first.
                }
            }
        }

        private void copy(Socket from, Socket to) {
            byte[] bytes = new byte[1 << 16];
            try {
                from.setTcpNoDelay(true);
                for (int count; (count = from.getInputStream().read(bytes)) >= 0; ) {
                    long dueNs = System.nanoTime() + delayNs;
                    while (System.nanoTime() - dueNs < 0 || System.nanoTime() - heldUntilNs < 0) {
                        LockSupport.parkNanos(200_000);
                    }
                    if (!swallowing) {
                        to.getOutputStream().write(bytes, 0, count);
                    }
                }
            } catch (IOException e) {
                // Either end may reset at any time.
            }
            if (!swallowing) {
                reset();
            }
        }
    }

    final List<RelayedConnection> hops = new CopyOnWriteArrayList<>();
    volatile long delayNs;
    volatile long heldUntilNs = System.nanoTime();
    private final ServerSocket server = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
    private final ListenerAddress target;

    Relay(byte[] address) throws IOException {
        target = ListenerAddress.decode(address);
        daemon(this::serve);
    }

    /** The listener's address, leading through this relay. */
    byte[] address() {
        Endpoint own = new Endpoint(server.getInetAddress().getAddress(), server.getLocalPort());
        return new ListenerAddress(target.processId(), target.token(), List.of(own)).encode();
    }

    private void serve() {
        try {
            while (true) {
                Socket front = server.accept();
                RelayedConnection hop = new RelayedConnection(
                        front,
                        new Socket(
                                server.getInetAddress(),
                                target.endpoints().get(0).port()));
                hops.add(hop);
                daemon(() -> hop.copy(hop.front, hop.back));
                daemon(() -> hop.copy(hop.back, hop.front));
            }
        } catch (IOException e) {
            // The relay or its target was closed.
        }
    }

    private static void daemon(Runnable work) {
        Thread thread = new Thread(work, "relay");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        server.close();
        hops.forEach(RelayedConnection::reset);
    }
}
