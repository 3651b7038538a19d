package io.braid.internal.collective.progress;

import org.jspecify.annotations.Nullable;

/** The other end of links. It holds its own links, so that finding one needs no look-up. */
public final class Peer {
    private static final int PURPOSES = LinkPurpose.values().length;

    // By purpose, and only for PeerLinks.
    final @Nullable PeerLink[] outgoing = new PeerLink[PURPOSES];
    final @Nullable PeerLink[] incoming = new PeerLink[PURPOSES];
    final LinkRouter.Inlet inlet;
    final byte[] address;

    // Only for OperationQueue.
    final OperationList sends = new OperationList();
    final OperationList receives = new OperationList();

    private final int rank;

    Peer(int rank, byte[] address, LinkRouter.Inlet inlet) {
        this.inlet = inlet;
        this.rank = rank;
        this.address = address;
    }

    public int rank() {
        return rank;
    }

    @Override
    public String toString() {
        return "rank " + rank;
    }
}
