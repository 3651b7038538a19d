package io.braid.internal.tcp.connect;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.tcp.io.TlsIo;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.tls.TlsContext;
import io.braid.internal.tls.TlsException;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Greeting.Hello;
import io.braid.internal.wire.Greeting.Reply;
import io.braid.internal.wire.MalformedException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Each incoming connection from its socket to the reply. One that cannot name this process gets nothing. For the main
 * loop's thread only.
 */
public final class InboundHandshakes {
    private static final long HELLO_TIMEOUT_NS = 5_000_000_000L;
    private static final int MAX_UNFINISHED = 512;

    /** A stranger can cause these warnings, and choose some of their words. */
    private static final long WARN_EVERY_NS = 60_000_000_000L;

    /** What becomes of a connection whose hello names this process. */
    public sealed interface Verdict {
        /** It gets this reply and is closed. */
        record Answer(Reply reply) implements Verdict {}

        /** As an answer, and it counts as a client that is no peer. */
        record Reject(Reply reply, String reason) implements Verdict {}

        /** It gets this reply, and its next hello goes to that handler. */
        record Challenge(Reply reply, HelloHandler next) implements Verdict {}

        /** It becomes a stream. The new owner sends the welcome. */
        record Admit(Consumer<Connection> newOwner) implements Verdict {}
    }

    /** Decides on hellos. */
    public interface HelloHandler {
        Verdict onHello(Hello hello, Route route);
    }

    /** The client that has opened a standby connection. */
    public interface StandbyOwner {
        /** Whether the server may still need the connection. */
        boolean isWanted();

        /** The connection has brought a hello, or was closed. */
        void onUsedUp();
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

    /** These are this side's own, so no stranger may evict them. */
    private final Set<InboundHandshake> standbys = new LinkedHashSet<>();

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
        Stream.concat(unfinished.stream(), standbys.stream()).toList().forEach(handshake -> handshake.close(true));
    }

    /** Waits for a hello on a standby connection that this side opened, for as long as the server keeps it alive. */
    public void startStandby(ListeningPort port, Connection standby, StandbyOwner owner) {
        InboundHandshake handshake = new InboundHandshake(port, standby.peer(), owner);
        standbys.add(handshake);
        handshake.run();
    }

    void start(ListeningPort port, TcpSocket socket) {
        if (unfinished.size() >= Math.min(MAX_UNFINISHED, DescriptorBudget.limit() / 8)) {
            evictOldest();
        }
        InboundHandshake handshake = new InboundHandshake(port, new PeerSocket(socket, tls, true), null);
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
        private final @Nullable StandbyOwner owner;

        private HelloHandler next;
        private long chargedNs;

        InboundHandshake(ListeningPort port, PeerSocket peer, @Nullable StandbyOwner owner) {
            super(
                    InboundHandshakes.this.loop,
                    owner == null ? InboundHandshakes.this.unfinished : standbys,
                    peer,
                    owner == null ? HELLO_TIMEOUT_NS : StandbyConnections.SILENCE_NS);
            this.port = port;
            this.owner = owner;
            this.next = Objects.requireNonNullElse(port.fixedHandler(), handler);
        }

        @Override
        void advance() throws IOException, MalformedException, OtherVersionException {
            byte[] fields = peer.isReady() || secureWithinBudget() ? receive() : null;
            while (fields != null && fields.length == 0 && owner != null) {
                if (!owner.isWanted()) {
                    close(true);
                    return;
                }
                deadlineNs = System.nanoTime() + StandbyConnections.SILENCE_NS;
                fields = receive();
            }
            if (fields != null) {
                onHello(Hello.decode(fields));
            }
        }

        private void onHello(Hello hello) throws IOException, MalformedException, OtherVersionException {
            boolean firstContact = port.fixedHandler() != null
                    && hello.kind() == Greeting.Kind.STANDBY
                    && hello.targetProcessId() == Greeting.ANY_PROCESS;
            if (hello.targetProcessId() != processId && !firstContact) {
                // An orderly close tells a peer of an earlier process on this port that it is gone; a reset would not.
                countUnknownClient("a greeting for another process");
                close(false);
                return;
            }
            TlsException lapse = peer.objectionTo(hello);
            if (lapse != null) {
                warn(String.valueOf(lapse.getMessage()));
                replyAndClose(Reply.untrusted(String.valueOf(lapse.getMessage())));
                return;
            }
            Route route = Route.of(port, hello.endpoint());
            Verdict verdict = next.onHello(hello, route);
            if (verdict instanceof Verdict.Admit admit) {
                admit(admit.newOwner(), route, hello.essential());
            } else if (verdict instanceof Verdict.Challenge challenge) {
                next = challenge.next();
                deadlineNs = System.nanoTime() + HELLO_TIMEOUT_NS;
                peer.sendGreeting(challenge.reply().encode());
                advance();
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
            if (owner != null) {
                owner.onUsedUp();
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
            }
            if (cause instanceof OtherVersionException || cause instanceof DamagedException) {
                try {
                    replyAndClose(Reply.of(Greeting.Status.UNREADABLE));
                    return;
                } catch (IOException e) {
                    Log.debug("a peer whose hello could not be read left early: " + Exceptions.reason(e));
                }
            }
            if (owner == null) {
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
            return false;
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
