package io.braid.internal.tcp.link;

import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.util.Log;

/** How a link's peer is named in errors and statistics: the caller's word for it, and where it is. Thread-safe. */
final class PeerLabel {
    private final LinkEnd<?> end;
    private volatile LinkRole role = LinkRole.DATA;
    private String name = "";
    private String place = "";

    PeerLabel(LinkEnd<?> end) {
        this.end = end;
    }

    LinkRole role() {
        return role;
    }

    synchronized void setName(String text, LinkRole linkRole) {
        role = linkRole;
        name = Log.printable(linkRole.annotate(text));
        publish();
    }

    /** @param host as the peer gave it, or empty */
    synchronized void setPlace(String host, Route route) {
        place = host.isEmpty() ? route.toString() : Log.printable(host) + " (" + route + ")";
        publish();
    }

    private void publish() {
        end.describePeer(name.isEmpty() ? place : name + " at " + place);
    }
}
