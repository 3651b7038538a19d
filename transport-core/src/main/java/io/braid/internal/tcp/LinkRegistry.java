package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.Greeting.Hello;
import io.braid.internal.wire.Greeting.Reply;
import io.braid.internal.wire.Secret;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An engine's live links, and the last words of those that ended lately, for a peer that missed them. A link within
 * one engine has the same id at both ends, so the ends are kept apart.
 */
final class LinkRegistry {
    private static final int MAX_EPITAPHS = 1024;

    private record ClosedLink(Secret secret, CloseFrame farewell) {}

    private final Map<Long, SendingLink> sending = new HashMap<>();
    private final Map<Long, ReceivingLink> receiving = new HashMap<>();
    private final Map<Long, ClosedLink> endedSending = new LinkedHashMap<>();
    private final Map<Long, ClosedLink> endedReceiving = new LinkedHashMap<>();
    private final StatsSink.Totals ofEnded = new StatsSink.Totals();
    private final EngineCounters counters;

    /** Replaced on each change, so that it can be walked with no lock and no allocation. */
    private volatile TcpLink<?>[] all = new TcpLink<?>[0];

    private boolean closed;

    LinkRegistry(EngineCounters counters) {
        this.counters = counters;
    }

    TcpLink<?>[] all() {
        return all;
    }

    synchronized void add(TcpLink<?> link) {
        if (closed) {
            throw new BraidException("cannot make a link: the transport was closed");
        }
        if (link instanceof SendingLink sender) {
            sending.put(link.id, sender);
        } else {
            receiving.put(link.id, (ReceivingLink) link);
        }
        TcpLink<?>[] grown = Arrays.copyOf(all, all.length + 1);
        grown[all.length] = link;
        all = grown;
        counters.linksOpened.incrementAndGet();
    }

    /** Takes no more links, and returns those that it has. */
    synchronized TcpLink<?>[] close() {
        closed = true;
        return all;
    }

    synchronized void remove(TcpLink<?> link, CloseFrame farewell) {
        boolean sends = link instanceof SendingLink;
        if (!(sends ? sending : receiving).remove(link.id, link)) {
            return;
        }
        int index = Arrays.asList(all).indexOf(link);
        TcpLink<?>[] shrunk = Arrays.copyOf(all, all.length - 1);
        System.arraycopy(all, index + 1, shrunk, index, shrunk.length - index);
        all = shrunk;
        link.addTo(ofEnded);
        Map<Long, ClosedLink> ended = sends ? endedSending : endedReceiving;
        if (ended.size() == MAX_EPITAPHS) {
            ended.remove(ended.keySet().iterator().next());
        }
        ended.put(link.id, new ClosedLink(link.secret, farewell));
    }

    synchronized @Nullable SendingLink sending(Hello hello) {
        SendingLink link = sending.get(hello.linkId());
        return link != null && link.secret.equals(hello.secret()) ? link : null;
    }

    synchronized @Nullable ReceivingLink receiving(Hello hello) {
        ReceivingLink link = receiving.get(hello.linkId());
        return link != null && link.secret.equals(hello.secret()) ? link : null;
    }

    /** Whether a receiving end has, or lately had, this id. */
    synchronized boolean knows(long linkId) {
        return receiving.containsKey(linkId) || endedReceiving.containsKey(linkId);
    }

    /** The answer to a greeting for a link that is not live. */
    synchronized Reply epitaph(Hello hello, boolean ofSender) {
        ClosedLink epitaph = (ofSender ? endedSending : endedReceiving).get(hello.linkId());
        return epitaph != null && epitaph.secret.equals(hello.secret())
                ? Reply.ended(epitaph.farewell)
                : Reply.refused("it has closed this link. Look at the peer's log");
    }

    /** Sets the counts that links keep, and clears the others. */
    synchronized void total(StatsSink.Totals totals) {
        totals.copyFrom(ofEnded);
        for (TcpLink<?> link : all) {
            link.addTo(totals);
        }
    }
}
