package io.braid.internal.tcp;

import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.ListenerAddress;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;

/** A TCP relay on loopback in front of a listener, which can reset the connections, or delay, swallow or alter bytes. */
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
            byte[] buffer = new byte[1 << 16];
            try {
                from.setTcpNoDelay(true);
                for (byte[] bytes; (bytes = read(from.getInputStream(), buffer)) != null; ) {
                    long dueNs = System.nanoTime() + delayNs;
                    while (System.nanoTime() - dueNs < 0 || System.nanoTime() - heldUntilNs < 0) {
                        LockSupport.parkNanos(200_000);
                    }
                    if (!swallowing) {
                        to.getOutputStream()
                                .write(from == front ? towardListener.apply(bytes) : towardDialer.apply(bytes));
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
    volatile UnaryOperator<byte[]> towardListener = UnaryOperator.identity();
    volatile UnaryOperator<byte[]> towardDialer = UnaryOperator.identity();

    /** Whether bytes pass as whole TLS records. */
    volatile boolean byRecord;

    /** While it is set, new connections get this and never reach the listener. */
    volatile byte[] forgedAnswer;

    final AtomicInteger accepted = new AtomicInteger();
    private final ServerSocket server = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
    private final int targetPort;
    private ListenerAddress target;

    Relay(byte[] address) throws IOException {
        this(ListenerAddress.decode(address).endpoints().get(0).port());
        target = ListenerAddress.decode(address);
    }

    /** In front of a fixed address. */
    Relay(int targetPort) throws IOException {
        this.targetPort = targetPort;
        daemon(this::serve);
    }

    int port() {
        return server.getLocalPort();
    }

    /** The listener's address, leading through this relay. */
    byte[] address() {
        Endpoint own = new Endpoint(server.getInetAddress().getAddress(), server.getLocalPort());
        return new ListenerAddress(target.processId(), target.token(), List.of(own)).encode();
    }

    /** Null at the end. */
    private byte[] read(InputStream in, byte[] buffer) throws IOException {
        if (!byRecord) {
            int count = in.read(buffer);
            return count < 0 ? null : Arrays.copyOf(buffer, count);
        }
        DataInputStream records = new DataInputStream(in);
        records.readFully(buffer, 0, 5);
        int length = ByteBuffer.wrap(buffer).getChar(3);
        records.readFully(buffer, 5, length);
        return Arrays.copyOf(buffer, 5 + length);
    }

    private static void answer(Socket client, byte[] answer) {
        try (client) {
            client.getOutputStream().write(answer);
            client.getInputStream().readAllBytes();
        } catch (IOException e) {
            // The client resets what it cannot use.
        }
    }

    private void serve() {
        try {
            while (true) {
                Socket front = server.accept();
                accepted.incrementAndGet();
                byte[] forged = forgedAnswer;
                if (forged != null) {
                    daemon(() -> answer(front, forged));
                    continue;
                }
                RelayedConnection hop = new RelayedConnection(front, new Socket(server.getInetAddress(), targetPort));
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
        heldUntilNs = System.nanoTime();
        hops.forEach(RelayedConnection::reset);
    }
}
