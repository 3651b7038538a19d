package io.braid.internal.tcp;

import io.braid.internal.config.TcpOptions;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.protocol.Sender;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The connecting end of a link. */
final class SendingLink extends LinkChannel<OutStream> implements NegotiatingEngine.Offered {
    /** An engine's links with bulk data share this many streams, so that a large job opens a bounded number. */
    private static final int SHARED_STREAMS = 32;

    /** Within a host, a link that was ever this fast is limited by the threads that serve it, not by any shaping. */
    private static final long CPU_BOUND_BYTES_PER_SECOND = 400_000_000;

    private static final long BULK_FOR_NS = 1_000_000_000;

    private final Sender sender;
    private final ListenerAddress ticket;
    private final List<Route> routes;
    private final byte[] offer;
    private final boolean sameHost;
    private volatile byte[] answer = NOTHING;
    private boolean cpuBound;
    private volatile boolean admissionSeen;
    private volatile long bulkNs = System.nanoTime() - BULK_FOR_NS;

    SendingLink(TcpEngine engine, ListenerAddress ticket, List<Route> routes, byte[] offer) {
        super(
                engine,
                SystemRandom.nextLong(),
                (host, id) -> new Sender(id, host, engine.options, routes.size(), System.nanoTime()),
                SystemRandom.nextSecret());
        this.sender = (Sender) end;
        this.ticket = ticket;
        this.routes = routes;
        this.offer = offer;
        this.sameHost = routes.get(0).isSameHost();
        placePeer("", routes.get(0));
    }

    @Override
    public boolean isConnected() {
        if (sender.isAdmitted()) {
            return true;
        }
        end.checkNotEnded();
        return false;
    }

    @Override
    boolean hasUnseenAdmission() {
        boolean unseen = sender.isAdmitted() && !admissionSeen;
        admissionSeen |= unseen;
        return unseen;
    }

    @Override
    public byte[] answer() {
        return answer.clone();
    }

    @Override
    Route route(int path) {
        return routes.get(path);
    }

    @Override
    Greeting.Hello hello(Dial dial, Route route) {
        boolean opening = !sender.isAdmitted();
        return engine.hello(
                opening ? Greeting.Kind.OPEN : Greeting.Kind.JOIN,
                this,
                dial,
                route,
                ticket.processId(),
                ticket.token(),
                opening ? offer : NOTHING);
    }

    @Override
    boolean onWelcome(Dial dial, Greeting.Reply reply, Connection connection, long greetingNs) {
        if (!sender.isAdmitted()) {
            answer = reply.attachment();
            placePeer(reply.host(), connection.route());
        }
        return attach(
                connection, dial.primary(), nowNs -> sender.onWelcomed(dial, greetingNs, reply.heartbeatNs(), nowNs));
    }

    @Override
    @Nullable
    ZeroCopyWriter newWriter(OutStream stream, Connection connection) {
        return engine.zeroCopy != TcpOptions.ZeroCopy.OFF && connection.sock() instanceof EpollSocket sock
                ? new ZeroCopyWriter(engine, sock, stream, connection.route().isSameHost())
                : null;
    }

    @Override
    boolean needsInput() {
        return sender.needsCredit();
    }

    @Override
    void onKernelHolds(OutStream stream, long position) {
        lock.lock();
        try {
            sender.onKernelHolds(stream, position, System.nanoTime());
        } finally {
            lock.unlock();
        }
    }

    @Override
    void onOutOfDescriptors() {
        if (!sender.isAdmitted()) {
            locked(end -> end.fail(DescriptorBudget.exhausted("connect to " + peer())));
        }
    }

    void onChecked() {
        locked(end -> sender.onChecked(System.nanoTime()));
    }

    @Override
    public int widthLimit(long bytesPerSecond) {
        long nowNs = System.nanoTime();
        bulkNs = nowNs;
        int busyLinks = 0;
        for (TcpLink<?> link : engine.links.all()) {
            busyLinks += link instanceof SendingLink other && nowNs - other.bulkNs < BULK_FOR_NS ? 1 : 0;
        }
        busyLinks = Math.max(1, busyLinks);
        cpuBound |= sameHost && bytesPerSecond > CPU_BOUND_BYTES_PER_SECOND;
        if (cpuBound) {
            // Each stream keeps a thread busy at both ends, and the express stream is the caller's.
            int workers = engine.workers.size();
            return workers == 0 ? 1 : 1 + Math.max(2, Math.min(4, (workers + busyLinks) / (2 * busyLinks)));
        }
        return busyLinks == 1 ? MAX_WIDTH : Math.max(2, SHARED_STREAMS / busyLinks);
    }
}
