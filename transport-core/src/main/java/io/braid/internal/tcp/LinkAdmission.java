package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.connect.InboundHandshakes;
import io.braid.internal.tcp.connect.InboundHandshakes.Verdict;
import io.braid.internal.tcp.connect.ListeningPort;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.link.LinkContext;
import io.braid.internal.tcp.link.LinkKey;
import io.braid.internal.tcp.link.ReceivingLink;
import io.braid.internal.tcp.link.SendingLink;
import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Greeting.Hello;
import io.braid.internal.wire.Greeting.Kind;
import io.braid.internal.wire.Greeting.Reply;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.Secret;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The engine's open listeners, and what each hello leads to: a new link, a further stream, or only a reply. */
final class LinkAdmission implements InboundHandshakes.HelloHandler {
    private static final int MAX_UNACCEPTED = 65_536;

    private final LinkContext context;
    private final LinkRegistry links;
    private final Map<Secret, TcpAcceptor> acceptors = new ConcurrentHashMap<>();

    LinkAdmission(LinkContext context, LinkRegistry links) {
        this.context = context;
        this.links = links;
    }

    Acceptor listen(ListeningPort port, List<Endpoint> endpoints, NegotiatingEngine.@Nullable Responder responder) {
        Secret token = Secret.of(SystemRandom.nextBytes(Secret.BYTES));
        ListenerAddress address = new ListenerAddress(context.identity().processId(), token, endpoints);
        TcpAcceptor acceptor =
                new TcpAcceptor(port, address, responder, links, MAX_UNACCEPTED, () -> acceptors.remove(token));
        acceptors.put(token, acceptor);
        return acceptor;
    }

    /** Has every waiting acceptor look again. */
    void signalAcceptors() {
        acceptors.values().forEach(TcpAcceptor::signalWaiters);
    }

    void closeAcceptors() {
        acceptors.values().forEach(TcpAcceptor::close);
    }

    @Override
    public Verdict onHello(Hello hello, Route route) {
        LinkKey key = LinkKey.of(hello);
        if (hello.kind() == Kind.CHECK) {
            return answerLivenessCheck(key, hello.essential());
        }
        ReceivingLink link = links.receiving.find(key);
        if (link != null) {
            return join(link, hello);
        }
        return hello.kind() == Kind.OPEN && !links.receiving.knows(key.id())
                ? open(hello, route)
                : new Verdict.Answer(links.receiving.replyForClosed(key));
    }

    private Verdict answerLivenessCheck(LinkKey key, boolean streamsLost) {
        SendingLink link = links.sending.find(key);
        if (link == null) {
            return new Verdict.Answer(links.sending.replyForClosed(key));
        }
        if (streamsLost) {
            link.onLivenessCheck();
        }
        return new Verdict.Answer(Reply.of(Greeting.Status.WELCOME));
    }

    private Verdict open(Hello hello, Route route) {
        TcpAcceptor acceptor = acceptors.get(hello.token());
        if (acceptor == null) {
            String why = "it has no open listener with this address. Use a listener's address only until that listener"
                    + " is closed";
            return new Verdict.Reject(Reply.refused(why), "a wrong token");
        }
        ReceivingLink link = new ReceivingLink(context, hello, route);
        try {
            acceptor.admit(link, hello.attachment());
        } catch (BraidException e) {
            return new Verdict.Answer(Reply.refused(String.valueOf(e.getMessage())));
        }
        return join(link, hello);
    }

    private static Verdict join(ReceivingLink link, Hello hello) {
        return new Verdict.Admit(connection -> link.join(hello, connection));
    }
}
