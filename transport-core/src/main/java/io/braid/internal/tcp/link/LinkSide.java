package io.braid.internal.tcp.link;

import io.braid.internal.protocol.LinkIo.Dial;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.wire.Greeting;

/** What differs between the sending and the receiving side of a link: how each gets its connections. */
public interface LinkSide {
    LinkKey key();

    TcpLink<?> link();

    Route route(int path);

    Greeting.Hello hello(Dial dial, Route route);

    /** Returns whether the connection became a stream. */
    boolean onWelcome(Dial dial, Greeting.Reply reply, Connection connection, long roundTripNs);
}
