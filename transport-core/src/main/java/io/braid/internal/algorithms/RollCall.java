package io.braid.internal.algorithms;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.WaitTimeoutException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Finds the survivors of a failed group. Each reports to the lowest rank that is still there, which waits until every
 * higher rank has reported or proved to be gone, and answers with the list.
 */
final class RollCall {
    private static final long POLL_INTERVAL_NS = 2_000_000;

    private final Switchboard switchboard;
    private final Seat own;
    private final int knownLost;
    private final Deadline deadline;
    private final List<Pipe> pipes = new ArrayList<>();
    private final ByteBuffer report = Switchboard.nativeBuffer(Seat.BYTES);
    private final ByteBuffer list;

    /** @param knownLost a rank that is not waited for, as it may be frozen; or {@link Wires#NOBODY} */
    RollCall(Switchboard switchboard, Seat own, int knownLost, Deadline deadline) {
        this.switchboard = switchboard;
        this.own = own;
        this.knownLost = knownLost;
        this.deadline = deadline;
        this.list = Switchboard.nativeBuffer(Seat.BYTES * switchboard.size);
        own.write(report);
    }

    /** The survivors, by rank. */
    List<Seat> hold() {
        try {
            for (int chair = 0; chair < own.rank(); chair++) {
                if (chair != knownLost && reportTo(chair)) {
                    List<Seat> survivors = new ArrayList<>();
                    while (list.remaining() >= Seat.BYTES) {
                        survivors.add(Seat.read(list));
                    }
                    return survivors;
                }
            }
            return chair();
        } finally {
            pipes.forEach(Pipe::close);
            Reference.reachabilityFence(this);
        }
    }

    /** Whether the rank answered with the list. */
    private boolean reportTo(int chair) {
        Pipe out = track(Pipe.to(switchboard, Lane.REGROUP, chair));
        Pipe in = track(Pipe.from(switchboard, Lane.REGROUP, chair));
        out.post(Memory.addressOf(report), Seat.BYTES);
        long sizeBytes;
        while ((sizeBytes = receive(in, 0, list.capacity())) == Channel.PENDING) {
            out.poll();
            if (isGone(in) || (!out.isLinked() && isGone(out))) {
                in.close();
                return false;
            }
            pause(List.of(in));
        }
        list.limit((int) sizeBytes);
        return true;
    }

    private List<Seat> chair() {
        List<Pipe> awaited = new ArrayList<>();
        for (int rank = own.rank() + 1; rank < switchboard.size; rank++) {
            if (rank != knownLost) {
                awaited.add(track(Pipe.from(switchboard, Lane.REGROUP, rank)));
            }
        }
        List<Seat> survivors = new ArrayList<>(List.of(own));
        while (!awaited.isEmpty()) {
            pause(awaited);
            awaited.removeIf(in -> receive(in, in.peer * Seat.BYTES, Seat.BYTES) == Seat.BYTES
                    ? survivors.add(Seat.read(list.position(in.peer * Seat.BYTES)))
                    : isGone(in));
        }
        pipes.forEach(Pipe::close);
        survivors.sort(Comparator.comparingInt(Seat::rank));
        list.clear();
        survivors.forEach(seat -> seat.write(list));
        for (Seat seat : survivors.subList(1, survivors.size())) {
            Pipe out = track(Pipe.to(switchboard, Lane.REGROUP, seat.rank()));
            out.post(Memory.addressOf(list), list.position());
            awaited.add(out);
        }
        while (!awaited.isEmpty()) {
            pause(awaited);
            awaited.removeIf(out -> out.poll() != Channel.PENDING || isGone(out));
        }
        return survivors;
    }

    private long receive(Pipe in, int offset, int capacityBytes) {
        if (!in.isLinked() && in.isReady()) {
            in.post(Memory.addressOf(list) + offset, capacityBytes);
        }
        return in.poll();
    }

    private static boolean isGone(Pipe pipe) {
        BraidException fault = pipe.fault();
        if (fault != null && !(fault instanceof PeerLostException)) {
            throw fault;
        }
        return fault != null;
    }

    private Pipe track(Pipe pipe) {
        pipes.add(pipe);
        return pipe;
    }

    private void pause(List<Pipe> awaited) {
        if (Thread.currentThread().isInterrupted()) {
            throw new BraidException("shrink was interrupted", new InterruptedException());
        }
        if (deadline.passed()) {
            throw new WaitTimeoutException("shrink waited " + deadline + " for ranks "
                    + awaited.stream().map(pipe -> pipe.peer).toList()
                    + ": every survivor must call shrink() or close(), within BRAID_JOIN_TIMEOUT");
        }
        LockSupport.parkNanos(POLL_INTERVAL_NS);
    }
}
