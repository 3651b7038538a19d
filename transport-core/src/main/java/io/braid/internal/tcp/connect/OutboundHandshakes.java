package io.braid.internal.tcp.connect;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Errno;
import io.braid.internal.os.LocalPortBudget;
import io.braid.internal.tcp.connect.Connection.Reserved;
import io.braid.internal.tcp.io.TlsIo;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.SocketOptions;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.tls.TlsContext;
import io.braid.internal.tls.TlsException;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.MalformedException;
import io.braid.internal.wire.Secret;
import java.io.EOFException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.ConnectException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Dials: each outgoing connection from its socket to the peer's reply. For the main loop's thread only. */
public final class OutboundHandshakes {
    /** Doubled after each failure: a peer that is merely overloaded must get through in the end. */
    private static final long REPLY_TIMEOUT_NS = 2_000_000_000;

    /** No checksum covers a failed TLS handshake or a foreign preamble, so a single one may be a damaged packet. */
    public static final int FAILURES_TO_BELIEVE = 2;

    /** Why a dial got no reply. */
    public enum DialFailure {
        /** The peer's process is not behind that port: nobody is, or somebody who does not know its process id. */
        REFUSED,
        /** As a refusal, where the answer shows that the port is not Braid's. */
        OTHER_PROGRAM,
        OTHER_VERSION,
        OUT_OF_DESCRIPTORS,
        /** The TLS handshake has failed. Anybody on the way can cause that, so it proves nothing about the peer. */
        TLS_FAILED,
        /** As that, where the answer is neither TLS nor Braid's. */
        NOT_TLS,
        /** A checksum was wrong. */
        DAMAGED,
        /** A reset, silence or anything else that says nothing about the peer's process. */
        INCONCLUSIVE
    }

    /** One dial's owner. It hears of the outcome exactly once. */
    public interface DialListener {
        /** May be asked at any time. What it says once the socket is connected is sent. */
        Greeting.Hello hello();

        /** The hello that answers a fixed address's challenge, or null if none was to be expected. */
        default Greeting.@Nullable Hello answer(Secret serverNonce) {
            return null;
        }

        /** The dial goes over a connection that the peer opened, and so shows nothing about the peer's port. */
        default void onStandbyTaken() {}

        /** Returns whether it has taken the connection over. */
        boolean onReply(Greeting.Reply reply, Connection connection, long roundTripNs);

        void onFailure(DialFailure failure, String reason);
    }

    private record Dial(Route route, boolean essential, int failures, DialListener listener) {}

    private final EventLoop loop;
    private final SocketProvider sockets;
    private final SocketOptions socketOptions;
    private final @Nullable TlsContext tls;
    private final Set<OutboundHandshake> unfinished = new LinkedHashSet<>();

    /** Ports whose own address has failed as a source, so that the kernel chooses where it may. */
    private final Set<ListeningPort> unfitAsSource = new HashSet<>();

    private final StandbyConnections standbys;
    private final DialQueue<Dial> queue = new DialQueue<>();
    private final ConnectTimeouts connectTimeouts = new ConnectTimeouts();

    /** A few at a time, so that the loop's open links are served in between. */
    private final EventLoop.Handler starter = new EventLoop.Handler() {
        @Override
        protected void run() {
            for (int started = 0; started < DialQueue.MAX_PER_PORT; started++) {
                Dial next = queue.poll();
                if (next == null) {
                    return;
                }
                start(next);
            }
            loop.schedule(this);
        }
    };

    public OutboundHandshakes(
            EventLoop loop, SocketProvider sockets, SocketOptions socketOptions, @Nullable TlsContext tls) {
        this.loop = loop;
        this.sockets = sockets;
        this.socketOptions = socketOptions;
        this.tls = tls;
        this.standbys = new StandbyConnections(loop);
    }

    /**
     * Starts a dial, as soon as there is room for it. Those of open links go first, as their data waits for them.
     *
     * @param essential otherwise it is given up if no descriptor or local port can be spared
     * @param failures how many dials on this route have failed in a row
     */
    public void dial(Route route, boolean essential, int failures, DialListener listener) {
        queue.add(
                route.remote(),
                new Dial(route, essential, failures, listener),
                listener.hello().isForOpenLink());
        loop.schedule(starter);
    }

    private void start(Dial dial) {
        OutboundHandshake handshake;
        try {
            PeerSocket standby = standbys.take(dial.listener);
            PeerSocket peer = standby == null
                    ? new PeerSocket(sockets.open(dial.route.remote().getAddress()), tls, false)
                    : standby;
            handshake = new OutboundHandshake(peer, dial);
            if (standby != null) {
                handshake.stage = Stage.SECURING;
            }
        } catch (IOException | RuntimeException e) {
            queue.onFinished(dial.route.remote());
            report(dial.listener, e);
            return;
        }
        unfinished.add(handshake);
        handshake.run();
    }

    /** A dial takes one of these, if there is one from its peer, and does not connect. */
    public StandbyConnections standbys() {
        return standbys;
    }

    /** Fails the dials whose listeners are chosen. */
    public void cancel(Predicate<DialListener> chosen, String reason) {
        for (Dial waiting : queue.remove(dial -> chosen.test(dial.listener))) {
            waiting.listener.onFailure(DialFailure.INCONCLUSIVE, reason);
        }
        for (OutboundHandshake handshake : List.copyOf(unfinished)) {
            if (chosen.test(handshake.listener)) {
                handshake.onFailure(new IOException(reason));
            }
        }
    }

    private static void report(DialListener listener, Exception cause) {
        if (cause instanceof GreetingExchange.OtherVersionException) {
            listener.onFailure(DialFailure.OTHER_VERSION, String.valueOf(cause.getMessage()));
            return;
        }
        if (cause instanceof MalformedException) {
            listener.onFailure(DialFailure.OTHER_PROGRAM, Exceptions.reason(cause));
            return;
        }
        boolean refused = cause instanceof EOFException || Errno.of(cause) == Errno.ECONNREFUSED;
        DialFailure otherwise =
                Errno.isOutOfDescriptors(cause) ? DialFailure.OUT_OF_DESCRIPTORS : DialFailure.INCONCLUSIVE;
        String reason = switch (Errno.of(cause)) {
            case Errno.EHOSTUNREACH -> "no route leads there, or no host answers for that address";
            case Errno.EADDRNOTAVAIL, Errno.EADDRINUSE -> LocalPortBudget.exhausted();
            default -> Exceptions.reason(cause);
        };
        listener.onFailure(refused ? DialFailure.REFUSED : otherwise, reason);
    }

    private static Reserved tryReserve(TcpSocket socket) {
        if (!LocalPortBudget.tryReserve()) {
            return Reserved.NOTHING;
        }
        if (!DescriptorBudget.tryReserve(1, socket.descriptor())) {
            LocalPortBudget.release();
            return Reserved.NOTHING;
        }
        return Reserved.DESCRIPTOR_AND_PORT;
    }

    private enum Stage {
        NEW,
        CONNECTING,
        SECURING,
        AWAITING_REPLY,
        ANSWERED_CHALLENGE
    }

    private final class OutboundHandshake extends GreetingExchange {
        private final Route route;
        private final boolean essential;
        private final int failures;
        private final DialListener listener;
        private final Connection connection;
        private final boolean bound;
        private Stage stage = Stage.NEW;
        private final long startNs = System.nanoTime();
        private long connectNs;
        private long greetedNs;

        OutboundHandshake(PeerSocket peer, Dial dial) {
            super(
                    OutboundHandshakes.this.loop,
                    OutboundHandshakes.this.unfinished,
                    peer,
                    connectTimeouts.timeoutNs(dial.route.remote()));
            this.route = dial.route;
            this.essential = dial.essential;
            this.failures = dial.failures;
            this.listener = dial.listener;
            this.connection = new Connection(peer, route, essential ? Reserved.NOTHING : tryReserve(peer.socket));
            this.bound = route.source() == Route.Source.PORT
                    || (route.source() == Route.Source.PREFER_PORT && !unfitAsSource.contains(route.port()));
        }

        @Override
        void advance() throws IOException, MalformedException, OtherVersionException {
            if (stage == Stage.NEW || stage == Stage.CONNECTING) {
                if (!(stage == Stage.NEW ? connect() : peer.socket.hasConnected())) {
                    waitFor(false, true);
                    return;
                }
                if (route.isSameHost()
                        && peer.socket.localPort() == route.remote().getPort()) {
                    // TCP connects a socket to itself if it draws the free port that it dials.
                    throw new ConnectException("Connection refused");
                }
                connectNs = System.nanoTime() - startNs;
                connectTimeouts.onWaited(route.remote(), connectNs);
                stage = Stage.SECURING;
                awaitAnswer();
            }
            if (stage == Stage.SECURING) {
                if (!secure()) {
                    return;
                }
                stage = Stage.AWAITING_REPLY;
                greet(listener.hello());
            }
            byte[] fields = receive();
            if (fields == null) {
                return;
            }
            Greeting.Reply reply = Greeting.Reply.decode(fields);
            if (reply.status() == Greeting.Status.UNREADABLE) {
                throw new DamagedException();
            }
            if (reply.status() == Greeting.Status.UNTRUSTED) {
                throw new TlsException(
                        "the peer rejects this process's certificate, and reports: " + Log.printable(reply.refusal()));
            }
            if (reply.status() == Greeting.Status.CHALLENGE) {
                Greeting.Hello answer = stage == Stage.AWAITING_REPLY ? listener.answer(reply.nonce()) : null;
                if (answer == null) {
                    throw new IOException("a challenge that is out of place");
                }
                stage = Stage.ANSWERED_CHALLENGE;
                greet(answer);
                waitFor(true, false);
                return;
            }
            finish();
            if (!listener.onReply(reply, connection, System.nanoTime() - greetedNs)) {
                connection.close(false);
            }
        }

        private void greet(Greeting.Hello hello) throws IOException {
            TlsException lapse = peer.objectionTo(hello);
            if (lapse != null) {
                throw lapse;
            }
            greetedNs = System.nanoTime();
            awaitAnswer();
            peer.sendGreeting(hello.encode());
        }

        private void awaitAnswer() {
            deadlineNs = System.nanoTime() + (REPLY_TIMEOUT_NS << Math.min(failures, 2)) + 2 * connectNs;
        }

        private boolean connect() throws IOException {
            if (!essential && connection.reserved() == Reserved.NOTHING) {
                throw new IOException("no descriptor or local port can be spared for a further stream");
            }
            stage = Stage.CONNECTING;
            socketOptions.beforeConnecting(peer.socket, route.isSameHost());
            return peer.socket.connect(bound ? route.device().address() : null, route.remote());
        }

        @Override
        void finish() {
            super.finish();
            queue.onFinished(route.remote());
            loop.schedule(starter);
        }

        @Override
        void onFailure(Exception cause) {
            finish();
            connection.close(true);
            if (cause instanceof TlsException) {
                reportTlsFailure(String.valueOf(cause.getMessage()));
            } else if (cause instanceof TlsIo.NotTlsException clear && Greeting.isMagic(clear.firstBytes())) {
                reportTlsFailure("the peer has no TLS. " + SET_TLS_EVERYWHERE);
            } else if (cause instanceof TlsIo.NotTlsException) {
                listener.onFailure(DialFailure.NOT_TLS, Exceptions.reason(cause));
            } else if (cause instanceof DamagedException) {
                Log.once(
                        Level.WARNING,
                        "a greeting between " + route.device().name() + " and " + route
                                + " was damaged, and is sent again. Look for a faulty card or middlebox on that path");
                listener.onFailure(DialFailure.DAMAGED, Exceptions.reason(cause));
            } else if (!(cause instanceof TimeoutException)) {
                report(listener, cause);
            } else if (stage != Stage.CONNECTING) {
                listener.onFailure(DialFailure.INCONCLUSIVE, "connected, no answer");
            } else {
                connectTimeouts.onWaited(route.remote(), System.nanoTime() - startNs);
                trySwitchingSource();
                listener.onFailure(DialFailure.INCONCLUSIVE, "no answer, as when a firewall drops new connections");
            }
        }

        /** The warning is for a link that is open, which goes on dialling until its peer's timeout. */
        private void reportTlsFailure(String reason) {
            if (failures >= FAILURES_TO_BELIEVE) {
                Log.once(Level.WARNING, "no TLS connection can be made to " + route + ": " + reason);
            }
            listener.onFailure(DialFailure.TLS_FAILED, reason);
        }

        private void trySwitchingSource() {
            if (route.source() == Route.Source.PREFER_PORT && bound) {
                unfitAsSource.add(route.port());
            } else if (route.source() == Route.Source.PREFER_PORT) {
                unfitAsSource.remove(route.port());
            }
        }
    }
}
