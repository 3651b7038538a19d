package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.config.syntax.PortRange;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.spi.Device;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.Poller;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Endpoint;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** The engine's one listening socket on an interface. It outlives every listener, so a refusal means a dead peer. */
final class ListeningPort extends EventLoop.Handler {
    private static final int MAX_ACCEPTS_PER_RUN = 64;
    private static final long PAUSE_NS = 20_000_000;

    /** A burst of strangers or of closing streams frees its descriptors sooner than this. */
    private static final long STARVED_FOR_NS = 1_000_000_000;

    final Device device;
    final Endpoint endpoint;

    private final TcpEngine engine;
    private final TcpSocket sock;
    private Poller.@Nullable Registration watch;
    private boolean paused;
    private boolean closed;
    private long pausedNs;
    private volatile boolean starving;
    private volatile long starvingSinceNs;

    private ListeningPort(TcpEngine engine, Device device, TcpSocket sock) {
        this.engine = engine;
        this.device = device;
        this.sock = sock;
        this.endpoint = new Endpoint(device.address().getAddress(), sock.localPort());
    }

    static ListeningPort open(TcpEngine engine, Device device, PortRange range) {
        String place = device.name() + " (" + device.address().getHostAddress() + ")";
        String trouble = "";
        for (int number = range.first(); number <= range.last(); number++) {
            TcpSocket sock = null;
            try {
                sock = engine.network.open(device.address());
                sock.listen(new InetSocketAddress(device.address(), number));
                engine.tuning.beforeAccepting(sock);
                return new ListeningPort(engine, device, sock);
            } catch (IOException e) {
                if (sock != null) {
                    sock.close(false);
                }
                if (DescriptorBudget.ranOut(e)) {
                    throw DescriptorBudget.exhausted("listen on " + place);
                }
                trouble = Exceptions.reason(e);
            }
        }
        throw new BraidException(
                range.first() == 0
                        ? "cannot listen on " + place + ": " + trouble + ". Choose another with NCCL_SOCKET_IFNAME"
                        : "no port of BRAID_PORT_RANGE=" + range + " is free on " + place + " (" + trouble
                                + "): each process on a node needs one, so widen the range");
    }

    /** Whether peers have been knocking for a while with no descriptor left to admit them. Any thread may ask. */
    boolean isStarved() {
        return starving && System.nanoTime() - starvingSinceNs > STARVED_FOR_NS;
    }

    @Override
    protected void run() {
        if (closed) {
            return;
        }
        try {
            if (watch == null) {
                watch = engine.home.register(sock, this);
            }
            watch.interest(true, false);
            for (int i = 0; i < MAX_ACCEPTS_PER_RUN; i++) {
                TcpSocket accepted = sock.accept();
                starving = false;
                if (accepted == null) {
                    return;
                }
                engine.reception.greet(this, accepted);
            }
        } catch (IOException e) {
            pause(e);
        }
    }

    /** A socket that cannot accept stays readable, and would keep the loop spinning. */
    private void pause(IOException cause) {
        pausedNs = System.nanoTime();
        if (!DescriptorBudget.ranOut(cause)) {
            Log.debug("accepting on " + device.name() + " failed: " + Exceptions.reason(cause));
        } else if (engine.reception.evictOldest()) {
            return;
        } else if (!starving) {
            starvingSinceNs = pausedNs;
            starving = true;
        }
        paused = true;
        if (watch != null) {
            watch.interest(false, false);
        }
        engine.home.runTimerBy(pausedNs + PAUSE_NS);
    }

    /** Returns how long until it wants to be called again. */
    long onTime(long nowNs) {
        if (paused && nowNs - pausedNs >= PAUSE_NS) {
            paused = false;
            run();
        }
        return paused ? PAUSE_NS : Long.MAX_VALUE;
    }

    void close() {
        closed = true;
        if (watch != null) {
            watch.cancel();
        }
        sock.close(false);
    }
}
