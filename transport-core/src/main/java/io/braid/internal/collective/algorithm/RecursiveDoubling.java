package io.braid.internal.collective.algorithm;

import io.braid.BraidException;
import io.braid.collective.RankMismatchException;
import io.braid.internal.collective.pipeline.BlockLayout;
import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Recursive doubling, with which every collective begins. In each round a rank exchanges its signature, and what it
 * knows of a run of ranks, with a partner who knows the neighbouring run. As the pattern depends on nothing but the
 * number of ranks, ranks that disagree still meet, and none finishes. Small data goes in the same messages; large data
 * follows in a pipeline.
 *
 * <p>The rounds need a power of two, so the first few odd ranks are <i>extra</i> and take no part in them: each sends
 * its data to the rank before it, and gets the result from there.
 */
abstract class RecursiveDoubling implements OperationPhase {
    private final RankContext context;
    private final List<Peer> peers;

    // In the roster, as are all ranks below.
    private final int rank;
    private final int size;

    private final CallSignature signature;
    private final @Nullable TensorView input;
    private final @Nullable TensorView output;
    private final long outputFromBytes;
    private final int rounds;
    private final int extraRanks;
    private final boolean paired;
    private @Nullable OperationPhase next;

    /** Round -1 takes in the data of an extra rank, and the one after the last hands it the result. */
    private int round;

    private boolean begun;
    private @Nullable PeerLink sending;
    private @Nullable PeerLink receiving;
    private boolean receivePosted;
    private int partner;
    private int first;
    private int end;
    private int theirFirst;
    private int theirEnd;

    /** @param output gets what lies from {@code fromBytes} on in the data of all ranks */
    RecursiveDoubling(
            RankContext context,
            RankContext.Roster roster,
            CallSignature signature,
            @Nullable TensorView input,
            @Nullable TensorView output,
            long fromBytes) {
        this.context = context;
        this.peers = roster.peers();
        this.rank = roster.own();
        this.size = peers.size();
        this.signature = signature;
        this.input = input;
        this.output = output;
        this.outputFromBytes = fromBytes;
        this.rounds = 31 - Integer.numberOfLeadingZeros(size);
        this.extraRanks = size - (1 << rounds);
        this.paired = rank < 2 * extraRanks;
        this.round = paired ? -1 : 0;
        this.first = rank;
        this.end = first + 1;
    }

    /** The most messages that follow one another in a group of this size. */
    static int steps(int size) {
        return 31 - Integer.numberOfLeadingZeros(size) + (Integer.bitCount(size) == 1 ? 0 : 2);
    }

    /** Only compares the ranks' calls, as before a pipeline. It is also a barrier. */
    static RecursiveDoubling signatureCheck(RankContext context, CallSignature signature) {
        return new Concatenating(context, signature, rank -> 0, null, null, 0);
    }

    /** Takes the data of all ranks. */
    void unload(long payload) {
        if (output != null) {
            output.write(0, null, payload + outputFromBytes, output.sizeBytes());
        }
    }

    /** The size of what is known of the ranks from {@code first} up to {@code end}. */
    abstract long sizeBytes(int first, int end);

    /** Joins the data of the runs on both sides of {@code middle}, and leaves it at {@code ours}. */
    abstract void merge(long ours, long theirs, boolean oursIsLower, int first, int middle, int end);

    /** This, and then pipelines whose receives are posted early, so that their grants travel meanwhile. */
    final OperationPhase before(OperationPhase pipelines) {
        next = pipelines;
        return then(pipelines);
    }

    @Override
    public final Progress advance() {
        long ours = context.scratch().sendBuffer();
        long theirs = context.scratch().receiveBuffer();
        if (!begun) {
            begun = true;
            signature.write(ours);
            if (input != null) {
                input.read(0, null, ours + CallSignature.BYTES, input.sizeBytes());
            }
            if (size == 1) {
                unload(ours + CallSignature.BYTES);
                return Progress.DONE;
            }
            beginRound(ours);
        }
        if (!exchange(theirs)) {
            return Progress.IDLE;
        }
        if (isExtraRank()) {
            unload(theirs + CallSignature.BYTES);
            return Progress.DONE;
        }
        if (round < rounds) {
            boolean lower = first < theirFirst;
            int middle = lower ? end : first;
            first = Math.min(first, theirFirst);
            end = Math.max(end, theirEnd);
            merge(ours + CallSignature.BYTES, theirs + CallSignature.BYTES, lower, first, middle, end);
        }
        if (++round < (paired ? rounds + 1 : rounds)) {
            beginRound(ours);
            return Progress.MOVED;
        }
        unload(ours + CallSignature.BYTES);
        return Progress.DONE;
    }

    @Override
    public final @Nullable Peer awaitedPeer() {
        return begun ? peers.get(partner) : null;
    }

    private boolean isExtraRank() {
        return paired && rank % 2 == 1;
    }

    private void beginRound(long ours) {
        if (isExtraRank()) {
            partner = rank - 1;
            theirFirst = 0;
            theirEnd = size;
        } else if (round < 0 || round == rounds) {
            partner = rank + 1;
            theirFirst = partner;
            theirEnd = partner + 1;
        } else {
            int virtualRank = (paired ? rank / 2 : rank - extraRanks) ^ (1 << round);
            int firstVirtualRank = virtualRank & -(1 << round);
            partner = rankAt(virtualRank);
            theirFirst = rankAt(firstVirtualRank);
            theirEnd = rankAt(firstVirtualRank + (1 << round));
        }
        if (round >= 0 || isExtraRank()) {
            sending = context.links.to(LinkPurpose.COLLECTIVE, peers.get(partner));
            sending.post(ours, CallSignature.BYTES + sizeBytes(first, end));
        }
        if (round < rounds) {
            receiving = context.links.from(LinkPurpose.COLLECTIVE, peers.get(partner));
            receivePosted = false;
        }
    }

    private int rankAt(int virtualRank) {
        return virtualRank + Math.min(virtualRank, extraRanks);
    }

    /** Whether this round's messages have both completed. */
    private boolean exchange(long theirs) {
        if (receiving != null && !receivePosted && receiving.isReady()) {
            receiving.post(theirs, CallSignature.MAX_MESSAGE_BYTES);
            receivePosted = true;
            if (next != null && (isExtraRank() || round == rounds - 1)) {
                next.postReceives();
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
        if (messageBytes >= CallSignature.BYTES && !signature.isAt(theirs)) {
            String ourSide = "rank " + rank + " called " + signature;
            String theirSide = "rank " + partner + " called " + CallSignature.read(theirs);
            throw new RankMismatchException("the ranks disagree: "
                    + (rank < partner ? ourSide + ", and " + theirSide : theirSide + ", and " + ourSide)
                    + "; every rank must make the same calls in the same order");
        }
        long expectedBytes = CallSignature.BYTES + sizeBytes(theirFirst, theirEnd);
        if (messageBytes != expectedBytes) {
            throw new BraidException("rank " + partner + " sent " + messageBytes + " bytes for " + signature + ", not "
                    + expectedBytes + ": run the same build of Braid on every rank");
        }
    }

    /** Reduces every rank's input, and hands out all or a part of the result. */
    static final class Reducing extends RecursiveDoubling {
        private final Reducer reducer;
        private final long inputBytes;

        /** Among all ranks, each of which takes the whole result. */
        Reducing(
                RankContext context,
                CallSignature signature,
                Reducer reducer,
                TensorView input,
                @Nullable TensorView output) {
            this(context, context.everyone(), signature, reducer, input, output, 0);
        }

        Reducing(
                RankContext context,
                RankContext.Roster roster,
                CallSignature signature,
                Reducer reducer,
                TensorView input,
                @Nullable TensorView output,
                long fromBytes) {
            super(context, roster, signature, input, output, fromBytes);
            this.reducer = reducer;
            this.inputBytes = input.sizeBytes();
        }

        @Override
        long sizeBytes(int first, int end) {
            return inputBytes;
        }

        @Override
        void merge(long ours, long theirs, boolean oursIsLower, int first, int middle, int end) {
            long lower = oursIsLower ? ours : theirs;
            long upper = oursIsLower ? theirs : ours;
            reducer.merge(lower, middle - first, upper, end - middle, ours, inputBytes);
        }
    }

    /** Lays the ranks' inputs end to end. A broadcast is the case where one has any, and a barrier where none has. */
    static class Concatenating extends RecursiveDoubling {
        private final BlockLayout blocks;

        Concatenating(
                RankContext context,
                CallSignature signature,
                BlockLayout blocks,
                @Nullable TensorView input,
                @Nullable TensorView output,
                long fromBytes) {
            super(context, context.everyone(), signature, input, output, fromBytes);
            this.blocks = blocks;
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
    }
}
