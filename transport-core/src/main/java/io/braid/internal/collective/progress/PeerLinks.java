package io.braid.internal.collective.progress;

import io.braid.internal.spi.Channel;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The links that one group's operations use, each opened on first use. They belong to the driving thread, but any may
 * {@link #close} them.
 */
@SuppressWarnings("EnumOrdinal")
public final class PeerLinks {
    private final LinkRouter router;
    private final int epoch;
    private final List<ByteBuffer> headers;
    private final Set<Channel> open = ConcurrentHashMap.newKeySet();
    private final List<PeerLink> operationLinks = new ArrayList<>();

    /** @param epoch tells this group from the others at the router's address */
    public PeerLinks(LinkRouter router, int epoch) {
        this.router = router;
        this.epoch = epoch;
        this.headers = Stream.of(LinkPurpose.values())
                .map(purpose -> router.header(purpose, epoch))
                .toList();
    }

    /** Memory that a link can borrow. */
    public static ByteBuffer nativeBuffer(int sizeBytes) {
        return ByteBuffer.allocateDirect(sizeBytes).order(ByteOrder.nativeOrder());
    }

    /**
     * Opens nothing yet.
     *
     * @param id by which it names itself to the router
     */
    public Peer addPeer(int rank, int id, byte[] address) {
        return new Peer(rank, address, router.inlet(epoch, id));
    }

    public PeerLink to(LinkPurpose purpose, Peer peer) {
        PeerLink link = peer.outgoing[purpose.ordinal()];
        return link != null ? link : keep(peer.outgoing, purpose, PeerLink.outgoing(this, purpose, peer));
    }

    public PeerLink from(LinkPurpose purpose, Peer peer) {
        PeerLink link = peer.incoming[purpose.ordinal()];
        return link != null ? link : keep(peer.incoming, purpose, PeerLink.incoming(this, purpose, peer));
    }

    public void close() {
        router.closeUpTo(epoch);
        open.forEach(this::closeChannel);
    }

    /** Signals {@code wakeup} once, at the next admitted link. Look for one after this call. */
    void signalOnChange(Wakeup wakeup) {
        router.waiters.add(wakeup);
    }

    List<PeerLink> operationLinks() {
        return operationLinks;
    }

    /** A new link, whose first request is the header. */
    Channel connect(LinkPurpose purpose, Peer peer) {
        return own(router.connect(peer.address, headers.get(purpose.ordinal()), this), peer);
    }

    @Nullable
    Channel takeAdmitted(LinkPurpose purpose, Peer peer) {
        int index = purpose.ordinal();
        Channel channel = peer.inlet.admitted.get(index) == null ? null : peer.inlet.admitted.getAndSet(index, null);
        return channel == null ? null : own(channel, peer);
    }

    void closeChannel(Channel channel) {
        channel.close();
        open.remove(channel);
    }

    private Channel own(Channel channel, Peer peer) {
        open.add(channel);
        channel.keepReachable(this);
        channel.labelPeer(peer.toString(), LinkRole.DATA);
        return channel;
    }

    private PeerLink keep(@Nullable PeerLink[] byPurpose, LinkPurpose purpose, PeerLink link) {
        byPurpose[purpose.ordinal()] = link;
        operationLinks.add(link);
        return link;
    }
}
