package io.braid.internal.algorithms;

import static io.braid.internal.algorithms.Wires.NOBODY;

import org.jspecify.annotations.Nullable;

/** Ranks in a row, each passing segments on as they come: for large broadcast, reduce, and send and receive. */
final class Chain extends Pipeline {
    private final Span data;
    private final boolean first;
    private final @Nullable Reducer reducer;
    private final int ranksBefore;
    private final @Nullable Span output;
    private final long ownScratch;

    private Chain(
            Wires wires,
            Lane lane,
            int to,
            int from,
            Span data,
            @Nullable Reducer reducer,
            int ranksBefore,
            @Nullable Span output,
            long ownScratch) {
        super(wires, lane, to, from, ceilDiv(data.sizeBytes(), wires.segmentBytes), 0);
        this.data = data;
        this.first = from == NOBODY;
        this.reducer = reducer;
        this.ranksBefore = ranksBefore;
        this.output = output;
        this.ownScratch = ownScratch;
    }

    static Chain broadcast(Wires wires, Span data, int root) {
        return alongRing(wires, root, data, null, null);
    }

    /** @param output null on all ranks but the root */
    static Chain reduce(Wires wires, Reducer reducer, Span input, @Nullable Span output, int root) {
        return alongRing(wires, (root + 1) % wires.size, input, reducer, output);
    }

    /** A row of two that runs beside the collectives, and so brings its own scratch memory. */
    static Chain transfer(Wires wires, Span data, int peer, boolean sending, long scratch) {
        return new Chain(
                wires, Lane.TRANSFER, sending ? peer : NOBODY, sending ? NOBODY : peer, data, null, 0, null, scratch);
    }

    private static Chain alongRing(Wires wires, int head, Span data, @Nullable Reducer reducer, @Nullable Span output) {
        int place = Math.floorMod(wires.rank - head, wires.size);
        int to = place == wires.size - 1 ? NOBODY : wires.neighbour(1);
        int from = place == 0 ? NOBODY : wires.neighbour(-1);
        return new Chain(wires, Lane.COLLECTIVE, to, from, data, reducer, place, output, 0);
    }

    @Override
    long scratch() {
        return ownScratch == 0 ? wires.scratch() : ownScratch;
    }

    @Override
    void send(long index, long slot, Pipe pipe) {
        if (first) {
            pipe.post(data.stage(index * wires.segmentBytes, lengthBytes(index), slot), lengthBytes(index));
        } else {
            receive(index, slot, pipe);
        }
    }

    /** Also names the memory from which a segment is passed on. */
    @Override
    void receive(long index, long slot, Pipe pipe) {
        long lengthBytes = lengthBytes(index);
        pipe.post(reducer == null ? data.landing(index * wires.segmentBytes, lengthBytes, slot) : slot, lengthBytes);
    }

    @Override
    void arrived(long index, long slot) {
        long position = index * wires.segmentBytes;
        if (reducer == null) {
            data.unstage(position, lengthBytes(index), slot);
        } else {
            reducer.addOwn(slot, ranksBefore, data, position, lengthBytes(index), output == null, output, position);
        }
    }

    private long lengthBytes(long index) {
        return Math.min(wires.segmentBytes, data.sizeBytes() - index * wires.segmentBytes);
    }
}
