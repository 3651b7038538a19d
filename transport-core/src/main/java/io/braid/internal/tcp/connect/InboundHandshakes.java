package io.braid.internal.tcp.connect;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.tcp.io.TlsIo;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.tls.TlsContext;
import io.braid.internal.tls.TlsException;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.wire.FormerRendezvous;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Greeting.Hello;
import io.braid.internal.wire.Greeting.Reply;
import io.braid.internal.wire.MalformedException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Each incoming connection from its socket to the reply. One that cannot name this process gets nothing. For the main
 * loop's thread only.
 */
public final class InboundHandshakes {
    static final long HELLO_TIMEOUT_NS = 5_000_000_000L;
    private static final int MAX_UNFINISHED = 512;

    /** A stranger can cause these warnings, and choose some of their words. */
    private static final long WARN_EVERY_NS = 60_000_000_000L;

    /** What becomes of a connection whose hello names this process. */
    public sealed interface Verdict {
        /** It gets this reply and is closed. */
        record Answer(Reply reply) implements Verdict {}

        /** As an answer, and it counts as a client that is no peer. */
        record Reject(Reply reply, String reason) implements Verdict {}

        /** It becomes a stream. The new owner sends the welcome. */
        record Admit(Consumer<Connection> newOwner) implements Verdict {}
    }

    /** Decides on hellos. */
    public interface HelloHandler {
        Verdict onHello(Hello hello, Route route);
    }

    private final EventLoop loop;
    private final long processId;
    private final HelloHandler handler;
    private final @Nullable TlsContext tls;
    private final HandshakeBudget budget = new HandshakeBudget(System.nanoTime());
    private long nextWarningNs = System.nanoTime();
    private final AtomicLong unknownClients = new AtomicLong();

    /** Oldest first. A real peer that is evicted just dials again. */
    private final Set<InboundHandshake> unfinished = new LinkedHashSet<>();

    public InboundHandshakes(EventLoop loop, long processId, HelloHandler handler, @Nullable TlsContext tls) {
        this.loop = loop;
        this.processId = processId;
        this.handler = handler;
        this.tls = tls;
    }

    /** How many connections were not from peers. Any thread may ask. */
    public long unknownClients() {
        return unknownClients.get();
    }

    public void closeAll() {
        for (InboundHandshake handshake : List.copyOf(unfinished)) {
            handshake.close(true);
        }
    }

    /** Waits for a hello on a standby connection that this side opened, and runs {@code onUsedUp} when that ends. */
    public void startStandby(ListeningPort port, Connection standby, Runnable onUsedUp) {
        start(port, standby.peer(), onUsedUp);
    }

    void start(ListeningPort port, TcpSocket socket) {
        start(port, new PeerSocket(socket, tls, true), null);
    }

    private void start(ListeningPort port, PeerSocket peer, @Nullable Runnable onUsedUp) {
        if (unfinished.size() >= Math.min(MAX_UNFINISHED, DescriptorBudget.limit() / 8)) {
            evictOldest();
        }
        InboundHandshake handshake = new InboundHandshake(port, peer, onUsedUp);
        unfinished.add(handshake);
        handshake.run();
    }

    boolean evictOldest() {
        if (unfinished.isEmpty()) {
            return false;
        }
        unfinished.iterator().next().onFailure(new IOException("too many connections are waiting to greet"));
        return true;
    }

    private final class InboundHandshake extends GreetingExchange {
        private final ListeningPort port;

        /** Null unless it is a standby connection. */
        private final @Nullable Runnable onUsedUp;

        private long chargedNs;

        InboundHandshake(ListeningPort port, PeerSocket peer, @Nullable Runnable onUsedUp) {
            super(
                    InboundHandshakes.this.loop,
                    InboundHandshakes.this.unfinished,
                    peer,
                    port.fixedHandler() == null ? HELLO_TIMEOUT_NS : FormerRendezvous.NOTICE_AFTER_NS);
            this.port = port;
            this.onUsedUp = onUsedUp;
        }

        @Override
        void advance() throws IOException, MalformedException, OtherVersionException {
            byte[] body = peer.isReady() || secureWithinBudget() ? receive() : null;
            if (body == null) {
                return;
            }
            Hello hello = Hello.decode(body);
            HelloHandler fixed = port.fixedHandler();
            boolean firstContact = fixed != null
                    && hello.kind() == Greeting.Kind.STANDBY
                    && hello.targetProcessId() == Greeting.ANY_PROCESS;
            if (hello.targetProcessId() != processId && !firstContact) {
                // An orderly close tells a peer of an earlier process on this port that it is gone; a reset would not.
                countUnknownClient("a greeting for another process");
                close(false);
                return;
            }
            Route route = Route.of(port, hello.endpoint());
            Verdict verdict = (fixed == null ? handler : fixed).onHello(hello, route);
            if (verdict instanceof Verdict.Admit admit) {
                admit(admit.newOwner(), route, hello.essential());
            } else if (verdict instanceof Verdict.Reject reject) {
                countUnknownClient(reject.reason());
                replyAndClose(reject.reply());
            } else {
                replyAndClose(((Verdict.Answer) verdict).reply());
            }
        }

        private boolean secureWithinBudget() throws IOException {
            long startNs = System.nanoTime();
            TlsIo begun = peer.tls();
            if (!budget.allows(startNs) && (begun == null || !begun.hasSent())) {
                waitFor(false, false);
                loop.scheduleAt(this, startNs + HandshakeBudget.PAUSE_NS);
                return false;
            }
            try {
                return secure();
            } finally {
                chargedNs += budget.charge(System.nanoTime() - startNs);
                if (peer.isReady()) {
                    budget.refund(chargedNs);
                }
            }
        }

        private void admit(Consumer<Connection> newOwner, Route route, boolean essential) throws IOException {
            if (essential || DescriptorBudget.tryReserve(1, peer.socket.descriptor())) {
                finish();
                newOwner.accept(new Connection(
                        peer, route, essential ? Connection.Reserved.NOTHING : Connection.Reserved.DESCRIPTOR));
            } else {
                replyAndClose(Reply.of(Greeting.Status.BUSY));
            }
        }

        private void replyAndClose(Reply reply) throws IOException {
            peer.sendGreeting(reply.encode());
            close(false);
        }

        @Override
        void finish() {
            super.finish();
            if (onUsedUp != null) {
                onUsedUp.run();
            }
        }

        private void close(boolean reset) {
            finish();
            peer.close(reset);
        }

        @Override
        void onFailure(Exception cause) {
            if (cause instanceof OtherVersionException) {
                Log.once(Level.WARNING, "a peer was turned away: it speaks " + cause.getMessage());
                try {
                    replyAndClose(Reply.refused(""));
                    return;
                } catch (IOException e) {
                    Log.debug("a peer of another version left early: " + Exceptions.reason(e));
                }
            }
            if (onUsedUp == null) {
                countUnknownClient(Exceptions.reason(cause));
            }
            close(!explain(cause));
        }

        /** Tells a client that may be a peer why it gets nothing, and returns whether it was told. */
        private boolean explain(Exception cause) {
            if (cause instanceof TlsException && !peer.isReady()) {
                warn(String.valueOf(cause.getMessage()));
                return true;
            }
            if (cause instanceof TlsIo.NotTlsException clear && Greeting.isMagic(clear.firstBytes())) {
                warn("it has no TLS. " + SET_TLS_EVERYWHERE);
                return sendInClear(Reply.tlsRequired().encode());
            }
            if (cause instanceof MalformedException && isTlsHello()) {
                warn("it uses TLS, and this process has none. " + SET_TLS_EVERYWHERE);
                return sendInClear(Reply.refused("").encode());
            }
            boolean silent = port.fixedHandler() != null && cause instanceof TimeoutException && hasReceivedNothing();
            return silent && sendInClear(FormerRendezvous.notice());
        }

        private void warn(String why) {
            if (System.nanoTime() - nextWarningNs >= 0) {
                nextWarningNs = System.nanoTime() + WARN_EVERY_NS;
                Log.once(
                        Level.WARNING, "a connection to port " + port.endpoint().port() + " was turned away: " + why);
            }
        }

        private boolean sendInClear(byte[] notice) {
            try {
                peer.sendInClear(notice);
                return true;
            } catch (IOException e) {
                return false;
            }
        }

        /** Logs the 1st, 10th, 100th and so on. */
        private void countUnknownClient(String what) {
            long count = unknownClients.incrementAndGet();
            long power = 1;
            while (power < count) {
                power *= 10;
            }
            if (power == count) {
                Log.info("connections that were not Braid peers so far: " + count + "; the latest, to port "
                        + port.endpoint().port() + ": " + what);
            }
        }
    }
}
