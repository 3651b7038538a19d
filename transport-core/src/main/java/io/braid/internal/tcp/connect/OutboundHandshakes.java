package io.braid.internal.tcp.connect;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Errno;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.SocketOptions;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.MalformedException;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;

/** Dials: each outgoing connection from its socket to the peer's reply. For the main loop's thread only. */
public final class OutboundHandshakes {
    /** Long enough for TCP to repeat a lost first packet. */
    private static final long CONNECT_TIMEOUT_NS = 1_500_000_000;

    /** Doubled after each failure: a peer that is merely overloaded must get through in the end. */
    private static final long REPLY_TIMEOUT_NS = 2_000_000_000;

    /** Why a dial got no reply. */
    public enum DialFailure {
        /** The peer's process is not behind that port: nobody is, or somebody who does not know its process id. */
        REFUSED,
        /** As a refusal, where the answer shows that the port is not Braid's. */
        OTHER_PROGRAM,
        OTHER_VERSION,
        OUT_OF_DESCRIPTORS,
        /** A reset, silence or anything else that says nothing about the peer's process. */
        INCONCLUSIVE
    }

    /** One dial's owner. It hears of the outcome exactly once. */
    public interface DialListener {
        /** Asked once the socket is connected. */
        Greeting.Hello hello();

        /** Returns whether it has taken the connection over. */
        boolean onReply(Greeting.Reply reply, Connection connection, long roundTripNs);

        void onFailure(DialFailure failure, String reason);
    }

    private final EventLoop loop;
    private final SocketProvider sockets;
    private final SocketOptions socketOptions;
    private final Set<OutboundHandshake> unfinished = new LinkedHashSet<>();
    private final StandbyConnections standbys = new StandbyConnections();

    public OutboundHandshakes(EventLoop loop, SocketProvider sockets, SocketOptions socketOptions) {
        this.loop = loop;
        this.sockets = sockets;
        this.socketOptions = socketOptions;
    }

    /**
     * Starts a dial.
     *
     * @param essential otherwise it is given up if no descriptor can be spared
     * @param failures how many dials on this route have failed in a row
     */
    public void dial(Route route, boolean essential, int failures, DialListener listener) {
        OutboundHandshake handshake;
        try {
            TcpSocket standby = standbys.take(listener);
            TcpSocket socket = standby == null ? sockets.open(route.device().address()) : standby;
            handshake = new OutboundHandshake(socket, route, essential, failures, listener);
            handshake.stage = standby == null ? Stage.NEW : Stage.CONNECTING;
        } catch (IOException e) {
            report(listener, e);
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
        listener.onFailure(refused ? DialFailure.REFUSED : otherwise, Exceptions.reason(cause));
    }

    private enum Stage {
        NEW,
        CONNECTING,
        AWAITING_REPLY
    }

    private final class OutboundHandshake extends GreetingExchange {
        private final Route route;
        private final boolean essential;
        private final int failures;
        private final DialListener listener;
        private final Connection connection;
        private Stage stage = Stage.NEW;
        private long greetedNs;

        OutboundHandshake(TcpSocket socket, Route route, boolean essential, int failures, DialListener listener) {
            super(OutboundHandshakes.this.loop, OutboundHandshakes.this.unfinished, socket, CONNECT_TIMEOUT_NS);
            this.route = route;
            this.essential = essential;
            this.failures = failures;
            this.listener = listener;
            boolean reserved = !essential && DescriptorBudget.tryReserve(1, socket.descriptor());
            this.connection = new Connection(socket, route, reserved);
        }

        @Override
        void advance() throws IOException, MalformedException, OtherVersionException {
            if (stage != Stage.AWAITING_REPLY) {
                if (!(stage == Stage.NEW ? connect() : socket.finishConnect())) {
                    waitFor(false, true);
                    return;
                }
                if (route.isSameHost() && socket.localPort() == route.remote().getPort()) {
                    // TCP connects a socket to itself if it draws the free port that it dials.
                    throw new ConnectException("Connection refused");
                }
                stage = Stage.AWAITING_REPLY;
                greetedNs = System.nanoTime();
                deadlineNs = greetedNs + (REPLY_TIMEOUT_NS << Math.min(failures, 2));
                Connection.sendGreeting(socket, listener.hello().encode());
            }
            byte[] body = receive();
            if (body == null) {
                return;
            }
            Greeting.Reply reply = Greeting.Reply.decode(body);
            finish();
            if (!listener.onReply(reply, connection, System.nanoTime() - greetedNs)) {
                connection.close(false);
            }
        }

        private boolean connect() throws IOException {
            stage = Stage.CONNECTING;
            if (!essential && !connection.reserved()) {
                throw new IOException("no descriptor can be spared for a further stream");
            }
            socketOptions.beforeConnecting(socket, route.isSameHost());
            return socket.connect(new InetSocketAddress(route.device().address(), 0), route.remote());
        }

        @Override
        void onFailure(Exception cause) {
            finish();
            connection.close(true);
            boolean unanswered = cause instanceof TimeoutException && stage == Stage.AWAITING_REPLY;
            report(listener, unanswered ? new IOException("connected, no answer") : cause);
        }
    }
}
