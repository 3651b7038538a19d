package io.braid.internal.collective.pipeline;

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
    private final Neighbours neighbours;
    private final @Nullable Peer to;
    private final @Nullable Peer from;
    private final Slots slots;
    private final long segments;
    private final int lag;

    private long sendsPosted;
    private long sendsDone;
    private long receivesPosted;
    private long receivesArrived;
    private long receivesDone;

    Pipeline(Neighbours neighbours, long segments, int lag) {
        this.neighbours = neighbours;
        this.to = neighbours.to();
        this.from = neighbours.from();
        this.slots = neighbours.slots();
        this.segments = segments;
        this.lag = lag;
    }

    static long ceilDiv(long dividend, long divisor) {
        return (dividend + divisor - 1) / divisor;
    }

    /** Posts exactly one send. */
    abstract void send(long index, long slot, PeerLink link);

    /** Posts exactly one receive. */
    abstract void receive(long index, long slot, PeerLink link);

    /** Deals with a received segment. All sends before {@code index + lag} have been posted. */
    abstract void onReceived(long index, long slot);

    /** False while {@link #send} has to wait for another pipeline of this rank. */
    boolean canSend(long index) {
        return true;
    }

    /** False while {@link #onReceived} has to wait for another pipeline of this rank. */
    boolean canTake(long index) {
        return true;
    }

    @Override
    public final Progress advance() {
        long before = events();
        postSends();
        while (to != null
                && sendsDone < sendsPosted
                && neighbours.links().to(neighbours.purpose(), to).poll() != Channel.PENDING) {
            sendsDone++;
        }
        postReceives();
        // Also while it cannot be taken, as a link with a finished request lets no thread sleep.
        if (from != null
                && receivesArrived < receivesPosted
                && neighbours.links().from(neighbours.purpose(), from).poll() != Channel.PENDING) {
            receivesArrived++;
        }
        // One at a time, so that what it frees to be sent is on its way before the next is reduced.
        if (receivesDone < receivesArrived && (to == null || sendsPosted == sendsAllowed()) && canTake(receivesDone)) {
            onReceived(receivesDone, slots.address(receivesDone));
            receivesDone++;
            postSends();
        }
        if ((to == null || sendsDone == segments) && (from == null || receivesDone == segments)) {
            return Progress.DONE;
        }
        return events() == before ? Progress.IDLE : Progress.MOVED;
    }

    @Override
    public final @Nullable Peer awaitedPeer() {
        if (sendsDone < sendsPosted) {
            return to;
        }
        return receivesArrived == receivesDone ? from : null;
    }

    @Override
    public final void postReceives() {
        if (from == null) {
            return;
        }
        PeerLink link = neighbours.links().from(neighbours.purpose(), from);
        long freed = to == null ? receivesDone : Math.min(receivesDone, sendsDone - lag);
        while (receivesPosted < Math.min(segments, freed + slots.count) && link.isReady()) {
            receive(receivesPosted, slots.address(receivesPosted), link);
            receivesPosted++;
        }
    }

    private void postSends() {
        while (to != null && sendsPosted < sendsAllowed() && canSend(sendsPosted)) {
            send(
                    sendsPosted,
                    slots.address(sendsPosted - lag),
                    neighbours.links().to(neighbours.purpose(), to));
            sendsPosted++;
        }
    }

    private long sendsAllowed() {
        return Math.min(segments, from == null ? sendsDone + slots.count : receivesDone + lag);
    }

    private long events() {
        return sendsPosted + sendsDone + receivesPosted + receivesArrived + receivesDone;
    }
}
