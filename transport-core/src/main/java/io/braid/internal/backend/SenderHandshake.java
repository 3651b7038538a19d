package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.internal.backend.Control.Message;
import io.braid.internal.backend.Control.Verb;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Wakeup;
import java.lang.System.Logger.Level;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/** The connecting end's part of a {@link Handshake}. It alone keeps time and gives the verdict. */
final class SenderHandshake extends Handshake {
    /** What is awaited. */
    private enum Stage {
        ANSWER,
        RETURN_LINK,
        HELLO,
        ROUND_TRIP,
        VERDICT_SENT
    }

    private final NegotiatingEngine.Offered offered;
    private final Acceptor returnAcceptor;
    private final DeferredChannel channel;
    private Channel returnLink;
    private Stage stage = Stage.ANSWER;
    private long stageNs;

    SenderHandshake(Bridge bridge, Device device, NegotiatingEngine.Offered offered, Acceptor returnAcceptor) {
        super(bridge, device, offered);
        this.offered = offered;
        this.returnAcceptor = returnAcceptor;
        this.returnLink = offered;
        this.channel = new DeferredChannel(offered, bridge.pump());
        control.sendOver(offered);
    }

    Channel channel() {
        return channel;
    }

    @Override
    boolean advance(long nowNs) {
        if (channel.hasFailed()) {
            throw new BraidException("the caller gave the link up");
        }
        Stage before = stage;
        if (stage == Stage.ANSWER) {
            awaitAnswer();
        } else if (stage == Stage.VERDICT_SENT) {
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

    private void awaitAnswer() {
        if (!offered.isConnected()) {
            offered.signalOnProgress(Wakeup.unparking(Thread.currentThread()));
        } else if (Offer.isAccepted(offered.answer())) {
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
        Message message = control.receive();
        try {
            if (message != null && message.verb() != Verb.HELLO) {
                throw new BraidException("at the other end, " + Log.printable(message.text()));
            } else if (stage == Stage.RETURN_LINK) {
                acceptReturnLink();
            } else if (stage == Stage.HELLO && message != null) {
                Objects.requireNonNull(pipe).connect(message.body());
                stage = Stage.ROUND_TRIP;
            } else if (stage == Stage.ROUND_TRIP) {
                awaitRoundTrip(Objects.requireNonNull(pipe), nowNs);
            } else {
                checkTime(nowNs, "the peer did not open its end", "check its log");
            }
        } catch (BraidException e) {
            giveUp(String.valueOf(e.getMessage()));
        }
    }

    private void acceptReturnLink() {
        Channel link = returnAcceptor.accept();
        if (link == null) {
            returnAcceptor.signalOnProgress(Wakeup.unparking(Thread.currentThread()));
            checkTime(System.nanoTime(), "the peer did not connect back", "let it reach this host's TCP port");
            return;
        }
        returnLink = link;
        control.receiveFrom(link);
        pipe = bridge.backend().openSender(device);
        control.send(Verb.HELLO, 0, 0, pipe.address());
        stage = Stage.HELLO;
    }

    private void awaitRoundTrip(Pipe trial, long nowNs) {
        trial.progress();
        if (trial.trouble() != null) {
            throw new BraidException("the trial round trip failed: " + trial.trouble());
        }
        if (!trial.isReady()) {
            checkTime(nowNs, "a trial round trip did not come back", "check the fabric and the firewall");
            return;
        }
        Log.once(
                Level.INFO,
                "links to " + tcp.peer() + " use " + bridge.name() + " over " + trial.route()
                        + " because a round trip over it succeeded");
        long id = ThreadLocalRandom.current().nextLong();
        control.send(Verb.USE_PIPE, 0, id, new byte[0]);
        deliver(moveToPipe(trial, true, id, returnLink, tcp));
    }

    private void checkTime(long nowNs, String what, String cure) {
        long timeoutNs = bridge.setupTimeoutNs();
        if (timeoutNs > 0 && nowNs - stageNs > timeoutNs) {
            throw new BraidException(what + " within " + Deadline.describe(timeoutNs) + ": " + cure
                    + ", or raise BRAID_BACKEND_TIMEOUT");
        }
    }

    private void giveUp(String reason) {
        closePipe();
        control.send(Verb.NO_PIPE, 0, reason);
        if (!bridge.mayFallBack()) {
            throw cannotBridge("to", reason);
        }
        Log.once(Level.WARNING, "links to " + tcp.peer() + " use tcp and not RDMA because " + reason);
        stage = Stage.VERDICT_SENT;
    }

    private void useTcp() {
        deliver(stayOnTcp());
    }

    private void deliver(Channel target) {
        if (!channel.resolve(target)) {
            bridge.dispose(target::close);
        }
    }

    @Override
    void failed(BraidException cause) {
        channel.fail(cause);
    }

    @Override
    void finish() {
        super.finish();
        bridge.dispose(returnAcceptor::close);
    }
}
