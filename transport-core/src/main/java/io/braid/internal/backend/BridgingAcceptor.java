package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** Hands out links once their backend is chosen. The pump takes them from the carrier, so no sender waits for accept. */
final class BridgingAcceptor implements Acceptor, Pump.Task {
    private final Bridge bridge;
    private final int deviceIndex;
    private final Acceptor tcp;
    private final OfferDesk desk;
    private final ArrayDeque<Channel> ready = new ArrayDeque<>(2);
    final WaitList waiters = new WaitList();
    private volatile boolean closed;

    BridgingAcceptor(Bridge bridge, int deviceIndex, Acceptor tcp, OfferDesk desk) {
        this.bridge = bridge;
        this.deviceIndex = deviceIndex;
        this.tcp = tcp;
        this.desk = desk;
    }

    @Override
    public Pump.Need step(long nowNs, boolean checkTcp) {
        if (closed) {
            return Pump.Need.DONE;
        }
        if (!checkTcp) {
            return Pump.Need.IDLE;
        }
        try {
            for (Channel link = tcp.accept(); link != null; link = tcp.accept()) {
                Offer offer = desk.take(link);
                if (offer == null) {
                    admit(link);
                } else {
                    bridge.answer(deviceIndex, link, offer, this);
                }
            }
            tcp.signalOnProgress(Wakeup.unparking(Thread.currentThread()));
        } catch (BraidException e) {
            desk.refuse(e);
        }
        return Pump.Need.IDLE;
    }

    synchronized void admit(Channel link) {
        if (closed) {
            bridge.dispose(link::close);
        } else {
            ready.add(link);
            waiters.signalAll();
        }
    }

    boolean isClosed() {
        return closed;
    }

    @Override
    public byte[] address() {
        return tcp.address();
    }

    @Override
    public synchronized @Nullable Channel accept() {
        if (closed || bridge.isClosed()) {
            // The carrier knows what to say.
            return tcp.accept();
        }
        if (ready.isEmpty()) {
            desk.throwRefusal();
        }
        return ready.poll();
    }

    @Override
    public synchronized void signalOnProgress(Wakeup thread) {
        desk.signalOnRefusal(thread);
        if (ready.isEmpty()) {
            waiters.add(thread);
        } else {
            thread.signal();
        }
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
        bridge.pump().wake();
    }
}
