package io.braid.internal.algorithms;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import org.jspecify.annotations.Nullable;

/**
 * Recursive doubling, with which every collective begins. In each round a rank swaps its signature, and what it knows
 * of a run of ranks, with a partner who knows the neighbouring run. As the pattern depends on nothing but the number of
 * ranks, ranks that disagree still meet, and none finishes. Small data rides along; large data follows in a pipeline.
 *
 * <p>The rounds need a power of two, so the first few odd ranks sit out: each hands its data to the rank before it,
 * and gets the result from there.
 */
abstract class Butterfly implements Step {
    final Wires wires;
    private final Signature signature;
    private final int rounds;
    private final int sittingOut;
    private final boolean paired;
    private @Nullable Pipeline follower;

    /** Round -1 takes in the data of a rank that sits out, and the one after the last hands it the result. */
    private int round;

    private boolean begun;
    private @Nullable Pipe sending;
    private @Nullable Pipe receiving;
    private boolean receivePosted;
    private int partner;
    private int first;
    private int end;
    private int theirFirst;
    private int theirEnd;

    Butterfly(Wires wires, Signature signature) {
        this.wires = wires;
        this.signature = signature;
        this.rounds = 31 - Integer.numberOfLeadingZeros(wires.size);
        this.sittingOut = wires.size - (1 << rounds);
        this.paired = wires.rank < 2 * sittingOut;
        this.round = paired ? -1 : 0;
        this.first = wires.rank;
        this.end = first + 1;
    }

    /** The most messages that follow one another in a group of this size. */
    static int steps(int size) {
        return 31 - Integer.numberOfLeadingZeros(size) + (Integer.bitCount(size) == 1 ? 0 : 2);
    }

    /** Writes this rank's own data. */
    abstract void load(long payload);

    /** The size of what is known of the ranks from {@code first} up to {@code end}. */
    abstract long sizeBytes(int first, int end);

    /** Joins the data of the runs on both sides of {@code middle}, and leaves it at {@code ours}. */
    abstract void merge(long ours, long theirs, boolean oursIsLower, int first, int middle, int end);

    /** Takes the data of all ranks. */
    abstract void unload(long payload);

    /** This, and then a pipeline whose receives are posted early, so that their grants travel meanwhile. */
    final Step before(Pipeline pipeline) {
        follower = pipeline;
        return then(pipeline);
    }

    @Override
    public final Progress advance() {
        long ours = wires.outbox();
        long theirs = wires.inbox();
        if (!begun) {
            begun = true;
            signature.write(ours);
            load(ours + Signature.BYTES);
            if (wires.size == 1) {
                unload(ours + Signature.BYTES);
                return Progress.DONE;
            }
            beginRound(ours);
        }
        if (!exchange(theirs)) {
            wires.awaitedRank = partner;
            return Progress.IDLE;
        }
        if (sitsOut()) {
            unload(theirs + Signature.BYTES);
            return Progress.DONE;
        }
        if (round < rounds) {
            boolean lower = first < theirFirst;
            int middle = lower ? end : first;
            first = Math.min(first, theirFirst);
            end = Math.max(end, theirEnd);
            merge(ours + Signature.BYTES, theirs + Signature.BYTES, lower, first, middle, end);
        }
        if (++round < (paired ? rounds + 1 : rounds)) {
            beginRound(ours);
            return Progress.MOVED;
        }
        unload(ours + Signature.BYTES);
        return Progress.DONE;
    }

    private boolean sitsOut() {
        return paired && wires.rank % 2 == 1;
    }

    private void beginRound(long ours) {
        if (sitsOut()) {
            partner = wires.rank - 1;
            theirFirst = 0;
            theirEnd = wires.size;
        } else if (round < 0 || round == rounds) {
            partner = wires.rank + 1;
            theirFirst = partner;
            theirEnd = partner + 1;
        } else {
            int seat = (paired ? wires.rank / 2 : wires.rank - sittingOut) ^ (1 << round);
            int firstSeat = seat & -(1 << round);
            partner = rankAt(seat);
            theirFirst = rankAt(firstSeat);
            theirEnd = rankAt(firstSeat + (1 << round));
        }
        if (round >= 0 || sitsOut()) {
            sending = wires.to(Lane.COLLECTIVE, partner);
            sending.post(ours, Signature.BYTES + sizeBytes(first, end));
        }
        if (round < rounds) {
            receiving = wires.from(Lane.COLLECTIVE, partner);
            receivePosted = false;
        }
    }

    private int rankAt(int seat) {
        return seat + Math.min(seat, sittingOut);
    }

    /** Whether this round's messages have both completed. */
    private boolean exchange(long theirs) {
        if (receiving != null && !receivePosted && receiving.isReady()) {
            receiving.post(theirs, Signature.MAX_MESSAGE_BYTES);
            receivePosted = true;
            if (follower != null && (sitsOut() || round == rounds - 1)) {
                follower.postReceives();
            }
        }
        if (sending != null && sending.poll() != Channel.PENDING) {
            sending = null;
        }
        if (receiving != null && receivePosted) {
            long messageBytes = receiving.poll();
            if (messageBytes != Channel.PENDING) {
                receiving = null;
                check(theirs, messageBytes);
            }
        }
        return sending == null && receiving == null;
    }

    private void check(long theirs, long messageBytes) {
        if (messageBytes >= Signature.BYTES && !signature.isAt(theirs)) {
            String ourSide = "rank " + wires.rank + " called " + signature;
            String theirSide = "rank " + partner + " called " + Signature.read(theirs);
            throw new UsageException("the ranks disagree: "
                    + (wires.rank < partner ? ourSide + ", and " + theirSide : theirSide + ", and " + ourSide)
                    + "; every rank must make the same calls in the same order");
        }
        long expectedBytes = Signature.BYTES + sizeBytes(theirFirst, theirEnd);
        if (messageBytes != expectedBytes) {
            throw new BraidException("rank " + partner + " sent " + messageBytes + " bytes for " + signature + ", not "
                    + expectedBytes + ": run the same build of Braid on every rank");
        }
    }

    /** Reduces every rank's input, and hands out all or a part of the result. */
    static final class Reduce extends Butterfly {
        private final Reducer reducer;
        private final Span input;
        private final @Nullable Span output;
        private final long outputFromBytes;

        Reduce(Wires wires, Signature signature, Reducer reducer, Span input, @Nullable Span output, long fromBytes) {
            super(wires, signature);
            this.reducer = reducer;
            this.input = input;
            this.output = output;
            this.outputFromBytes = fromBytes;
        }

        @Override
        void load(long payload) {
            input.read(0, null, payload, input.sizeBytes());
        }

        @Override
        long sizeBytes(int first, int end) {
            return input.sizeBytes();
        }

        @Override
        void merge(long ours, long theirs, boolean oursIsLower, int first, int middle, int end) {
            long lower = oursIsLower ? ours : theirs;
            long upper = oursIsLower ? theirs : ours;
            reducer.merge(lower, middle - first, upper, end - middle, ours, input.sizeBytes());
        }

        @Override
        void unload(long payload) {
            if (output != null) {
                output.write(0, null, payload + outputFromBytes, output.sizeBytes());
            }
        }
    }

    /** Lays the ranks' inputs end to end. A broadcast is the case where one has any, and a barrier where none has. */
    static final class Gather extends Butterfly {
        /** Takes what was gathered. */
        interface Sink {
            void accept(long payload);
        }

        private final Blocks blocks;
        private final @Nullable Span input;
        private final Sink sink;

        Gather(Wires wires, Signature signature) {
            this(wires, signature, rank -> 0, null, payload -> {});
        }

        Gather(Wires wires, Signature signature, Blocks blocks, @Nullable Span input, Sink sink) {
            super(wires, signature);
            this.blocks = blocks;
            this.input = input;
            this.sink = sink;
        }

        @Override
        void load(long payload) {
            if (input != null) {
                input.read(0, null, payload, input.sizeBytes());
            }
        }

        @Override
        long sizeBytes(int first, int end) {
            return blocks.startBytes(end) - blocks.startBytes(first);
        }

        @Override
        void merge(long ours, long theirs, boolean oursIsLower, int first, int middle, int end) {
            long lowerBytes = sizeBytes(first, middle);
            Memory.copy(oursIsLower ? theirs : ours, ours + lowerBytes, sizeBytes(middle, end));
            if (!oursIsLower) {
                Memory.copy(theirs, ours, lowerBytes);
            }
        }

        @Override
        void unload(long payload) {
            sink.accept(payload);
        }
    }
}
