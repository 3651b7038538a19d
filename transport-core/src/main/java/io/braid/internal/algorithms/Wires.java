package io.braid.internal.algorithms;

import io.braid.internal.util.Memory;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What steps work with: pipes and native memory, each made on first use. Only for the driving thread. */
final class Wires {
    static final int NOBODY = -1;

    final int rank;
    final int size;
    final long segmentBytes;
    final int segmentsInFlight;

    /** The rank that the running collective last had to wait for. */
    int awaitedRank = NOBODY;

    private final Switchboard switchboard;
    private final @Nullable Pipe[] table;
    private final List<Pipe> pipes = new ArrayList<>();
    private final Set<Long> allocations = new HashSet<>();
    private long mailboxes;
    private long scratch;

    Wires(Switchboard switchboard, GroupConfig config) {
        this.switchboard = switchboard;
        this.rank = switchboard.rank;
        this.size = switchboard.size;
        this.segmentBytes = config.segmentBytes();
        this.segmentsInFlight = config.segmentsInFlight();
        this.table = new Pipe[4 * size];
    }

    /** The rank this many places further round the ring. */
    int neighbour(int distance) {
        return Math.floorMod(rank + distance, size);
    }

    Pipe to(Lane lane, int peer) {
        return pipe(lane, peer, true);
    }

    Pipe from(Lane lane, int peer) {
        return pipe(lane, peer, false);
    }

    List<Pipe> pipes() {
        return pipes;
    }

    /** Room for the first message that a collective sends. */
    long outbox() {
        if (mailboxes == 0) {
            mailboxes = allocate(2 * Signature.MAX_MESSAGE_BYTES);
        }
        return mailboxes;
    }

    long inbox() {
        return outbox() + Signature.MAX_MESSAGE_BYTES;
    }

    int slots() {
        return 2 * segmentsInFlight;
    }

    long scratchBytes() {
        return slots() * segmentBytes;
    }

    /** The slots of the collectives' pipelines. They start on a page, which the kernel copies and pins fastest. */
    long scratch() {
        if (scratch == 0) {
            scratch = (allocate(scratchBytes() + 4096) + 4095) & -4096;
        }
        return scratch;
    }

    long allocate(long sizeBytes) {
        long address = Memory.allocate(sizeBytes);
        allocations.add(address);
        return address;
    }

    void free(long address) {
        allocations.remove(address);
        Memory.free(address);
    }

    /** Takes back all memory that links have borrowed, and frees ours. No step may advance after this. */
    void abandon() {
        for (Pipe pipe : pipes) {
            if (pipe.isBusy()) {
                pipe.close();
            }
        }
        pipes.clear();
        allocations.forEach(Memory::free);
        allocations.clear();
    }

    private Pipe pipe(Lane lane, int peer, boolean sending) {
        int index = 4 * peer + (lane == Lane.COLLECTIVE ? 0 : 2) + (sending ? 0 : 1);
        Pipe pipe = table[index];
        if (pipe == null) {
            pipe = sending ? Pipe.to(switchboard, lane, peer) : Pipe.from(switchboard, lane, peer);
            table[index] = pipe;
            pipes.add(pipe);
        }
        return pipe;
    }
}
