package io.braid.internal.tcp.link;

import io.braid.internal.os.SystemRandom;
import io.braid.internal.protocol.LinkIo.Dial;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.protocol.Sender;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.io.StreamIo;
import io.braid.internal.tcp.io.TlsIo;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.Secret;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The connecting side of a link: it dials every stream. */
public final class SendingLink implements LinkSide {
    private final LinkKey key = new LinkKey(SystemRandom.nextLong(), Secret.of(SystemRandom.nextBytes(Secret.BYTES)));
    private final TcpChannel channel;
    private final LinkContext context;
    private final TcpLink<OutStream> link;
    private final Sender sender;
    private final ListenerAddress address;
    private final List<Route> routes;
    private final byte[] offer;

    public SendingLink(
            LinkContext context, ListenerAddress address, List<Route> routes, byte[] offer, List<StreamCount> counts) {
        this.context = context;
        this.address = address;
        this.routes = routes;
        this.offer = offer;
        link = new TcpLink<>(
                (io, options) -> new Sender(key.id(), io, options, counts, context.wireRate(), System.nanoTime()),
                routes.get(0),
                this,
                context);
        sender = (Sender) link.end;
        channel = new TcpChannel(link, context.callerTransfers());
        link.label.setPlace("", routes.get(0));
    }

    public NegotiatingEngine.Offered channel() {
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
        boolean opening = !sender.isAdmitted();
        Greeting.Kind kind = opening ? Greeting.Kind.OPEN : Greeting.Kind.JOIN;
        byte[] attachment = opening ? offer : Greeting.NO_ATTACHMENT;
        return context.identity().hello(kind, key, dial, route, address.processId(), address.token(), attachment);
    }

    @Override
    public boolean onWelcome(Dial dial, Greeting.Reply reply, Connection connection, long roundTripNs) {
        if (!sender.isAdmitted()) {
            channel.setAnswer(reply.attachment());
            link.label.setPlace(reply.host(), connection.route());
        }
        return context.streams().start(link, connection, dial.primary(), new StreamStarter.Steps<>() {
            @Override
            public @Nullable OutStream admit(long nowNs) {
                return sender.onWelcomed(dial, roundTripNs, reply.heartbeatNs(), nowNs);
            }

            @Override
            public StreamIo newIo(OutStream stream) {
                TlsIo tls = connection.tls();
                if (tls != null) {
                    return context.io()
                            .forSending(tls, () -> link.locked(end -> sender.expire(stream, System.nanoTime())));
                }
                Route route = connection.route();
                return context.io()
                        .forSending(
                                connection.socket(),
                                stream,
                                route.device().address(),
                                route.remote().getAddress(),
                                route.isSameHost());
            }
        });
    }

    /** The receiver has lost all its streams, and asks whether this side lives. */
    public void onLivenessCheck() {
        link.update(end -> sender.onChecked(System.nanoTime()));
    }
}
