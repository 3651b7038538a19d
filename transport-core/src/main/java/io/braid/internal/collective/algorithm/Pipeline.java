package io.braid.internal.collective.algorithm;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.spi.Channel;
import org.jspecify.annotations.Nullable;

/**
 * Streams segments to one peer while it takes segments from another, through a fixed number of scratch slots.
 *
 * <p>Send {@code i} waits for receive {@code i - lag} and inherits its slot, so a segment can be passed on from where
 * it was received. A slot takes a new receive once that send has completed. The lag is at most half the slots, so every
 * receive is posted well ahead of its send, and no cycle of ranks can wait for each other.
 */
abstract class Pipeline implements OperationPhase {
    final RankContext context;
    private final LinkPurpose purpose;
    private final @Nullable Peer to;
    private final @Nullable Peer from;
    private final long segments;
    private final int lag;
    private final int slots;

    private long sendsPosted;
    private long sendsDone;
    private long receivesPosted;
    private long receivesDone;

    /** The first of a chain has no {@code from}, and the last no {@code to}. */
    Pipeline(RankContext context, LinkPurpose purpose, @Nullable Peer to, @Nullable Peer from, long segments, int lag) {
        this.context = context;
        this.purpose = purpose;
        this.to = to;
        this.from = from;
        this.segments = segments;
        this.lag = lag;
        this.slots = context.slots;
    }

    static long ceilDiv(long dividend, long divisor) {
        return (dividend + divisor - 1) / divisor;
    }

    /** Posts exactly one send. */
    abstract void send(long index, long slot, PeerLink link);

    /** Posts exactly one receive. */
    abstract void receive(long index, long slot, PeerLink link);

    /** Deals with a received segment. With a lag, the send of the same index has been posted before. */
    abstract void onReceived(long index, long slot);

    /** The memory of the slots. */
    long scratch() {
        return context.scratch().pipelineSlots();
    }

    @Override
    public final Progress advance() {
        long before = sendsPosted + sendsDone + receivesPosted + receivesDone;
        postSends();
        while (to != null
                && sendsDone < sendsPosted
                && context.links.to(purpose, to).poll() != Channel.PENDING) {
            sendsDone++;
        }
        postReceives();
        // One at a time, so that what it frees to be sent is on its way before the next is reduced.
        if (from != null
                && receivesDone < receivesPosted
                && context.links.from(purpose, from).poll() != Channel.PENDING) {
            onReceived(receivesDone, slot(receivesDone));
            receivesDone++;
            postSends();
        }
        if ((to == null || sendsDone == segments) && (from == null || receivesDone == segments)) {
            return Progress.DONE;
        }
        return sendsPosted + sendsDone + receivesPosted + receivesDone == before ? Progress.IDLE : Progress.MOVED;
    }

    @Override
    public final @Nullable Peer awaitedPeer() {
        return sendsDone < sendsPosted || from == null ? to : from;
    }

    final void postReceives() {
        if (from == null) {
            return;
        }
        PeerLink link = context.links.from(purpose, from);
        long freed = to == null ? receivesDone : Math.min(receivesDone, sendsDone - lag);
        while (receivesPosted < Math.min(segments, freed + slots) && link.isReady()) {
            receive(receivesPosted, slot(receivesPosted), link);
            receivesPosted++;
        }
    }

    private void postSends() {
        if (to == null) {
            return;
        }
        long allowed = Math.min(segments, from == null ? sendsDone + slots : receivesDone + lag);
        while (sendsPosted < allowed) {
            send(sendsPosted, slot(sendsPosted - lag), context.links.to(purpose, to));
            sendsPosted++;
        }
    }

    private long slot(long index) {
        return scratch() + Math.floorMod(index, slots) * context.segmentBytes;
    }
}
