package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.protocol.InStream;
import io.braid.internal.protocol.Receiver;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import java.util.ArrayList;
import java.util.List;

/** The accepting end of a link. */
final class ReceivingLink extends LinkChannel<InStream> {
    private final Receiver receiver;
    private final long senderProcessId;

    /** The ways back to the sender that its streams have shown. For the home loop's thread only. */
    private final List<Route> routes = new ArrayList<>(1);

    private byte[] answer = NOTHING;

    ReceivingLink(TcpEngine engine, Greeting.Hello hello, Route route) {
        super(
                engine,
                hello.linkId(),
                (host, id) -> new Receiver(id, host, engine.options, System.nanoTime()),
                hello.secret());
        receiver = (Receiver) end;
        senderProcessId = hello.ownProcessId();
        placePeer(hello.host(), route);
    }

    void setAnswer(byte[] bytes) {
        if (bytes.length > NegotiatingEngine.MAX_ATTACHMENT_BYTES) {
            throw new BraidException("its backend's answer has " + bytes.length + " bytes, and at most "
                    + NegotiatingEngine.MAX_ATTACHMENT_BYTES + " fit a greeting");
        }
        answer = bytes;
    }

    Greeting.Reply welcome(Greeting.Hello hello) {
        byte[] attachment = hello.kind() == Greeting.Kind.OPEN ? answer : NOTHING;
        return new Greeting.Reply(Greeting.Status.WELCOME, engine.options.heartbeatNs(), engine.hostName, attachment);
    }

    void join(Greeting.Hello hello, Connection connection) {
        boolean known = false;
        for (Route route : routes) {
            known |= route.remote().equals(connection.route().remote());
        }
        if (!known && routes.size() < ListenerAddress.MAX_ENDPOINTS) {
            routes.add(connection.route());
        }
        boolean express = hello.primary();
        if (!attach(connection, express, nowNs -> receiver.onJoined(hello.streamId(), express, routes.size(), nowNs))) {
            connection.close(true);
        }
    }

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    Route route(int path) {
        return routes.get(path);
    }

    @Override
    Greeting.Hello hello(Dial dial, Route route) {
        return engine.hello(Greeting.Kind.CHECK, this, dial, route, senderProcessId, secret, NOTHING);
    }

    @Override
    boolean onWelcome(Dial dial, Greeting.Reply reply, Connection connection, long greetingNs) {
        locked(end -> receiver.onSenderAlive(dial, System.nanoTime()));
        return false;
    }
}
