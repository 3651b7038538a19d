package io.braid.internal.bridge.setup;

import io.braid.BraidException;
import io.braid.internal.backend.BackendNegotiator;
import io.braid.internal.backend.Offer;
import io.braid.internal.bridge.link.BridgeContext;
import io.braid.internal.bridge.progress.ProgressTask;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Hands out links once their backend is chosen. The progress thread takes them from the TCP engine, so no sender waits
 * for accept.
 */
public final class BridgingAcceptor implements Acceptor, ProgressTask {
    private final BridgeContext context;
    private final NegotiatingEngine engine;
    private final int deviceIndex;
    private final BackendNegotiator negotiator;
    private final Acceptor tcp;
    private final Wakeup wakeup;
    private final ArrayDeque<Channel> ready = new ArrayDeque<>(2);
    private final WaitList waiters = new WaitList();
    private final WaitList handshakes = new WaitList();
    private volatile boolean closed;

    public BridgingAcceptor(
            BridgeContext context, NegotiatingEngine engine, int deviceIndex, BackendNegotiator negotiator) {
        this.context = context;
        this.engine = engine;
        this.deviceIndex = deviceIndex;
        this.negotiator = negotiator;
        this.tcp = engine.listen(deviceIndex, negotiator);
        this.wakeup = context.progress().newWakeup();
    }

    @Override
    public Wakeup wakeup() {
        return wakeup;
    }

    @Override
    public NextStep step(long nowNs) {
        if (closed) {
            return NextStep.NEVER;
        }
        try {
            takeFromTcp();
        } catch (BraidException e) {
            // Descriptors have run out. A signal would come at once for as long as that lasts.
            negotiator.refuse(e);
            return NextStep.ON_TICK;
        }
        tcp.signalOnProgress(wakeup);
        return NextStep.ON_SIGNAL;
    }

    /** Throws if the listener is closed, or if peers cannot be admitted. */
    private synchronized void takeFromTcp() {
        for (Channel link = tcp.accept(); link != null; link = tcp.accept()) {
            Offer offer = negotiator.takeAccepted(link);
            if (offer == null) {
                admit(link);
            } else {
                startHandshake(link, offer);
            }
        }
    }

    private void startHandshake(Channel link, Offer offer) {
        try {
            Channel returnLink = engine.connect(deviceIndex, offer.returnAddress());
            ReceiverHandshake handshake =
                    new ReceiverHandshake(context, engine.devices().get(deviceIndex), link, returnLink, this);
            handshakes.add(handshake.wakeup());
            context.progress().add(handshake);
        } catch (BraidException e) {
            context.closer().execute(link::close);
            admitFailed(link, e);
        }
    }

    synchronized void admit(Channel link) {
        if (closed) {
            context.closer().execute(link::close);
        } else {
            ready.add(link);
            waiters.signalAll();
        }
    }

    /** As on TCP, a link that failed while it was set up is accepted, and then fails on use. */
    void admitFailed(Channel link, BraidException cause) {
        DeferredChannel failed = new DeferredChannel(link, new Wakeup());
        failed.fail(cause);
        admit(failed);
    }

    /** Its unfinished handshakes are signalled when this becomes true. */
    boolean isClosed() {
        return closed;
    }

    @Override
    public byte[] address() {
        return tcp.address();
    }

    @Override
    public synchronized @Nullable Channel accept() {
        if (ready.isEmpty()) {
            takeFromTcp();
        }
        if (ready.isEmpty()) {
            negotiator.throwRefusal();
        }
        return ready.poll();
    }

    @Override
    public synchronized void signalOnProgress(Wakeup waiter) {
        if (closed || !ready.isEmpty()) {
            waiter.signal();
        } else {
            waiters.add(waiter);
            negotiator.signalOnRefusal(waiter);
        }
    }

    @Override
    public void abort(BraidException cause) {
        close();
    }

    @Override
    public void close() {
        tcp.close();
        synchronized (this) {
            closed = true;
            while (!ready.isEmpty()) {
                admit(ready.remove());
            }
            waiters.signalAll();
        }
        handshakes.signalAll();
        wakeup.signal();
    }
}
