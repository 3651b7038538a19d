package io.braid.internal.collective.progress;

import io.braid.BraidException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Memory;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * All links between this member of a group and its peers, each opened on first use. Each group has an address of its
 * own, so a link's first message, its header, needs only two ints, in the machine's byte order:
 *
 * <pre>
 *  0         4                8
 *  | purpose | id of the sender |
 * </pre>
 *
 * <p>The links of one purpose belong to one thread at a time, as does {@link #admit}. The rest is thread-safe.
 */
@SuppressWarnings("EnumOrdinal") // Ranks check at formation that they run the same release.
public final class PeerLinks {
    private static final int HEADER_BYTES = 8;
    private static final LinkPurpose[] PURPOSES = LinkPurpose.values();

    /** An accepted link whose header has not come yet. */
    private record Unidentified(Channel channel, ByteBuffer header) {}

    private final Engine engine;
    private final Acceptor acceptor;
    private final ByteBuffer ownHeaders = nativeBuffer(HEADER_BYTES * PURPOSES.length);
    private final Map<Integer, Peer> peers = new ConcurrentHashMap<>();
    private final Set<Channel> open = ConcurrentHashMap.newKeySet();
    private final List<Unidentified> unidentified = new ArrayList<>();
    private final List<PeerLink> operationLinks = new ArrayList<>();
    private final WaitList waiters = new WaitList();
    private volatile boolean closed;

    /** @param ownId the {@link Peer#id} by which the peers know this member */
    public PeerLinks(Engine engine, Acceptor acceptor, int ownId) {
        this.engine = engine;
        this.acceptor = acceptor;
        for (LinkPurpose purpose : PURPOSES) {
            ownHeaders.putInt(purpose.ordinal()).putInt(ownId);
        }
    }

    /** Memory that a link can borrow. */
    public static ByteBuffer nativeBuffer(int sizeBytes) {
        return ByteBuffer.allocateDirect(sizeBytes).order(ByteOrder.nativeOrder());
    }

    /** Opens nothing yet. Links from an id that has not been added are refused. */
    public Peer addPeer(int id, String label, byte[] address) {
        Peer peer = new Peer(id, label, address);
        peers.put(id, peer);
        return peer;
    }

    public PeerLink to(LinkPurpose purpose, Peer peer) {
        PeerLink link = peer.outgoing[purpose.ordinal()];
        return link != null ? link : keep(peer.outgoing, purpose, PeerLink.outgoing(this, purpose, peer));
    }

    public PeerLink from(LinkPurpose purpose, Peer peer) {
        PeerLink link = peer.incoming[purpose.ordinal()];
        return link != null ? link : keep(peer.incoming, purpose, PeerLink.incoming(this, purpose, peer));
    }

    /** Accepts incoming links, and hands each to its peer once its header has come. */
    public void admit() {
        for (Channel channel = acceptor.accept(); channel != null; channel = acceptor.accept()) {
            Unidentified link = new Unidentified(channel, nativeBuffer(HEADER_BYTES));
            open.add(channel);
            channel.keepReachable(this);
            try {
                channel.post(Memory.addressOf(link.header), HEADER_BYTES);
                unidentified.add(link);
            } catch (BraidException e) {
                closeChannel(channel);
            }
        }
        unidentified.removeIf(this::identify);
        // Each peer opens one link for each purpose at a time, so with more than that the oldest is no peer's.
        while (unidentified.size() > PURPOSES.length * peers.size()) {
            closeChannel(unidentified.remove(0).channel);
        }
    }

    /** Signals {@code wakeup} once, as soon as {@link #admit} has work. For the thread that calls that. */
    public void signalOnIncoming(Wakeup wakeup) {
        acceptor.signalOnProgress(wakeup);
        for (Unidentified link : unidentified) {
            link.channel.signalOnProgress(wakeup);
        }
    }

    /** Signals {@code wakeup} once, at the next admitted link or at {@link #close}. Look for either after this call. */
    public void signalOnChange(Wakeup wakeup) {
        waiters.add(wakeup);
    }

    public boolean isClosed() {
        return closed;
    }

    public void close() {
        closed = true;
        waiters.signalAll();
        acceptor.close();
        open.forEach(this::closeChannel);
    }

    /** The links that operations have used, which belong to the driving thread. */
    List<PeerLink> operationLinks() {
        return operationLinks;
    }

    /** A new link, whose first request is the header. */
    Channel connect(LinkPurpose purpose, Peer peer) {
        Channel channel = engine.connect(0, peer.address);
        open.add(channel);
        channel.keepReachable(this);
        label(channel, purpose, peer);
        channel.post(Memory.addressOf(ownHeaders) + (long) HEADER_BYTES * purpose.ordinal(), HEADER_BYTES);
        return channel;
    }

    @Nullable
    Channel takeAdmitted(LinkPurpose purpose, Peer peer) {
        int index = purpose.ordinal();
        return peer.admitted.get(index) == null ? null : peer.admitted.getAndSet(index, null);
    }

    void closeChannel(Channel channel) {
        channel.close();
        open.remove(channel);
    }

    private PeerLink keep(@Nullable PeerLink[] byPurpose, LinkPurpose purpose, PeerLink link) {
        byPurpose[purpose.ordinal()] = link;
        if (purpose == LinkPurpose.COLLECTIVE || purpose == LinkPurpose.POINT_TO_POINT) {
            operationLinks.add(link);
        }
        return link;
    }

    /** False while the header is on its way. A link that breaks before is dropped: whoever misses it sends a probe. */
    private boolean identify(Unidentified link) {
        long headerBytes;
        try {
            headerBytes = link.channel.poll();
        } catch (BraidException e) {
            headerBytes = 0;
        }
        if (headerBytes == Channel.PENDING) {
            return false;
        }
        int purpose = link.header.getInt(0);
        Peer peer = peers.get(link.header.getInt(4));
        boolean valid = headerBytes == HEADER_BYTES && purpose >= 0 && purpose < PURPOSES.length;
        if (valid && peer != null && PURPOSES[purpose] != LinkPurpose.PROBE && !peer.identified[purpose]) {
            peer.identified[purpose] = true;
            label(link.channel, PURPOSES[purpose], peer);
            peer.admitted.set(purpose, link.channel);
            waiters.signalAll();
        } else {
            closeChannel(link.channel);
        }
        return true;
    }

    private static void label(Channel channel, LinkPurpose purpose, Peer peer) {
        channel.labelPeer(
                peer.toString(), purpose == LinkPurpose.MEMBERSHIP ? LinkRole.FAILURE_DETECTION : LinkRole.DATA);
    }
}
