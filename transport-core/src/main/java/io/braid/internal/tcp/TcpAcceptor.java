package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** A token, and the links that it has admitted and nobody has accepted yet. */
final class TcpAcceptor implements Acceptor {
    private final TcpEngine engine;
    private final ListeningPort port;
    private final ListenerAddress ticket;
    private final NegotiatingEngine.@Nullable Responder responder;
    private final ArrayDeque<ReceivingLink> admitted = new ArrayDeque<>(1);
    final WaitList waiters = new WaitList();
    private boolean closed;

    TcpAcceptor(
            TcpEngine engine,
            ListeningPort port,
            ListenerAddress ticket,
            NegotiatingEngine.@Nullable Responder responder) {
        this.engine = engine;
        this.port = port;
        this.ticket = ticket;
        this.responder = responder;
    }

    /** Makes the receiving end for a greeting with the right token, or throws the reason not to. */
    ReceivingLink admit(Greeting.Hello hello, Route route) {
        ReceivingLink link = new ReceivingLink(engine, hello, route);
        if (responder != null) {
            link.setAnswer(responder.answer(hello.attachment(), link));
        }
        synchronized (this) {
            if (!closed) {
                engine.links.add(link);
                admitted.add(link);
                wake();
                return link;
            }
        }
        link.close();
        throw new BraidException("its listener has just been closed");
    }

    @Override
    public byte[] address() {
        return ticket.encode();
    }

    @Override
    public synchronized @Nullable Channel accept() {
        if (closed) {
            throw new UsageException("cannot accept: the listener or its transport was closed");
        }
        if (admitted.isEmpty() && port.isStarved()) {
            throw DescriptorBudget.exhausted("accept a link on " + port.device.name());
        }
        return admitted.poll();
    }

    @Override
    public synchronized void signalOnProgress(Wakeup thread) {
        waiters.add(thread);
        if (closed || !admitted.isEmpty()) {
            wake();
        }
    }

    @Override
    public void close() {
        ReceivingLink[] unwanted;
        synchronized (this) {
            closed = true;
            unwanted = admitted.toArray(new ReceivingLink[0]);
            admitted.clear();
            wake();
        }
        engine.acceptors.remove(ticket.token());
        for (ReceivingLink link : unwanted) {
            link.close();
        }
    }

    private void wake() {
        waiters.signalAll();
    }
}
