package io.braid.internal.collective.progress;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/**
 * One of the {@link PeerLinks}, which need not be connected yet. It never throws: a broken link stays pending and shows
 * its {@link #fault}, because the peer at its other end is often not the one to blame. One thread at a time.
 */
public final class PeerLink {
    /** How often a peer is probed while its link is awaited. */
    private static final long PROBE_INTERVAL_NS = 1_000_000_000;

    private enum State {
        /** Incoming, and nobody has needed it yet. */
        UNUSED,
        /** Incoming and needed, but the peer has not connected. */
        AWAITED,
        /** Outgoing, and the peer has not admitted it. */
        CONNECTING,
        /** Outgoing and admitted, with the header still an open request. */
        SENDING_HEADER,
        ESTABLISHED,
        CLOSED
    }

    private final PeerLinks links;
    private final LinkPurpose purpose;
    private final Peer peer;
    private State state;
    private @Nullable Channel channel;
    private @Nullable BraidException fault;
    private int openRequests;
    private long probeAtNs;
    private @Nullable PeerLink probe;

    private PeerLink(PeerLinks links, LinkPurpose purpose, Peer peer, State state) {
        this.links = links;
        this.purpose = purpose;
        this.peer = peer;
        this.state = state;
    }

    static PeerLink outgoing(PeerLinks links, LinkPurpose purpose, Peer peer) {
        PeerLink link = new PeerLink(links, purpose, peer, State.CONNECTING);
        try {
            link.channel = links.connect(purpose, peer);
        } catch (BraidException e) {
            link.fault = e;
        }
        return link;
    }

    static PeerLink incoming(PeerLinks links, LinkPurpose purpose, Peer peer) {
        return new PeerLink(links, purpose, peer, State.UNUSED);
    }

    public Peer peer() {
        return peer;
    }

    /** Whether requests can be posted: always on an outgoing link, and on an incoming one once the peer connects. */
    public boolean isReady() {
        return (state != State.UNUSED && state != State.AWAITED) || takeAdmitted();
    }

    public void post(long address, long sizeBytes) {
        openRequests++;
        if (channel != null && fault == null) {
            try {
                channel.post(address, sizeBytes);
            } catch (BraidException e) {
                fault = e;
            }
        }
    }

    /** As {@link Channel#poll}. No send is reported before the peer has admitted the link. */
    public long poll() {
        if (channel == null || fault != null) {
            return Channel.PENDING;
        }
        try {
            if (state != State.ESTABLISHED && !establish(channel)) {
                return Channel.PENDING;
            }
            long sizeBytes = channel.poll();
            if (sizeBytes != Channel.PENDING) {
                openRequests--;
            }
            return sizeBytes;
        } catch (BraidException e) {
            fault = e;
            return Channel.PENDING;
        }
    }

    public @Nullable BraidException fault() {
        return fault;
    }

    /**
     * Has {@code wakeup} signalled when {@link #isReady}, {@link #poll} or {@link #fault} has news.
     *
     * @return how long the caller may sleep before a probe is due, 0 if there is news now, or {@link Wakeup#NO_TIMER_NS}
     */
    public long signalOnProgress(Wakeup wakeup) {
        if (state == State.AWAITED) {
            return signalOnAdmitted(wakeup);
        }
        if (channel == null || fault != null || state == State.CLOSED) {
            return Wakeup.NO_TIMER_NS;
        }
        channel.signalOnProgress(wakeup);
        // An admission that came before that call is not signalled.
        return state == State.CONNECTING && wasAdmitted() ? 0 : Wakeup.NO_TIMER_NS;
    }

    /** Hands back the memory of open requests. */
    public void close() {
        endProbe();
        if (channel != null) {
            links.closeChannel(channel);
        }
        // Last, so that a close which ran out of memory is tried again.
        state = State.CLOSED;
    }

    /** Whether a request is open, or the link is needed and has not come. */
    boolean isBusy() {
        return state == State.AWAITED || (openRequests > 0 && state != State.CLOSED);
    }

    private boolean establish(Channel outgoing) {
        if (state == State.CONNECTING && outgoing.isConnected()) {
            state = State.SENDING_HEADER;
        }
        if (state == State.SENDING_HEADER && outgoing.poll() != Channel.PENDING) {
            state = State.ESTABLISHED;
        }
        return state == State.ESTABLISHED;
    }

    private boolean takeAdmitted() {
        channel = links.takeAdmitted(purpose, peer);
        if (channel == null) {
            advanceProbe();
            return false;
        }
        state = State.ESTABLISHED;
        // A probe may have been refused by a peer that sent all it had and left.
        fault = null;
        endProbe();
        return true;
    }

    private long signalOnAdmitted(Wakeup wakeup) {
        links.signalOnChange(wakeup);
        boolean sound = fault == null;
        if (takeAdmitted() || (sound && fault != null)) {
            return 0;
        }
        if (probe != null) {
            return probe.signalOnProgress(wakeup);
        }
        return sound ? Math.max(0, probeAtNs - System.nanoTime()) : Wakeup.NO_TIMER_NS;
    }

    /** A peer that has gone would never connect, and with no link to it nothing else would tell. */
    private void advanceProbe() {
        long nowNs = System.nanoTime();
        if (state == State.UNUSED) {
            state = State.AWAITED;
            probeAtNs = nowNs + PROBE_INTERVAL_NS;
        }
        if (probe == null && fault == null && nowNs - probeAtNs >= 0) {
            probe = outgoing(links, LinkPurpose.PROBE, peer);
        }
        if (probe != null) {
            probe.poll();
            if (probe.state == State.ESTABLISHED || probe.fault != null) {
                fault = probe.wasAdmitted() ? null : probe.fault;
                probeAtNs = nowNs + PROBE_INTERVAL_NS;
                endProbe();
            }
        }
    }

    /** A failure is left for {@link #poll} to find. */
    private boolean wasAdmitted() {
        try {
            return state != State.CONNECTING || (channel != null && channel.isConnected());
        } catch (BraidException e) {
            return false;
        }
    }

    private void endProbe() {
        if (probe != null) {
            probe.close();
            probe = null;
        }
    }
}
