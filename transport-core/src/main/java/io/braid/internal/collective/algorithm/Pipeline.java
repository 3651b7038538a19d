package io.braid.internal.collective.algorithm;

import static io.braid.internal.collective.algorithm.RankContext.NO_RANK;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.spi.Channel;

/**
 * Streams segments to one rank while it takes segments from another, through a fixed number of scratch slots.
 *
 * <p>Send {@code i} waits for receive {@code i - lag} and inherits its slot, so a segment can be passed on from where
 * it landed. A slot takes a new receive once that send has completed. The lag is at most half the slots, so every
 * receive is posted well ahead of its send, and no cycle of ranks can wait for each other.
 */
abstract class Pipeline implements OperationPhase {
    final RankContext context;
    private final LinkPurpose purpose;
    private final int to;
    private final int from;
    private final long segments;
    private final int lag;
    private final int slots;

    private long sendsPosted;
    private long sendsDone;
    private long receivesPosted;
    private long receivesDone;

    Pipeline(RankContext context, LinkPurpose purpose, int to, int from, long segments, int lag) {
        this.context = context;
        this.purpose = purpose;
        this.to = to;
        this.from = from;
        this.segments = segments;
        this.lag = lag;
        this.slots = context.slots();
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
        return context.scratch();
    }

    @Override
    public final Progress advance() {
        long before = sendsPosted + sendsDone + receivesPosted + receivesDone;
        postSends();
        while (sendsDone < sendsPosted && context.to(purpose, to).poll() != Channel.PENDING) {
            sendsDone++;
        }
        postReceives();
        // One at a time, so that what it frees to be sent is on its way before the next is reduced.
        if (receivesDone < receivesPosted && context.from(purpose, from).poll() != Channel.PENDING) {
            onReceived(receivesDone, slot(receivesDone));
            receivesDone++;
            postSends();
        }
        if ((to == NO_RANK || sendsDone == segments) && (from == NO_RANK || receivesDone == segments)) {
            return Progress.DONE;
        }
        if (purpose == LinkPurpose.COLLECTIVE) {
            context.awaitedRank = sendsDone < sendsPosted || from == NO_RANK ? to : from;
        }
        return sendsPosted + sendsDone + receivesPosted + receivesDone == before ? Progress.IDLE : Progress.MOVED;
    }

    final void postReceives() {
        if (from == NO_RANK) {
            return;
        }
        PeerLink link = context.from(purpose, from);
        long freed = to == NO_RANK ? receivesDone : Math.min(receivesDone, sendsDone - lag);
        while (receivesPosted < Math.min(segments, freed + slots) && link.isReady()) {
            receive(receivesPosted, slot(receivesPosted), link);
            receivesPosted++;
        }
    }

    private void postSends() {
        long allowed = to == NO_RANK ? 0 : Math.min(segments, from == NO_RANK ? sendsDone + slots : receivesDone + lag);
        while (sendsPosted < allowed) {
            send(sendsPosted, slot(sendsPosted - lag), context.to(purpose, to));
            sendsPosted++;
        }
    }

    private long slot(long index) {
        return scratch() + Math.floorMod(index, slots) * context.segmentBytes;
    }
}
