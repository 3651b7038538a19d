package io.braid.internal.tcp;

import static io.braid.internal.spi.FixedAddressEngine.WrongServerException.Kind.OTHER_PROGRAM;
import static io.braid.internal.spi.FixedAddressEngine.WrongServerException.Kind.OTHER_RELEASE;
import static io.braid.internal.spi.FixedAddressEngine.WrongServerException.Kind.OTHER_SECRET;
import static io.braid.internal.spi.FixedAddressEngine.WrongServerException.Kind.OTHER_TLS;

import io.braid.BraidException;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.protocol.LinkIo.Dial;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.WrongServerException;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.InboundHandshakes;
import io.braid.internal.tcp.connect.OutboundHandshakes;
import io.braid.internal.tcp.connect.OutboundHandshakes.DialFailure;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.link.LinkKey;
import io.braid.internal.tcp.link.SendingLink;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.util.Log;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.MalformedException;
import io.braid.internal.wire.Secret;
import io.braid.internal.wire.SharedSecret;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The connecting end of a fixed address, as {@link FixedAddressServer} describes it. For as long as its link to the
 * server lives, it keeps one standby connection open, on which the server's next dial comes in.
 */
final class FixedAddressClient extends EventLoop.Handler
        implements FixedAddressEngine.PairSource, OutboundHandshakes.DialListener, InboundHandshakes.StandbyOwner {
    private static final long FIRST_PAUSE_NS = 5_000_000;
    private static final int MAX_DOUBLINGS = 6;
    private static final Secret NO_PROOF = new Secret(0, 0);
    private static final Dial STANDBY_DIAL = new Dial(0, 0, false, true, 0);

    private final FixedAddressContext context;
    private final Route route;
    private final SharedSecret secret;
    private final Secret nonce = Secret.of(SystemRandom.nextBytes(Secret.BYTES));
    private final Acceptor acceptor;
    private final WaitList waiters = new WaitList();

    // For the main loop's thread.
    private long serverProcessId = Greeting.ANY_PROCESS;
    private Secret serverNonce = NO_PROOF;
    private int failures;

    private volatile @Nullable SendingLink out;
    private volatile @Nullable BraidException failure;
    private boolean taken;
    private volatile boolean closed;

    FixedAddressClient(FixedAddressContext context, Route route, SharedSecret secret) {
        this.context = context;
        this.route = route;
        this.secret = secret;
        acceptor = context.admission().listen(route.port(), List.of(route.port().endpoint()), null);
    }

    /** Dials a standby connection. */
    @Override
    protected void run() {
        if (isWanted()) {
            context.outbound().dial(route, true, failures, this);
        }
    }

    @Override
    public boolean isWanted() {
        SendingLink link = out;
        return link == null ? !closed : context.registry().sending.find(link.key()) != null;
    }

    @Override
    public void onUsedUp() {
        redialLater();
    }

    /** Once there is a link its secret admits a standby, so that replacing one takes no challenge. */
    @Override
    public Greeting.Hello hello() {
        SendingLink link = out;
        return standbyHello(link == null ? new LinkKey(0, NO_PROOF) : link.key());
    }

    @Override
    public Greeting.@Nullable Hello answer(Secret challenge) {
        serverNonce = challenge;
        return out == null ? standbyHello(new LinkKey(0, secret.proof(nonce, challenge))) : null;
    }

    private Greeting.Hello standbyHello(LinkKey key) {
        return context.links()
                .identity()
                .hello(Greeting.Kind.STANDBY, key, STANDBY_DIAL, route, serverProcessId, nonce, Greeting.NO_ATTACHMENT);
    }

    @Override
    public boolean onReply(Greeting.Reply reply, Connection connection, long roundTripNs) {
        if (reply.status() == Greeting.Status.REFUSED) {
            fail(new WrongServerException(
                    reply.isTlsRequired() ? OTHER_TLS : OTHER_SECRET, Log.printable(reply.refusal())));
        } else if (reply.status() != Greeting.Status.WELCOME) {
            fail(new BraidException("it admits nobody at present"));
        } else if (out != null || openLink(reply.attachment())) {
            failures = 0;
            context.inbound().startStandby(route.port(), connection, this);
            return true;
        }
        return false;
    }

    @Override
    public void onFailure(DialFailure kind, String reason) {
        boolean mayBeDamage = switch (kind) {
            case TLS_FAILED, NOT_TLS, OTHER_VERSION, OTHER_PROGRAM, DAMAGED -> true;
            case REFUSED, OUT_OF_DESCRIPTORS, INCONCLUSIVE -> false;
        };
        if (mayBeDamage && failures < OutboundHandshakes.FAILURES_TO_BELIEVE) {
            failures++;
            redialLater();
            return;
        }
        fail(
                switch (kind) {
                    case OTHER_VERSION -> new WrongServerException(OTHER_RELEASE, "it speaks " + reason);
                    case TLS_FAILED -> new WrongServerException(OTHER_TLS, reason);
                    case OTHER_PROGRAM, NOT_TLS -> new WrongServerException(OTHER_PROGRAM, "it answers with " + reason);
                    case OUT_OF_DESCRIPTORS -> DescriptorBudget.exhausted("connect to " + route);
                    default -> new BraidException(reason);
                });
    }

    private synchronized boolean openLink(byte[] invitation) {
        try {
            if (!closed) {
                ListenerAddress server = secret.addressIn(invitation, nonce, serverNonce);
                serverProcessId = server.processId();
                out = context.open(server, route, acceptor.address());
                waiters.signalAll();
            }
        } catch (MalformedException e) {
            fail(new WrongServerException(OTHER_PROGRAM, "it answers with " + e.getMessage()));
        } catch (BraidException e) {
            fail(e);
        }
        return out != null;
    }

    /** Only the first dial can fail the attempt. After it, the links judge whether the server lives. */
    private void fail(BraidException cause) {
        if (out == null) {
            failure = cause;
            waiters.signalAll();
        } else {
            failures++;
            redialLater();
        }
    }

    private void redialLater() {
        long pauseNs = FIRST_PAUSE_NS << Math.min(failures, MAX_DOUBLINGS);
        context.links().mainLoop().scheduleAt(this, System.nanoTime() + pauseNs);
    }

    @Override
    public @Nullable LinkPair poll() {
        BraidException failed = failure;
        if (failed != null) {
            throw failed;
        }
        SendingLink link = out;
        if (link == null || taken) {
            return null;
        }
        Channel in = acceptor.accept();
        if (in == null) {
            // Nothing was posted, so this only throws if the link has failed.
            link.channel().poll();
            if (link.link().isReleased()) {
                throw new BraidException("it closed before it took this client");
            }
            return null;
        }
        taken = true;
        return new LinkPair(link.channel(), in);
    }

    @Override
    public void signalOnProgress(Wakeup wakeup) {
        waiters.add(wakeup);
        SendingLink link = out;
        if (link != null) {
            acceptor.signalOnProgress(wakeup);
            link.channel().signalOnProgress(wakeup);
        }
        if (link == null ? failure != null : link.link().isReleased()) {
            wakeup.signal();
        }
    }

    @Override
    public void close() {
        SendingLink link;
        synchronized (this) {
            closed = true;
            link = taken ? null : out;
        }
        acceptor.close();
        if (link != null) {
            link.channel().close();
        }
    }
}
