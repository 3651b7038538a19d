package io.braid.internal.collective.progress;

import io.braid.BraidException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Memory;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One address for a group and all its successors, and the sorting of the links that arrive there. A link's first
 * message says whose it is, in the machine's byte order:
 *
 * <pre>
 *  0         4                  8                   12
 *  | purpose | id of the sender | epoch of the group |
 * </pre>
 *
 * <p>{@link #admit} belongs to one thread. The rest is thread-safe.
 */
@SuppressWarnings("EnumOrdinal") // Ranks check at formation that they run the same release.
public final class LinkRouter {
    private static final int HEADER_BYTES = 12;
    private static final LinkPurpose[] PURPOSES = LinkPurpose.values();

    /** An accepted link whose header has not come yet. */
    private record Unidentified(Channel channel, ByteBuffer header) {}

    private record Origin(int epoch, int id) {}

    /** Where the links from one peer wait for their group, which may not exist yet on this rank. */
    static final class Inlet {
        final AtomicReferenceArray<@Nullable Channel> admitted = new AtomicReferenceArray<>(PURPOSES.length);
        private final boolean[] identified = new boolean[PURPOSES.length];
    }

    final WaitList waiters = new WaitList();

    private final Engine engine;
    private final Acceptor acceptor;
    private final int ownId;
    private final List<Unidentified> unidentified = new ArrayList<>();
    private final Map<Origin, Inlet> inlets = new HashMap<>();
    private int closedEpoch = -1;
    private volatile int idLimit;

    public LinkRouter(Engine engine, Acceptor acceptor, int ownId) {
        this.engine = engine;
        this.acceptor = acceptor;
        this.ownId = ownId;
    }

    /** Links from higher ids than any given here are refused. */
    public synchronized void expect(int id) {
        idLimit = Math.max(idLimit, id + 1);
    }

    /** One more than the highest id so far. */
    public int idLimit() {
        return idLimit;
    }

    /** What {@link #connect} needs. */
    public ByteBuffer header(LinkPurpose purpose, int epoch) {
        return PeerLinks.nativeBuffer(HEADER_BYTES)
                .putInt(purpose.ordinal())
                .putInt(ownId)
                .putInt(epoch);
    }

    /** A new link, whose first request is the header. It keeps {@code owner}, which holds that, from the collector. */
    public Channel connect(byte[] address, ByteBuffer header, Object owner) {
        Channel channel = engine.connect(0, address);
        channel.keepReachable(owner);
        channel.post(Memory.addressOf(header), HEADER_BYTES);
        return channel;
    }

    /**
     * Accepts incoming links, and passes each on once its header has come.
     *
     * @param membership takes over the links of that purpose, with their sender's id
     */
    public void admit(ObjIntConsumer<Channel> membership) {
        for (Channel channel = acceptor.accept(); channel != null; channel = acceptor.accept()) {
            Unidentified link = new Unidentified(channel, PeerLinks.nativeBuffer(HEADER_BYTES));
            channel.keepReachable(this);
            try {
                channel.post(Memory.addressOf(link.header), HEADER_BYTES);
                unidentified.add(link);
            } catch (BraidException e) {
                channel.close();
            }
        }
        unidentified.removeIf(link -> identify(link, membership));
        // Each peer opens one link for each purpose at a time, so with more than that the oldest is no peer's.
        while (unidentified.size() > PURPOSES.length * idLimit) {
            unidentified.remove(0).channel.close();
        }
    }

    /** Signals {@code wakeup} once, as soon as {@link #admit} has work. For the thread that calls that. */
    public void signalOnIncoming(Wakeup wakeup) {
        acceptor.signalOnProgress(wakeup);
        for (Unidentified link : unidentified) {
            link.channel.signalOnProgress(wakeup);
        }
    }

    /** For after the last {@link #admit}. */
    public void close() {
        acceptor.close();
        unidentified.forEach(link -> link.channel.close());
        closeUpTo(Integer.MAX_VALUE);
    }

    synchronized Inlet inlet(int epoch, int id) {
        return inlets.computeIfAbsent(new Origin(epoch, id), origin -> new Inlet());
    }

    /** Closes the links that the groups up to this epoch have not taken, now and when they arrive. */
    synchronized void closeUpTo(int epoch) {
        closedEpoch = Math.max(closedEpoch, epoch);
        inlets.forEach((origin, inlet) -> {
            for (int purpose = 0; origin.epoch <= epoch && purpose < PURPOSES.length; purpose++) {
                Channel channel = inlet.admitted.getAndSet(purpose, null);
                if (channel != null) {
                    channel.close();
                }
            }
        });
        inlets.keySet().removeIf(origin -> origin.epoch <= epoch);
    }

    /** False while the header is on its way. A link that breaks before is dropped: whoever misses it sends a probe. */
    private boolean identify(Unidentified link, ObjIntConsumer<Channel> membership) {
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
        int id = link.header.getInt(4);
        boolean valid =
                headerBytes == HEADER_BYTES && purpose >= 0 && purpose < PURPOSES.length && id >= 0 && id < idLimit;
        if (valid && PURPOSES[purpose] == LinkPurpose.MEMBERSHIP) {
            membership.accept(link.channel, id);
        } else if (!valid
                || PURPOSES[purpose] == LinkPurpose.PROBE
                || !deliver(link.channel, purpose, id, link.header.getInt(8))) {
            link.channel.close();
        }
        return true;
    }

    private synchronized boolean deliver(Channel channel, int purpose, int id, int epoch) {
        Inlet inlet = epoch > closedEpoch ? inlet(epoch, id) : null;
        if (inlet == null || inlet.identified[purpose]) {
            return false;
        }
        inlet.identified[purpose] = true;
        inlet.admitted.set(purpose, channel);
        waiters.signalAll();
        return true;
    }
}
