package io.braid.internal.tcp.link;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.protocol.LinkIo.Dial;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.OutboundHandshakes;
import io.braid.internal.tcp.connect.OutboundHandshakes.DialFailure;
import io.braid.internal.tcp.connect.OutboundHandshakes.DialListener;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.util.BoundedMap;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Greeting;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.function.Consumer;

/** Carries out the dials that links ask for, on the main loop, and tells each link's protocol how they went. */
public final class LinkDialer {
    private static final int MAX_REMEMBERED_PORTS = 65_536;

    /** A firewall that drops the question delays the first link from a process by this much. */
    private static final long FIRST_CHECK_WAIT_NS = 500_000_000;

    private record PeerPort(long processId, InetSocketAddress address) {}

    /** Whether each has answered, so that further links from the same process need not ask again. */
    private final Map<PeerPort, Boolean> answered = new BoundedMap<>(MAX_REMEMBERED_PORTS);

    private final EventLoop mainLoop;
    private final OutboundHandshakes handshakes;

    public LinkDialer(EventLoop mainLoop, OutboundHandshakes handshakes) {
        this.mainLoop = mainLoop;
        this.handshakes = handshakes;
    }

    /** Only queues. */
    void dial(LinkSide side, Dial dial) {
        mainLoop.execute(() -> {
            try {
                if (!side.link().end.isEnded()) {
                    start(side, dial);
                }
            } catch (RuntimeException | Error e) {
                side.link().failInternally(e);
                side.link().runDeferred();
            }
        });
    }

    private void start(LinkSide side, Dial dial) {
        Attempt attempt = new Attempt(side, dial, side.route(dial.path()));
        if (side instanceof ReceivingLink receiving
                && !dial.essential()
                && answered.getOrDefault(attempt.port(), false)) {
            receiving.onSenderAlive(dial);
        } else {
            handshakes.dial(attempt.route, dial.essential(), dial.failures(), attempt);
        }
    }

    /** Asks a sender's port once, and tells {@code next} whether it has answered. On the main loop. */
    void checkOnce(Greeting.Hello check, Route route, Consumer<Boolean> next) {
        PeerPort port = new PeerPort(check.targetProcessId(), route.remote());
        Boolean known = answered.get(port);
        if (known != null) {
            next.accept(known);
            return;
        }
        FirstCheck first = new FirstCheck(check, port, next);
        mainLoop.scheduleAt(first, System.nanoTime() + FIRST_CHECK_WAIT_NS);
        handshakes.dial(route, false, 0, first);
    }

    private void remember(PeerPort port, boolean hasAnswered) {
        answered.merge(port, hasAnswered, Boolean::logicalOr);
    }

    void cancelDials(LinkSide side) {
        mainLoop.execute(() -> handshakes.cancel(
                listener -> listener instanceof Attempt attempt && attempt.side == side, "the link has ended"));
    }

    private final class FirstCheck extends EventLoop.Handler implements DialListener {
        private final Greeting.Hello check;
        private final PeerPort port;
        private final Consumer<Boolean> next;
        private boolean finished;

        FirstCheck(Greeting.Hello check, PeerPort port, Consumer<Boolean> next) {
            this.check = check;
            this.port = port;
            this.next = next;
        }

        @Override
        public Greeting.Hello hello() {
            return check;
        }

        @Override
        public boolean onReply(Greeting.Reply reply, Connection connection, long roundTripNs) {
            finish(true);
            return false;
        }

        @Override
        public void onFailure(DialFailure failure, String reason) {
            finish(false);
        }

        @Override
        protected void run() {
            finish(false);
        }

        private void finish(boolean hasAnswered) {
            remember(port, hasAnswered);
            if (!finished) {
                finished = true;
                mainLoop.cancelTimer(this);
                next.accept(hasAnswered);
            }
        }
    }

    private final class Attempt implements DialListener {
        private final LinkSide side;
        private final Dial dial;
        private final Route route;
        private boolean overStandby;

        Attempt(LinkSide side, Dial dial, Route route) {
            this.side = side;
            this.dial = dial;
            this.route = route;
        }

        PeerPort port() {
            return new PeerPort(hello().targetProcessId(), route.remote());
        }

        @Override
        public Greeting.Hello hello() {
            return side.hello(dial, route);
        }

        @Override
        public void onStandbyTaken() {
            overStandby = true;
        }

        @Override
        public boolean onReply(Greeting.Reply reply, Connection connection, long roundTripNs) {
            switch (reply.status()) {
                case WELCOME -> {
                    remember(port(), !overStandby);
                    return side.onWelcome(dial, reply, connection, roundTripNs);
                }
                case ENDED -> side.link().update(end -> end.onCloseFrame(reply.closeFrame(), System.nanoTime()));
                case REFUSED ->
                    side.link()
                            .update(end ->
                                    end.failAsPeerLost("the peer refused the link: " + Log.printable(reply.refusal())));
                case BUSY, UNREADABLE, CHALLENGE, UNTRUSTED -> {}
            }
            onFailure(DialFailure.INCONCLUSIVE, "the peer has no descriptor to spare");
            return false;
        }

        @Override
        public void onFailure(DialFailure failure, String reason) {
            // Once the peer has admitted the link, another version behind one of its addresses is another process.
            boolean otherVersion =
                    failure == DialFailure.OTHER_VERSION && !side.link().end.isAdmitted();
            // The link takes any welcome for an answer of that address, also one over a standby connection.
            boolean neverAnswered = !answered.getOrDefault(port(), true);
            side.link().update(end -> {
                if (failure == DialFailure.DAMAGED) {
                    end.onGreetingDamaged();
                }
                if (failure == DialFailure.OUT_OF_DESCRIPTORS && !end.isAdmitted()) {
                    end.fail(DescriptorBudget.exhausted("connect to " + end.peer()));
                }
                if (otherVersion) {
                    // As with TLS, one such answer may be a damaged one.
                    end.onDialNotSecured(dial, "the peer refused the link: it speaks " + reason, System.nanoTime());
                    return;
                }
                if (failure == DialFailure.TLS_FAILED || failure == DialFailure.NOT_TLS) {
                    end.onDialNotSecured(dial, "dialling " + route + ": " + reason, System.nanoTime());
                    return;
                }
                boolean own = !end.isAdmitted() && route.isSameHost();
                String error = "dialling " + route + (own ? ", which is this host's own address: " : ": ") + reason;
                boolean refused = failure == DialFailure.REFUSED
                        || failure == DialFailure.OTHER_PROGRAM
                        || failure == DialFailure.OTHER_VERSION;
                end.onDialFailed(dial, refused && !(neverAnswered && end.isAdmitted()), error, System.nanoTime());
            });
        }
    }
}
