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
        StreamCounts counts) {

    /** Starts a link on this route, whatever endpoints the address lists. */
    SendingLink open(ListenerAddress address, Route route, byte[] offer) {
        List<Route> routes = List.of(route);
        SendingLink link =
                new SendingLink(links, address, routes, offer, counts.forFixedAddress(routes, address.processId()));
        registry.sending.add(link);
        return link;
    }
}
