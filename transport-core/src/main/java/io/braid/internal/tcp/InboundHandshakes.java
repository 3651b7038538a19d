package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Greeting.Hello;
import io.braid.internal.wire.Greeting.Kind;
import io.braid.internal.wire.Greeting.Reply;
import io.braid.internal.wire.Greeting.Status;
import io.braid.internal.wire.MalformedException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.LinkedHashSet;

/** Decides what becomes of each incoming connection. One that cannot name this process gets nothing. */
final class InboundHandshakes {
    private static final long GREETING_TIMEOUT_NS = 5_000_000_000L;
    private static final int MAX_WAITING = 512;

    private final TcpEngine engine;

    /** Oldest first. A real peer that is turned out of here just dials again. */
    private final LinkedHashSet<InboundHandshake> waiting = new LinkedHashSet<>();

    InboundHandshakes(TcpEngine engine) {
        this.engine = engine;
    }

    void greet(ListeningPort port, TcpSocket sock) {
        if (waiting.size() >= Math.min(MAX_WAITING, DescriptorBudget.limit() / 8)) {
            evictOldest();
        }
        InboundHandshake visitor = new InboundHandshake(port, sock);
        waiting.add(visitor);
        visitor.run();
    }

    boolean evictOldest() {
        if (waiting.isEmpty()) {
            return false;
        }
        waiting.iterator().next().onFailure(new IOException("too many connections are waiting to greet"));
        return true;
    }

    private final class InboundHandshake extends Handshake {
        private final ListeningPort port;

        InboundHandshake(ListeningPort port, TcpSocket sock) {
            super(InboundHandshakes.this.engine, sock, GREETING_TIMEOUT_NS);
            this.port = port;
        }

        @Override
        void advance() throws IOException, MalformedException, OtherVersionException {
            byte[] body = receive();
            if (body == null) {
                return;
            }
            Hello hello = Hello.decode(body);
            if (hello.targetProcessId() != engine.processId) {
                // An orderly close tells a peer of an earlier process on this port that it is gone; a reset would not.
                countStranger("a greeting for another process");
                close(false);
            } else if (hello.kind() == Kind.CHECK) {
                answerCheck(hello);
            } else {
                answerStream(hello);
            }
        }

        private void answerCheck(Hello hello) throws IOException {
            SendingLink link = engine.links.sending(hello);
            if (link == null) {
                dismiss(engine.links.epitaph(hello, true));
            } else {
                link.onChecked();
                dismiss(Reply.of(Status.WELCOME));
            }
        }

        private void answerStream(Hello hello) throws IOException {
            ReceivingLink link = engine.links.receiving(hello);
            if (link == null && hello.kind() == Kind.OPEN && !engine.links.knows(hello.linkId())) {
                TcpAcceptor acceptor = engine.acceptors.get(hello.token());
                if (acceptor == null) {
                    countStranger("a wrong token");
                    dismiss(Reply.refused("it has no open listener with this address. Use a listener's address only"
                            + " until that listener is closed"));
                    return;
                }
                try {
                    link = acceptor.admit(hello, Route.of(port, hello.endpoint()));
                } catch (BraidException e) {
                    dismiss(Reply.refused(String.valueOf(e.getMessage())));
                    return;
                }
            }
            if (link == null) {
                dismiss(engine.links.epitaph(hello, false));
            } else if (!hello.essential() && !DescriptorBudget.tryReserve(1, sock.descriptor())) {
                dismiss(Reply.of(Status.BUSY));
            } else {
                welcome(link, hello);
            }
        }

        private void welcome(ReceivingLink link, Hello hello) {
            try {
                send(link.welcome(hello).encode());
            } catch (IOException e) {
                // The link finds the stream broken at once, and deals with it as with any other.
                Log.debug("a stream broke during its greeting: " + Exceptions.reason(e));
            }
            detach();
            link.join(hello, new Connection(sock, Route.of(port, hello.endpoint()), !hello.essential()));
        }

        private void dismiss(Reply reply) throws IOException {
            send(reply.encode());
            close(false);
        }

        @Override
        void onFailure(Exception cause) {
            if (cause instanceof OtherVersionException) {
                Log.once(Level.WARNING, "a peer was turned away: it speaks " + cause.getMessage());
                try {
                    dismiss(Reply.refused(""));
                    return;
                } catch (IOException e) {
                    Log.debug("a peer of another version left early: " + Exceptions.reason(e));
                }
            }
            countStranger(Exceptions.reason(cause));
            close(true);
        }

        @Override
        void detach() {
            super.detach();
            waiting.remove(this);
        }

        /** Logs the 1st, 10th, 100th and so on. */
        private void countStranger(String what) {
            long count = engine.counters.strangers.incrementAndGet();
            long power = 1;
            while (power < count) {
                power *= 10;
            }
            if (power == count) {
                Log.info("connections that were not Braid peers so far: " + count + "; the latest, to port "
                        + port.endpoint.port() + ": " + what);
            }
        }
    }
}
