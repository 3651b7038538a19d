package io.braid.internal.collective.progress;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/**
 * A link to or from one rank, which need not exist yet. It never throws: a broken link stays pending and shows its
 * {@link #fault}, because the rank at its other end is often not the one to blame. One thread at a time.
 */
public final class PeerLink {
    /** How often a rank is checked on while its link is awaited. */
    private static final long PROBE_INTERVAL_NS = 1_000_000_000;

    final LinkPurpose purpose;
    public final int peer;
    private final PeerLinks switchboard;
    private @Nullable Channel channel;
    private @Nullable BraidException fault;
    private boolean greeting;
    private int openRequests;
    private boolean awaited;
    private long probeAtNs;
    private @Nullable PeerLink probe;

    private PeerLink(PeerLinks switchboard, LinkPurpose purpose, int peer) {
        this.switchboard = switchboard;
        this.purpose = purpose;
        this.peer = peer;
    }

    public static PeerLink to(PeerLinks switchboard, LinkPurpose purpose, int peer) {
        PeerLink link = new PeerLink(switchboard, purpose, peer);
        try {
            link.channel = switchboard.dial(purpose, peer);
            link.greeting = true;
        } catch (BraidException e) {
            link.fault = e;
        }
        return link;
    }

    public static PeerLink from(PeerLinks switchboard, LinkPurpose purpose, int peer) {
        return new PeerLink(switchboard, purpose, peer);
    }

    /** Whether requests can be posted, which an incoming link allows once its link has come. */
    public boolean isReady() {
        if (channel != null) {
            return true;
        }
        channel = switchboard.take(purpose, peer);
        if (channel == null) {
            checkOnPeer();
            return false;
        }
        // A probe may have been refused by a rank that sent all it had and left.
        fault = null;
        endProbe();
        return true;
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
            if (greeting && (!channel.isConnected() || channel.poll() == Channel.PENDING)) {
                return Channel.PENDING;
            }
            greeting = false;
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

    /** Whether both ends know of the link, as of the last {@link #poll} or {@link #isReady}. */
    public boolean isLinked() {
        return channel != null && !greeting;
    }

    /** Whether a request is open, or the link is wanted and has not come. */
    public boolean isBusy() {
        return openRequests > 0 || (awaited && channel == null);
    }

    @Nullable
    public BraidException fault() {
        return fault;
    }

    public void signalOnProgress(Wakeup waiter) {
        if (channel != null && fault == null) {
            channel.signalOnProgress(waiter);
        }
    }

    /** Hands back the memory of open requests. */
    public void close() {
        endProbe();
        if (channel != null) {
            switchboard.hangUp(channel);
        }
    }

    /** A rank that has gone would never dial, and with no link to it nothing else would tell. */
    private void checkOnPeer() {
        long nowNs = System.nanoTime();
        if (!awaited) {
            awaited = true;
            probeAtNs = nowNs + PROBE_INTERVAL_NS;
        }
        if (probe != null) {
            probe.poll();
            if (probe.isLinked() || probe.fault != null) {
                fault = probe.isAdmitted() ? null : probe.fault;
                probeAtNs = nowNs + PROBE_INTERVAL_NS;
                endProbe();
            }
        } else if (fault == null && nowNs - probeAtNs >= 0) {
            probe = to(switchboard, LinkPurpose.PROBE, peer);
        }
    }

    private boolean isAdmitted() {
        try {
            return isLinked() || (channel != null && channel.isConnected());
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
