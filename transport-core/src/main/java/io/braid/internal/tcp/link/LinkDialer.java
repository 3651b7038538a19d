package io.braid.internal.tcp.link;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.protocol.LinkIo.Dial;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.OutboundHandshakes;
import io.braid.internal.tcp.connect.OutboundHandshakes.DialFailure;
import io.braid.internal.tcp.connect.OutboundHandshakes.DialListener;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Greeting;

/** Carries out the dials that links ask for, on the main loop, and tells each link's protocol how they went. */
public final class LinkDialer {
    private final EventLoop mainLoop;
    private final OutboundHandshakes handshakes;

    public LinkDialer(EventLoop mainLoop, OutboundHandshakes handshakes) {
        this.mainLoop = mainLoop;
        this.handshakes = handshakes;
    }

    /** Only queues. */
    void dial(LinkSide side, Dial dial) {
        mainLoop.execute(() -> {
            if (!side.link().end.isEnded()) {
                Route route = side.route(dial.path());
                handshakes.dial(route, dial.essential(), dial.failures(), new Attempt(side, dial, route));
            }
        });
    }

    void cancelDials(LinkSide side) {
        mainLoop.execute(() -> handshakes.cancel(
                listener -> listener instanceof Attempt attempt && attempt.side == side, "the link has ended"));
    }

    private record Attempt(LinkSide side, Dial dial, Route route) implements DialListener {
        @Override
        public Greeting.Hello hello() {
            return side.hello(dial, route);
        }

        @Override
        public boolean onReply(Greeting.Reply reply, Connection connection, long roundTripNs) {
            switch (reply.status()) {
                case WELCOME -> {
                    return side.onWelcome(dial, reply, connection, roundTripNs);
                }
                case ENDED -> side.link().update(end -> end.onCloseFrame(reply.closeFrame(), System.nanoTime()));
                case REFUSED -> failAsRefused(Log.printable(reply.refusal()));
                case BUSY -> {}
            }
            onFailure(DialFailure.INCONCLUSIVE, "the peer has no descriptor to spare");
            return false;
        }

        @Override
        public void onFailure(DialFailure failure, String reason) {
            if (failure == DialFailure.OTHER_VERSION) {
                failAsRefused("it speaks " + reason);
            }
            side.link().update(end -> {
                if (failure == DialFailure.OUT_OF_DESCRIPTORS && !end.isAdmitted()) {
                    end.fail(DescriptorBudget.exhausted("connect to " + end.peer()));
                }
                String error = "dialling " + route + ": " + reason;
                boolean refused = failure == DialFailure.REFUSED || failure == DialFailure.OTHER_PROGRAM;
                end.onDialFailed(dial, refused, error, System.nanoTime());
            });
        }

        private void failAsRefused(String why) {
            side.link().update(end -> end.failAsPeerLost("the peer refused the link: " + why));
        }
    }
}
