package io.braid.internal.tcp;

import io.braid.internal.tcp.connect.InboundHandshakes;
import io.braid.internal.tcp.connect.OutboundHandshakes;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.link.LinkContext;
import io.braid.internal.tcp.link.SendingLink;
import io.braid.internal.wire.ListenerAddress;
import java.util.List;

/** What the engine hands to both ends of a fixed address. */
record FixedAddressContext(
        LinkContext links,
        LinkRegistry registry,
        LinkAdmission admission,
        InboundHandshakes inbound,
        OutboundHandshakes outbound,
        LinkOpener opener) {

    /** Starts a link on the given routes, whatever endpoints the address lists. */
    interface LinkOpener {
        SendingLink open(ListenerAddress address, List<Route> routes, byte[] offer);
    }
}
