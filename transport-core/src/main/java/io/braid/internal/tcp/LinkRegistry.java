package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.link.LinkKey;
import io.braid.internal.tcp.link.LinkSide;
import io.braid.internal.tcp.link.ReceivingLink;
import io.braid.internal.tcp.link.SendingLink;
import io.braid.internal.tcp.link.TcpLink;
import io.braid.internal.util.BoundedMap;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.Greeting;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An engine's live links, and the CLOSE frames of those that ended lately, for a peer that missed them. Thread-safe. */
final class LinkRegistry {
    private static final int MAX_CLOSED_LINKS = 1024;

    private record ClosedLink(LinkKey key, CloseFrame closeFrame) {}

    /** A link within one engine has the same id at both ends, so each side has a table. */
    final class Table<L extends LinkSide> {
        private final Map<Long, L> live = new HashMap<>();
        private final Map<Long, ClosedLink> closedLinks = new BoundedMap<>(MAX_CLOSED_LINKS);

        /** @throws BraidException if the engine was closed */
        void add(L side) {
            synchronized (LinkRegistry.this) {
                if (closed) {
                    throw new BraidException("cannot make a link: the transport was closed");
                }
                live.put(side.key().id(), side);
                TcpLink<?>[] grown = Arrays.copyOf(all, all.length + 1);
                grown[all.length] = side.link();
                all = grown;
                ofEnded.linksOpened++;
            }
            side.link().startTimer();
        }

        @Nullable
        L find(LinkKey key) {
            synchronized (LinkRegistry.this) {
                L side = live.get(key.id());
                return side != null && side.key().equals(key) ? side : null;
            }
        }

        /** Whether a link has, or lately had, this id. */
        boolean knows(long linkId) {
            synchronized (LinkRegistry.this) {
                return live.containsKey(linkId) || closedLinks.containsKey(linkId);
            }
        }

        /** The reply to a hello for a link that is not live. */
        Greeting.Reply replyForClosed(LinkKey key) {
            synchronized (LinkRegistry.this) {
                ClosedLink link = closedLinks.get(key.id());
                return link != null && link.key.equals(key)
                        ? Greeting.Reply.ended(link.closeFrame)
                        : Greeting.Reply.refused("it has closed this link. Look at the peer's log");
            }
        }

        private boolean remove(LinkSide side) {
            if (!live.remove(side.key().id(), side)) {
                return false;
            }
            closedLinks.put(
                    side.key().id(), new ClosedLink(side.key(), side.link().closeFrame()));
            return true;
        }
    }

    final Table<SendingLink> sending = new Table<>();
    final Table<ReceivingLink> receiving = new Table<>();
    private final StatsSink.Totals ofEnded = new StatsSink.Totals();

    /** Replaced on each change, so that it can be walked with no lock and no allocation. */
    private volatile TcpLink<?>[] all = new TcpLink<?>[0];

    private boolean closed;

    TcpLink<?>[] all() {
        return all;
    }

    /** Takes no more links, and returns those that it has. */
    synchronized TcpLink<?>[] close() {
        closed = true;
        return all;
    }

    synchronized void remove(LinkSide released) {
        if (sending.remove(released) || receiving.remove(released)) {
            List<TcpLink<?>> rest = new ArrayList<>(Arrays.asList(all));
            rest.remove(released.link());
            all = rest.toArray(new TcpLink<?>[0]);
            released.link().addTo(ofEnded);
        }
    }

    /** Sets the counts that links keep, and clears the others. */
    synchronized void total(StatsSink.Totals totals) {
        totals.copyFrom(ofEnded);
        for (TcpLink<?> link : all) {
            link.addTo(totals);
        }
    }
}
