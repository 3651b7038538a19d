package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.tcp.connect.InboundHandshakes;
import io.braid.internal.tcp.connect.InboundHandshakes.Verdict;
import io.braid.internal.tcp.connect.ListeningPort;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.link.LinkKey;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Greeting.Hello;
import io.braid.internal.wire.Greeting.Reply;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.Secret;
import io.braid.internal.wire.SharedSecret;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The listening end of a fixed address. A client's first standby connection proves the secret and gets the address of an
 * ordinary listener. The link that the client then opens offers the address for the link back.
 */
final class FixedAddressServer implements FixedAddressEngine.PairListener, InboundHandshakes.HelloHandler {
    private final FixedAddressContext context;
    private final ListeningPort port;
    private final Acceptor acceptor;
    private final Map<Channel, ListenerAddress> clientAddresses = new ConcurrentHashMap<>();
    private volatile SharedSecret secret;
    private volatile boolean refusedAClient;
    private volatile boolean closed;

    FixedAddressServer(FixedAddressContext context, ListeningPort port, SharedSecret secret) {
        this.context = context;
        this.port = port;
        this.secret = secret;
        acceptor = context.admission().listen(port, List.of(port.endpoint()), (offer, link) -> {
            try {
                clientAddresses.put(link, ListenerAddress.decode(offer));
            } catch (UsageException e) {
                // That kind would fail the server's poll too, and one client's fault must not.
                throw new BraidException(String.valueOf(e.getMessage()), e);
            }
            return Greeting.NO_ATTACHMENT;
        });
    }

    @Override
    public Verdict onHello(Hello hello, Route route) {
        if (hello.kind() != Greeting.Kind.STANDBY) {
            return context.admission().onHello(hello, route);
        }
        if (hello.targetProcessId() != Greeting.ANY_PROCESS) {
            return context.registry().receiving.find(LinkKey.of(hello)) != null
                    ? keep(hello, Greeting.NO_ATTACHMENT)
                    : new Verdict.Answer(Reply.of(Greeting.Status.BUSY));
        }
        if (closed) {
            return new Verdict.Answer(Reply.of(Greeting.Status.BUSY));
        }
        Secret nonce = Secret.of(SystemRandom.nextBytes(Secret.BYTES));
        return new Verdict.Challenge(Reply.challenge(nonce), (answer, sameRoute) -> onAnswer(answer, nonce));
    }

    private Verdict onAnswer(Hello answer, Secret nonce) {
        SharedSecret current = secret;
        if (!answer.secret().equals(current.proof(answer.token(), nonce))) {
            refusedAClient = true;
            return new Verdict.Reject(Reply.refused("it has another secret"), "a wrong secret");
        }
        return keep(answer, current.invitation(answer.token(), nonce, acceptor.address()));
    }

    private Verdict keep(Hello standby, byte[] attachment) {
        return new Verdict.Admit(connection -> {
            connection.sendWelcome(context.links().identity().welcome(attachment));
            context.outbound().standbys().add(standby, connection);
        });
    }

    @Override
    public @Nullable LinkPair poll() {
        Channel in = acceptor.accept();
        if (in == null) {
            return null;
        }
        ListenerAddress client = Objects.requireNonNull(clientAddresses.remove(in));
        Route back = Route.of(port, client.endpoints().get(0));
        return new LinkPair(context.open(client, back, Greeting.NO_ATTACHMENT).channel(), in);
    }

    @Override
    public void signalOnProgress(Wakeup wakeup) {
        acceptor.signalOnProgress(wakeup);
    }

    @Override
    public boolean hasRefusedAClient() {
        return refusedAClient;
    }

    @Override
    public void changeSecret(String text) {
        secret = new SharedSecret(text);
    }

    @Override
    public void close() {
        closed = true;
        acceptor.close();
        clientAddresses.clear();
    }
}
