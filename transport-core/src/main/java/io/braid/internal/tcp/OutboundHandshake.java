package io.braid.internal.tcp;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.protocol.LinkIo;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.MalformedException;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeoutException;

/** One outgoing connection, from its socket to the peer's answer. It reports to its link exactly once. */
final class OutboundHandshake extends Handshake {
    /** Long enough for TCP to repeat a lost first packet. */
    private static final long CONNECT_TIMEOUT_NS = 1_500_000_000;

    /** Doubled after each failure: a peer that is merely overloaded must get through in the end. */
    private static final long ANSWER_TIMEOUT_NS = 2_000_000_000;

    private static final String ECONNREFUSED = "error(-111)";

    private final TcpLink<?> link;
    private final LinkIo.Dial dial;
    private final Route route;
    private boolean started;
    private boolean greeted;
    private boolean reserved;
    private long greetedNs;

    private OutboundHandshake(TcpLink<?> link, LinkIo.Dial dial, Route route, TcpSocket sock) {
        super(link.engine, sock, CONNECT_TIMEOUT_NS);
        this.link = link;
        this.dial = dial;
        this.route = route;
    }

    static void start(TcpLink<?> link, LinkIo.Dial dial, Route route) {
        try {
            new OutboundHandshake(
                            link,
                            dial,
                            route,
                            link.engine.network.open(route.port().device.address()))
                    .run();
        } catch (IOException e) {
            report(link, dial, e);
        }
    }

    boolean isFor(TcpLink<?> other) {
        return link == other;
    }

    @Override
    void advance() throws IOException, MalformedException, OtherVersionException {
        if (!greeted && !(started ? sock.finishConnect() : connect())) {
            waitFor(false, true);
            return;
        }
        if (!greeted) {
            greeted = true;
            greetedNs = System.nanoTime();
            deadlineNs = greetedNs + (ANSWER_TIMEOUT_NS << Math.min(dial.failures(), 2));
            send(link.hello(dial, route).encode());
        }
        byte[] body = receive();
        if (body == null) {
            return;
        }
        Greeting.Reply reply = Greeting.Reply.decode(body);
        detach();
        if (!link.onReply(dial, reply, new Connection(sock, route, reserved), System.nanoTime() - greetedNs)) {
            giveUp(false);
        }
    }

    private boolean connect() throws IOException {
        started = true;
        reserved = !dial.essential() && DescriptorBudget.tryReserve(1, sock.descriptor());
        if (!dial.essential() && !reserved) {
            throw new IOException("no descriptor can be spared for a further stream");
        }
        engine.tuning.beforeConnecting(sock, route.isSameHost());
        return sock.connect(new InetSocketAddress(route.port().device.address(), 0), route.remote());
    }

    @Override
    void onFailure(Exception cause) {
        giveUp(true);
        report(
                link,
                dial,
                cause instanceof TimeoutException && greeted ? new IOException("connected, no answer") : cause);
    }

    private void giveUp(boolean reset) {
        close(reset);
        if (reserved) {
            reserved = false;
            DescriptorBudget.release(1);
        }
    }

    private static void report(TcpLink<?> link, LinkIo.Dial dial, Exception cause) {
        if (cause instanceof OtherVersionException) {
            link.refuse("it speaks " + cause.getMessage());
        } else if (cause instanceof IOException error && DescriptorBudget.ranOut(error)) {
            link.onOutOfDescriptors();
        }
        link.onDialFailed(dial, isRefusal(cause), Exceptions.reason(cause));
    }

    /**
     * Whether the peer's process is not behind that port: nobody is, or somebody who does not know its process id. A
     * reset says nothing, and neither does silence.
     */
    private static boolean isRefusal(Exception cause) {
        String message = String.valueOf(cause.getMessage());
        return cause instanceof EOFException
                || cause instanceof MalformedException
                || (cause instanceof ConnectException
                        && (message.contains(ECONNREFUSED) || message.contains("refused")));
    }
}
