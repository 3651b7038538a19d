package io.braid.internal.bridge.setup;

import io.braid.BraidException;
import io.braid.internal.backend.Offer;
import io.braid.internal.bridge.link.BridgeContext;
import io.braid.internal.bridge.link.ControlMessage;
import io.braid.internal.bridge.link.ControlMessage.MessageType;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/** The connecting end's part of a {@link BackendHandshake}. It alone keeps time and gives the decision. */
public final class SenderHandshake extends BackendHandshake {
    /** What is awaited. */
    private enum Stage {
        ANSWER,
        RETURN_LINK,
        HELLO,
        ROUND_TRIP,
        DECISION_SENT
    }

    private final NegotiatingEngine.Offered offered;
    private final Acceptor returnAcceptor;
    private final DeferredChannel channel;
    private Channel returnLink;
    private Stage stage = Stage.ANSWER;
    private long stageNs;

    public SenderHandshake(
            BridgeContext context, Device device, NegotiatingEngine.Offered offered, Acceptor returnAcceptor) {
        super(context, device, offered);
        this.offered = offered;
        this.returnAcceptor = returnAcceptor;
        this.returnLink = offered;
        this.channel = new DeferredChannel(offered, wakeup);
        control.sendOver(offered);
    }

    public Channel channel() {
        return channel;
    }

    @Override
    boolean advance(long nowNs) {
        if (channel.hasFailed()) {
            throw new BraidException("the caller closed the link");
        }
        Stage before = stage;
        if (stage == Stage.ANSWER) {
            awaitAnswer();
        } else if (stage == Stage.DECISION_SENT) {
            if (control.isFlushed()) {
                useTcp();
            }
        } else {
            negotiate(nowNs);
        }
        if (stage != before) {
            stageNs = System.nanoTime();
        }
        return stage != before;
    }

    @Override
    NextStep prepareToWait() {
        // The first link signals when a control message has left, and when the peer is gone.
        offered.signalOnProgress(wakeup);
        if (stage == Stage.RETURN_LINK) {
            returnAcceptor.signalOnProgress(wakeup);
        } else if (stage == Stage.HELLO || stage == Stage.ROUND_TRIP) {
            control.signalOnProgress(wakeup);
        }
        return stage == Stage.ROUND_TRIP ? NextStep.POLL : NextStep.ON_SIGNAL;
    }

    /** TCP has its own limits for the first answer and for delivering the decision. */
    @Override
    public long timeoutNs(long nowNs) {
        boolean unlimited = context.setupTimeoutNs() == 0 || stage == Stage.ANSWER || stage == Stage.DECISION_SENT;
        return unlimited ? Long.MAX_VALUE : context.setupTimeoutNs() - (nowNs - stageNs);
    }

    private void awaitAnswer() {
        // In this order, as an admission that came before the request for a signal brings none.
        offered.signalOnProgress(wakeup);
        if (!offered.isConnected()) {
            return;
        }
        if (Offer.isAccepted(offered.answer())) {
            stage = Stage.RETURN_LINK;
        } else {
            Log.once(
                    Level.INFO,
                    "links to " + tcp.peer() + " use tcp because the peer says: " + Offer.reasonIn(offered.answer()));
            useTcp();
        }
    }

    private void negotiate(long nowNs) {
        if (control.isFlushed()) {
            // Throws if the peer is gone.
            tcp.poll();
        }
        ControlMessage message = control.receive();
        try {
            if (message != null && message.type() != MessageType.HELLO) {
                throw new BraidException("at the other end, " + Log.printable(message.reason()));
            } else if (stage == Stage.RETURN_LINK) {
                acceptReturnLink();
            } else if (stage == Stage.HELLO && message != null) {
                Objects.requireNonNull(path).connect(message.body());
                stage = Stage.ROUND_TRIP;
            } else if (stage == Stage.ROUND_TRIP) {
                awaitRoundTrip(Objects.requireNonNull(path), nowNs);
            } else {
                checkTimeout(nowNs, "the peer did not open its end", "check its log");
            }
        } catch (BraidException e) {
            rejectPath(String.valueOf(e.getMessage()));
        }
    }

    private void acceptReturnLink() {
        Channel link = returnAcceptor.accept();
        if (link == null) {
            checkTimeout(System.nanoTime(), "the peer did not connect back", "let it reach this host's TCP port");
            return;
        }
        returnLink = link;
        control.receiveFrom(link);
        path = context.backend().openSender(device);
        control.send(ControlMessage.hello(path.address()));
        stage = Stage.HELLO;
    }

    private void awaitRoundTrip(DataPath trial, long nowNs) {
        trial.progress();
        if (trial.fault() != null) {
            throw new BraidException("the trial round trip failed: " + trial.fault());
        }
        if (!trial.isReady()) {
            checkTimeout(nowNs, "a trial round trip did not come back", "check the fabric and the firewall");
            return;
        }
        Log.once(
                Level.INFO,
                "links to " + tcp.peer() + " use " + context.backend().kind().label() + " over " + trial.route()
                        + " because a round trip over it succeeded");
        long id = ThreadLocalRandom.current().nextLong();
        control.send(ControlMessage.of(MessageType.USE_PATH, 0, id));
        deliver(moveToPath(trial, true, id, returnLink, tcp));
    }

    private void checkTimeout(long nowNs, String what, String cure) {
        if (timeoutNs(nowNs) <= 0) {
            throw new BraidException(what + " within " + Deadline.describe(context.setupTimeoutNs()) + ": " + cure
                    + ", or raise BRAID_BACKEND_TIMEOUT");
        }
    }

    private void rejectPath(String reason) {
        closePath();
        control.send(ControlMessage.withReason(MessageType.NO_PATH, 0, reason));
        if (!context.mayFallBack()) {
            throw cannotBridge("to", reason);
        }
        Log.once(Level.WARNING, "links to " + tcp.peer() + " use tcp and not RDMA because " + reason);
        stage = Stage.DECISION_SENT;
    }

    private void useTcp() {
        deliver(stayOnTcp());
    }

    private void deliver(Channel target) {
        if (!channel.resolve(target)) {
            context.closer().execute(target::close);
        }
    }

    @Override
    void onFailure(BraidException cause) {
        channel.fail(cause);
    }

    @Override
    void finish() {
        super.finish();
        context.closer().execute(returnAcceptor::close);
    }
}
