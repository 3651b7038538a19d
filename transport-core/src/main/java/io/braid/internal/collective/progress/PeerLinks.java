package io.braid.internal.collective.progress;

import io.braid.BraidException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Memory;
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
 * One rank's links within one group. Each group has an address of its own on each rank, so a link needs to say only
 * its purpose and its sender's rank, as two ints in its first message. Thread-safe, but for {@link #admit}.
 */
public final class PeerLinks {
    static final int GREETING_BYTES = 8;

    private static final LinkPurpose[] LANES = LinkPurpose.values();

    private record Caller(Channel channel, ByteBuffer greeting) {}

    private record Key(LinkPurpose purpose, int rank) {}

    public final int rank;
    public final int size;
    private final Engine engine;
    private final Acceptor acceptor;
    private final List<byte[]> addresses;
    private final ByteBuffer greetings = nativeBuffer(GREETING_BYTES * LANES.length);
    private final List<Caller> callers = new ArrayList<>();
    private final Map<Key, Channel> arrived = new ConcurrentHashMap<>();
    private final Set<Channel> open = ConcurrentHashMap.newKeySet();

    public PeerLinks(Engine engine, Acceptor acceptor, int rank, List<byte[]> addresses) {
        this.engine = engine;
        this.acceptor = acceptor;
        this.rank = rank;
        this.size = addresses.size();
        this.addresses = addresses;
        for (int purpose = 0; purpose < LANES.length; purpose++) {
            greetings.putInt(purpose).putInt(rank);
        }
    }

    public static ByteBuffer nativeBuffer(int sizeBytes) {
        return ByteBuffer.allocateDirect(sizeBytes).order(ByteOrder.nativeOrder());
    }

    /** A new link, whose first request is the greeting. */
    @SuppressWarnings("EnumOrdinal")
    Channel dial(LinkPurpose purpose, int peer) {
        Channel channel = engine.connect(0, addresses.get(peer));
        open.add(channel);
        channel.keepReachable(this);
        label(channel, purpose, peer);
        channel.post(Memory.addressOf(greetings) + (long) GREETING_BYTES * purpose.ordinal(), GREETING_BYTES);
        return channel;
    }

    /** The link from a rank, once it has come. */
    @Nullable
    Channel take(LinkPurpose purpose, int peer) {
        return arrived.remove(new Key(purpose, peer));
    }

    /** Sorts the incoming links, and tells whether there is a new one to {@link #take}. For the watch thread. */
    public boolean admit() {
        for (Channel channel = acceptor.accept(); channel != null; channel = acceptor.accept()) {
            Caller caller = new Caller(channel, nativeBuffer(GREETING_BYTES));
            open.add(channel);
            channel.keepReachable(this);
            try {
                channel.post(Memory.addressOf(caller.greeting), GREETING_BYTES);
                callers.add(caller);
            } catch (BraidException e) {
                hangUp(channel);
            }
        }
        return callers.removeIf(this::sort);
    }

    public void signalOnProgress(Wakeup waiter) {
        acceptor.signalOnProgress(waiter);
        for (Caller caller : callers) {
            caller.channel.signalOnProgress(waiter);
        }
    }

    void hangUp(Channel channel) {
        channel.close();
        open.remove(channel);
    }

    public void close() {
        acceptor.close();
        open.forEach(this::hangUp);
    }

    private static void label(Channel channel, LinkPurpose purpose, int peer) {
        channel.labelPeer(
                "rank " + peer, purpose == LinkPurpose.MEMBERSHIP ? LinkRole.FAILURE_DETECTION : LinkRole.DATA);
    }

    /** A link that breaks before it has greeted is dropped: whoever misses it finds out by a probe. */
    private boolean sort(Caller caller) {
        long greetingBytes;
        try {
            greetingBytes = caller.channel.poll();
        } catch (BraidException e) {
            greetingBytes = 0;
        }
        if (greetingBytes == Channel.PENDING) {
            return false;
        }
        int purpose = caller.greeting.getInt(0);
        int peer = caller.greeting.getInt(4);
        boolean valid =
                greetingBytes == GREETING_BYTES && purpose >= 0 && purpose < LANES.length && peer >= 0 && peer < size;
        if (valid && LANES[purpose] != LinkPurpose.PROBE) {
            label(caller.channel, LANES[purpose], peer);
            arrived.put(new Key(LANES[purpose], peer), caller.channel);
        } else {
            hangUp(caller.channel);
        }
        return true;
    }
}
