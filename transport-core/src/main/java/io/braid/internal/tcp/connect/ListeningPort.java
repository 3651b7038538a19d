package io.braid.internal.tcp.connect;

import io.braid.BraidException;
import io.braid.internal.config.syntax.PortRange;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Errno;
import io.braid.internal.spi.Device;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.Poller;
import io.braid.internal.tcp.socket.SocketOptions;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Endpoint;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** The engine's one listening socket on an interface. It outlives every listener, so a refusal means a dead peer. */
public final class ListeningPort {
    private static final int MAX_ACCEPTS_PER_RUN = 64;
    private static final long PAUSE_NS = 20_000_000;

    /** A burst of unknown clients or of closing streams frees its descriptors sooner than this. */
    private static final long STARVED_AFTER_NS = 1_000_000_000;

    private enum State {
        ACCEPTING,
        /** Peers are waiting, and no descriptor is left to admit them. */
        OUT_OF_DESCRIPTORS,
        /** That has lasted. */
        STARVED,
        CLOSED
    }

    private final Device device;
    private final Endpoint endpoint;
    private final TcpSocket socket;
    private volatile State state = State.ACCEPTING;
    private @Nullable AcceptHandler handler;
    private InboundHandshakes.@Nullable HelloHandler fixedHandler;

    private ListeningPort(Device device, TcpSocket socket) {
        this.device = device;
        this.socket = socket;
        this.endpoint = new Endpoint(device.address().getAddress(), socket.localPort());
    }

    /** Listens on the first free port of the range. */
    public static ListeningPort open(Device device, PortRange range, SocketProvider sockets, SocketOptions options) {
        String place = device.name() + " (" + device.address().getHostAddress() + ")";
        String error = "";
        for (int number = range.first(); number <= range.last(); number++) {
            try {
                return open(device, number, sockets, options);
            } catch (IOException e) {
                if (Errno.isOutOfDescriptors(e)) {
                    throw DescriptorBudget.exhausted("listen on " + place);
                }
                error = Exceptions.reason(e);
            }
        }
        throw new BraidException(
                range.first() == 0
                        ? "cannot listen on " + place + ": " + error + ". Choose another with NCCL_SOCKET_IFNAME"
                        : "no port of BRAID_PORT_RANGE=" + range + " is free on " + place + " (" + error
                                + "): each process on a node needs one, so widen the range");
    }

    /** Listens on that port, or on any for 0. */
    public static ListeningPort open(Device device, int number, SocketProvider sockets, SocketOptions options)
            throws IOException {
        TcpSocket socket = sockets.open(device.address());
        try {
            socket.listen(new InetSocketAddress(device.address(), number));
            options.beforeAccepting(socket);
            return new ListeningPort(device, socket);
        } catch (IOException e) {
            socket.close(false);
            throw e;
        }
    }

    /** Makes this a fixed address, whose hellos go to that handler. Comes before {@link #startAccepting}. */
    public void setFixedHandler(InboundHandshakes.HelloHandler server) {
        fixedHandler = server;
    }

    InboundHandshakes.@Nullable HelloHandler fixedHandler() {
        return fixedHandler;
    }

    public Device device() {
        return device;
    }

    public Endpoint endpoint() {
        return endpoint;
    }

    /** Whether peers have been waiting for a while with no descriptor left to admit them. Any thread may ask. */
    public boolean isStarved() {
        return state == State.STARVED;
    }

    /** The loop runs {@code onStarved} when {@link #isStarved} has become true. */
    public void startAccepting(EventLoop loop, InboundHandshakes handshakes, Runnable onStarved) {
        handler = new AcceptHandler(loop, handshakes, onStarved);
        loop.schedule(handler);
    }

    /** On the loop's thread. */
    public void close() {
        if (state == State.CLOSED) {
            return;
        }
        state = State.CLOSED;
        if (handler != null && handler.registration != null) {
            handler.registration.cancel();
        }
        socket.close(false);
    }

    private final class AcceptHandler extends EventLoop.Handler {
        private final EventLoop loop;
        private final InboundHandshakes handshakes;
        private final Runnable onStarved;
        private Poller.@Nullable Registration registration;
        private long outOfDescriptorsNs;

        AcceptHandler(EventLoop loop, InboundHandshakes handshakes, Runnable onStarved) {
            this.loop = loop;
            this.handshakes = handshakes;
            this.onStarved = onStarved;
        }

        @Override
        protected void run() {
            if (state == State.CLOSED) {
                return;
            }
            try {
                if (registration == null) {
                    registration = loop.register(socket, this);
                }
                registration.interest(true, false);
                for (int i = 0; i < MAX_ACCEPTS_PER_RUN; i++) {
                    TcpSocket accepted = socket.accept();
                    state = State.ACCEPTING;
                    if (accepted == null) {
                        return;
                    }
                    handshakes.start(ListeningPort.this, accepted);
                }
            } catch (IOException e) {
                pause(e);
            }
        }

        /** A socket that cannot accept stays readable, and would keep the loop spinning. */
        private void pause(IOException cause) {
            long nowNs = System.nanoTime();
            if (!Errno.isOutOfDescriptors(cause)) {
                Log.debug("accepting on " + device.name() + " failed: " + Exceptions.reason(cause));
            } else if (handshakes.evictOldest()) {
                return;
            } else if (state == State.ACCEPTING) {
                state = State.OUT_OF_DESCRIPTORS;
                outOfDescriptorsNs = nowNs;
            } else if (state == State.OUT_OF_DESCRIPTORS && nowNs - outOfDescriptorsNs > STARVED_AFTER_NS) {
                state = State.STARVED;
                onStarved.run();
            }
            if (registration != null) {
                registration.interest(false, false);
            }
            loop.scheduleAt(this, nowNs + PAUSE_NS);
        }
    }
}
