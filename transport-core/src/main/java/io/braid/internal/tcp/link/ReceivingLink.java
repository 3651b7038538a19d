package io.braid.internal.tcp.link;

import io.braid.BraidException;
import io.braid.internal.protocol.InStream;
import io.braid.internal.protocol.LinkIo.Dial;
import io.braid.internal.protocol.Receiver;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.io.StreamIo;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The accepting side of a link: it takes in streams, and dials only to ask whether the sender lives. */
public final class ReceivingLink implements LinkSide {
    private final LinkKey key;
    private final TcpChannel channel;
    private final LinkContext context;
    private final TcpLink<InStream> link;
    private final Receiver receiver;
    private final long senderProcessId;

    /** The ways back to the sender that its streams have shown. For the main loop's thread only. */
    private final List<Route> routes = new ArrayList<>(1);

    public ReceivingLink(LinkContext context, Greeting.Hello hello, Route route) {
        this.context = context;
        key = LinkKey.of(hello);
        senderProcessId = hello.ownProcessId();
        link = new TcpLink<>(
                (io, options) -> new Receiver(key.id(), io, options, context.receivedBytes(), System.nanoTime()),
                route,
                this,
                context);
        receiver = (Receiver) link.end;
        channel = new TcpChannel(link, context.callerTransfers());
        link.label.setPlace(hello.host(), route);
    }

    /** Keeps the backend's answer for the welcome, or throws if it does not fit one. */
    public void setAnswer(byte[] bytes) {
        if (bytes.length > NegotiatingEngine.MAX_ATTACHMENT_BYTES) {
            throw new BraidException("its backend's answer has " + bytes.length + " bytes, and at most "
                    + NegotiatingEngine.MAX_ATTACHMENT_BYTES + " fit a greeting");
        }
        channel.setAnswer(bytes);
    }

    /** A link is welcomed only after the sender's port was asked, so that its death shows however soon it comes. */
    public void join(Greeting.Hello hello, Connection connection) {
        Route route = connection.route();
        if (hello.kind() == Greeting.Kind.OPEN) {
            Greeting.Hello check = hello(new Dial(0, 0, false, false, 0), route);
            context.dialer().checkOnce(check, route, answered -> start(hello, connection, answered));
        } else {
            start(hello, connection, false);
        }
    }

    /** The stream is known before it is welcomed, as the sender may ask to retire it as soon as it has the welcome. */
    private void start(Greeting.Hello hello, Connection connection, boolean answered) {
        int path = remember(connection.route());
        if (answered && path >= 0) {
            link.update(end -> receiver.onPortAnswered(path));
        }
        boolean started = context.streams().start(link, connection, hello.primary(), new StreamStarter.Steps<>() {
            @Override
            public @Nullable InStream admit(long nowNs) {
                return receiver.onJoined(hello.streamId(), hello.primary(), routes.size(), nowNs);
            }

            @Override
            public StreamIo newIo(InStream stream) {
                return context.io().forReceiving(connection.socket(), connection.tls());
            }

            @Override
            public void beforeFirstFrame() {
                boolean opening = hello.kind() == Greeting.Kind.OPEN;
                connection.sendWelcome(context.identity().welcome(opening ? channel.answer() : Greeting.NO_ATTACHMENT));
            }
        });
        if (!started) {
            connection.close(true);
        }
    }

    /** Returns its path, or -1 if there are too many. */
    private int remember(Route shown) {
        for (int path = 0; path < routes.size(); path++) {
            if (routes.get(path).remote().equals(shown.remote())) {
                return path;
            }
        }
        if (routes.size() == ListenerAddress.MAX_ENDPOINTS) {
            return -1;
        }
        routes.add(shown);
        return routes.size() - 1;
    }

    public Channel channel() {
        return channel;
    }

    @Override
    public LinkKey key() {
        return key;
    }

    @Override
    public TcpLink<?> link() {
        return link;
    }

    @Override
    public Route route(int path) {
        return routes.get(path);
    }

    @Override
    public Greeting.Hello hello(Dial dial, Route route) {
        return context.identity()
                .hello(Greeting.Kind.CHECK, key, dial, route, senderProcessId, key.secret(), Greeting.NO_ATTACHMENT);
    }

    @Override
    public boolean onWelcome(Dial dial, Greeting.Reply reply, Connection connection, long roundTripNs) {
        onSenderAlive(dial);
        return false;
    }

    void onSenderAlive(Dial dial) {
        link.update(end -> receiver.onSenderAlive(dial, System.nanoTime()));
    }
}
