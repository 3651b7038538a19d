package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.connect.ListeningPort;
import io.braid.internal.tcp.link.ReceivingLink;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.ListenerAddress;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A listener's address, and the links that it has admitted and nobody has accepted yet. */
final class TcpAcceptor implements Acceptor {
    private final ListeningPort port;
    private final ListenerAddress address;
    private final NegotiatingEngine.@Nullable Responder responder;
    private final LinkRegistry links;
    private final int maxUnaccepted;
    private final Runnable onClose;
    private final ArrayDeque<Channel> admitted = new ArrayDeque<>(1);
    private final WaitList waiters = new WaitList();
    private @Nullable UsageException refusal;
    private boolean closed;

    TcpAcceptor(
            ListeningPort port,
            ListenerAddress address,
            NegotiatingEngine.@Nullable Responder responder,
            LinkRegistry links,
            int maxUnaccepted,
            Runnable onClose) {
        this.port = port;
        this.address = address;
        this.responder = responder;
        this.links = links;
        this.maxUnaccepted = maxUnaccepted;
        this.onClose = onClose;
    }

    /** Takes a link that has shown the right token, or throws the reason not to. */
    void admit(ReceivingLink link, byte[] offer) {
        if (responder != null) {
            try {
                link.setAnswer(responder.answer(offer, link.channel()));
            } catch (UsageException e) {
                keepRefusal(e);
                throw e;
            }
        }
        String reason;
        synchronized (this) {
            reason = closed
                    ? "its listener has just been closed"
                    : maxUnaccepted + " links are waiting for its listener to accept them, which is the limit";
            if (!closed && admitted.size() < maxUnaccepted) {
                links.receiving.add(link);
                admitted.add(link.channel());
                waiters.signalAll();
                return;
            }
        }
        link.channel().close();
        throw new BraidException(reason);
    }

    private synchronized void keepRefusal(UsageException latest) {
        refusal = latest;
        waiters.signalAll();
    }

    void signalWaiters() {
        waiters.signalAll();
    }

    @Override
    public byte[] address() {
        return address.encode();
    }

    @Override
    public synchronized @Nullable Channel accept() {
        if (closed) {
            throw new UsageException("cannot accept: the listener or its transport was closed");
        }
        if (admitted.isEmpty() && refusal != null) {
            UsageException refused = refusal;
            refusal = null;
            throw refused;
        }
        if (admitted.isEmpty() && port.isStarved()) {
            throw DescriptorBudget.exhausted("accept a link on " + port.device().name());
        }
        return admitted.poll();
    }

    @Override
    public synchronized void signalOnProgress(Wakeup wakeup) {
        waiters.add(wakeup);
        if (closed || !admitted.isEmpty() || refusal != null || port.isStarved()) {
            waiters.signalAll();
        }
    }

    @Override
    public void close() {
        List<Channel> unwanted;
        synchronized (this) {
            closed = true;
            unwanted = List.copyOf(admitted);
            admitted.clear();
            waiters.signalAll();
        }
        onClose.run();
        unwanted.forEach(Channel::close);
    }
}
