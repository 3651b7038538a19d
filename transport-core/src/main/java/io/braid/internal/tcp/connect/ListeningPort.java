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
public final class ListeningPort extends EventLoop.Handler {
    private static final int MAX_ACCEPTS_PER_RUN = 64;
    private static final long PAUSE_NS = 20_000_000;

    /** A burst of unknown clients or of closing streams frees its descriptors sooner than this. */
    private static final long STARVED_AFTER_NS = 1_000_000_000;

    /**
     * What all of an engine's ports share.
     *
     * @param onStarved the loop runs it when a port's {@link #isStarved} has become true
     */
    public record Shared(
            SocketProvider sockets,
            SocketOptions options,
            EventLoop loop,
            InboundHandshakes handshakes,
            Runnable onStarved) {}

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
    private final Shared shared;
    private volatile State state = State.ACCEPTING;
    private Poller.@Nullable Registration registration;
    private long outOfDescriptorsNs;
    private InboundHandshakes.@Nullable HelloHandler fixedHandler;

    private ListeningPort(Device device, TcpSocket socket, Shared shared) {
        this.shared = shared;
        this.device = device;
        this.socket = socket;
        this.endpoint = new Endpoint(device.address().getAddress(), socket.localPort());
    }

    /** Listens on the first free port of the range. */
    public static ListeningPort open(Device device, PortRange range, Shared shared) {
        String place = device.name() + " (" + device.address().getHostAddress() + ")";
        String error = "";
        for (int number = range.first(); number <= range.last(); number++) {
            try {
                return open(device, number, shared);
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
    public static ListeningPort open(Device device, int number, Shared shared) throws IOException {
        TcpSocket socket = shared.sockets.open(device.address());
        try {
            socket.listen(new InetSocketAddress(device.address(), number));
            shared.options.beforeAccepting(socket);
            return new ListeningPort(device, socket, shared);
        } catch (IOException e) {
            socket.close(false);
            throw e;
        }
    }

    /** With a {@code server} this is a fixed address, whose hellos go to that. */
    public void startAccepting(InboundHandshakes.@Nullable HelloHandler server) {
        fixedHandler = server;
        shared.loop.schedule(this);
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

    /** On the loop's thread. */
    public void close() {
        if (state == State.CLOSED) {
            return;
        }
        state = State.CLOSED;
        if (registration != null) {
            registration.cancel();
        }
        socket.close(false);
    }

    @Override
    protected void run() {
        if (state == State.CLOSED) {
            return;
        }
        try {
            if (registration == null) {
                registration = shared.loop.register(socket, this);
            }
            registration.interest(true, false);
            for (int i = 0; i < MAX_ACCEPTS_PER_RUN; i++) {
                TcpSocket accepted = socket.accept();
                state = State.ACCEPTING;
                if (accepted == null) {
                    return;
                }
                shared.handshakes.start(this, accepted);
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
        } else if (shared.handshakes.evictOldest()) {
            return;
        } else if (state == State.ACCEPTING) {
            state = State.OUT_OF_DESCRIPTORS;
            outOfDescriptorsNs = nowNs;
        } else if (state == State.OUT_OF_DESCRIPTORS && nowNs - outOfDescriptorsNs > STARVED_AFTER_NS) {
            state = State.STARVED;
            shared.onStarved.run();
        }
        if (registration != null) {
            registration.interest(false, false);
        }
        shared.loop.scheduleAt(this, nowNs + PAUSE_NS);
    }
}
