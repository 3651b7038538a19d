package io.braid.internal.collective.progress;

import io.braid.internal.spi.Channel;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** The other end of links, which need not be a rank. It holds its own links, so that finding one needs no look-up. */
public final class Peer {
    private static final int PURPOSES = LinkPurpose.values().length;

    // By purpose, and only for PeerLinks.
    final @Nullable PeerLink[] outgoing = new PeerLink[PURPOSES];
    final @Nullable PeerLink[] incoming = new PeerLink[PURPOSES];
    final AtomicReferenceArray<@Nullable Channel> admitted = new AtomicReferenceArray<>(PURPOSES);
    final boolean[] identified = new boolean[PURPOSES];
    final byte[] address;

    // Only for OperationQueue.
    final OperationList sends = new OperationList();
    final OperationList receives = new OperationList();

    private final int id;
    private final String label;

    Peer(int id, String label, byte[] address) {
        this.id = id;
        this.label = label;
        this.address = address;
    }

    /** The number by which it names itself on its links. A member of the group uses its rank. */
    public int id() {
        return id;
    }

    /** Such as {@code rank 3}. */
    @Override
    public String toString() {
        return label;
    }
}
