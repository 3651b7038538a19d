package io.braid.internal.algorithms;

import static io.braid.internal.algorithms.Wires.NOBODY;

import io.braid.internal.spi.Channel;

/**
 * Streams segments to one rank while it takes segments from another, through a fixed number of scratch slots.
 *
 * <p>Send {@code i} waits for receive {@code i - lag} and inherits its slot, so a segment can be passed on from where
 * it landed. A slot takes a new receive once that send has completed. The lag is at most half the slots, so every
 * receive is posted well ahead of its send, and no cycle of ranks can wait for each other.
 */
abstract class Pipeline implements Step {
    final Wires wires;
    private final Lane lane;
    private final int to;
    private final int from;
    private final long segments;
    private final int lag;
    private final int slots;

    private long sendsPosted;
    private long sendsDone;
    private long receivesPosted;
    private long receivesDone;

    Pipeline(Wires wires, Lane lane, int to, int from, long segments, int lag) {
        this.wires = wires;
        this.lane = lane;
        this.to = to;
        this.from = from;
        this.segments = segments;
        this.lag = lag;
        this.slots = wires.slots();
    }

    static long ceilDiv(long dividend, long divisor) {
        return (dividend + divisor - 1) / divisor;
    }

    /** Posts exactly one send. */
    abstract void send(long index, long slot, Pipe pipe);

    /** Posts exactly one receive. */
    abstract void receive(long index, long slot, Pipe pipe);

    /** Deals with a received segment. With a lag, the send of the same index has been posted before. */
    abstract void arrived(long index, long slot);

    /** The memory of the slots. */
    long scratch() {
        return wires.scratch();
    }

    @Override
    public final Progress advance() {
        long before = sendsPosted + sendsDone + receivesPosted + receivesDone;
        postSends();
        while (sendsDone < sendsPosted && wires.to(lane, to).poll() != Channel.PENDING) {
            sendsDone++;
        }
        postReceives();
        // One at a time, so that what it frees to be sent is on its way before the next is reduced.
        if (receivesDone < receivesPosted && wires.from(lane, from).poll() != Channel.PENDING) {
            arrived(receivesDone, slot(receivesDone));
            receivesDone++;
            postSends();
        }
        if ((to == NOBODY || sendsDone == segments) && (from == NOBODY || receivesDone == segments)) {
            return Progress.DONE;
        }
        if (lane == Lane.COLLECTIVE) {
            wires.awaitedRank = sendsDone < sendsPosted || from == NOBODY ? to : from;
        }
        return sendsPosted + sendsDone + receivesPosted + receivesDone == before ? Progress.IDLE : Progress.MOVED;
    }

    final void postReceives() {
        if (from == NOBODY) {
            return;
        }
        Pipe pipe = wires.from(lane, from);
        long freed = to == NOBODY ? receivesDone : Math.min(receivesDone, sendsDone - lag);
        while (receivesPosted < Math.min(segments, freed + slots) && pipe.isReady()) {
            receive(receivesPosted, slot(receivesPosted), pipe);
            receivesPosted++;
        }
    }

    private void postSends() {
        long allowed = to == NOBODY ? 0 : Math.min(segments, from == NOBODY ? sendsDone + slots : receivesDone + lag);
        while (sendsPosted < allowed) {
            send(sendsPosted, slot(sendsPosted - lag), wires.to(lane, to));
            sendsPosted++;
        }
    }

    private long slot(long index) {
        return scratch() + Math.floorMod(index, slots) * wires.segmentBytes;
    }
}
