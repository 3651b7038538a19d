package io.braid.internal.rendezvous;

import io.braid.internal.util.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;

/** Forwards a loopback port, and resets each connection after a random number of bytes. */
final class ResettingProxy implements AutoCloseable {
    private static final int MAX_BYTES = 2000;

    private final ServerSocket server = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
    private final AtomicInteger resets = new AtomicInteger();

    ResettingProxy(int targetPort, long seed) throws IOException {
        Random random = new Random(seed);
        Threads.daemon("proxy", () -> {
                    while (!server.isClosed()) {
                        forwardOne(targetPort, new AtomicInteger(random.nextInt(MAX_BYTES)));
                    }
                })
                .start();
    }

    int port() {
        return server.getLocalPort();
    }

    int resets() {
        return resets.get();
    }

    private void forwardOne(int targetPort, AtomicInteger bytesLeft) {
        try {
            Socket front = server.accept();
            try {
                Socket back = new Socket(server.getInetAddress(), targetPort);
                Threads.daemon("proxy", () -> copy(front, back, bytesLeft)).start();
                Threads.daemon("proxy", () -> copy(back, front, bytesLeft)).start();
            } catch (IOException notThereYet) {
                front.close();
            }
        } catch (IOException e) {
            // The proxy was closed.
        }
    }

    private void copy(Socket from, Socket to, AtomicInteger bytesLeft) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] bytes = new byte[256];
            for (int count; (count = from.getInputStream().read(bytes)) >= 0; ) {
                if (bytesLeft.addAndGet(-count) < 0) {
                    resets.incrementAndGet();
                    from.setSoLinger(true, 0);
                    to.setSoLinger(true, 0);
                    return;
                }
                to.getOutputStream().write(bytes, 0, count);
            }
        } catch (IOException e) {
            // Either end may reset at any time.
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
