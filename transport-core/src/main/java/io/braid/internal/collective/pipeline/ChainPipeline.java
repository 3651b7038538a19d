package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import org.jspecify.annotations.Nullable;

/**
 * A chain of ranks, each passing segments on as they come: through all ranks for a large broadcast or reduce, through a
 * host's ranks to and from its leader, and between two ranks.
 */
abstract class ChainPipeline extends Pipeline {
    final Segments segments;

    /** What the first rank sends. */
    private final @Nullable SegmentQueue source;

    private ChainPipeline(Neighbours neighbours, Segments segments, SegmentQueue source) {
        super(neighbours, segments.count(), 0);
        this.segments = segments;
        this.source = neighbours.from() == null ? source : null;
    }

    /** Copies the first rank's tensor to the others. */
    static ChainPipeline broadcast(Neighbours neighbours, TensorView data) {
        Segments segments = new Segments.Consecutive(data.sizeBytes(), neighbours.slots().slotBytes);
        return new Spreading(neighbours, segments, SegmentQueue.of(data), new TensorPart(data, 0));
    }

    /** Where a segment is received, and passed on from. */
    abstract long address(long index, long slot);

    /** On the first rank, for a segment that has left a queue's slots for one of the chain's. */
    void onStaged(long index, long slot) {}

    @Override
    final boolean canSend(long index) {
        return source == null || source.has(index);
    }

    @Override
    final void send(long index, long slot, PeerLink link) {
        long lengthBytes = segments.lengthBytes(index);
        if (source == null) {
            link.post(address(index, slot), lengthBytes);
            return;
        }
        link.post(source.stage(index, segments.position(index), lengthBytes, slot), lengthBytes);
        source.read = index + 1;
        if (source.isInSlots()) {
            onStaged(index, slot);
        }
    }

    @Override
    final void receive(long index, long slot, PeerLink link) {
        link.post(address(index, slot), segments.lengthBytes(index));
    }

    /** Every rank keeps its part of what the first one sends. */
    static final class Spreading extends ChainPipeline {
        private final TensorPart output;

        /** @param source on the first rank, either in slots or in its output already */
        Spreading(Neighbours neighbours, Segments segments, SegmentQueue source, TensorPart output) {
            super(neighbours, segments, source);
            this.output = output;
        }

        @Override
        long address(long index, long slot) {
            return output.receiveAddress(segments.position(index), segments.lengthBytes(index), slot);
        }

        @Override
        void onStaged(long index, long slot) {
            output.copyFrom(slot, segments.position(index), segments.lengthBytes(index));
        }

        @Override
        void onReceived(long index, long slot) {
            if (address(index, slot) == slot) {
                onStaged(index, slot);
            }
        }
    }

    /** Every rank adds its share to what the first one sends, and the last one gets the result. */
    abstract static class Collecting extends ChainPipeline {
        private final @Nullable SegmentQueue result;

        /** @param result ignored on all ranks but the last */
        private Collecting(Neighbours neighbours, Segments segments, TensorView input, @Nullable SegmentQueue result) {
            super(neighbours, segments, SegmentQueue.of(input));
            this.result = neighbours.to() == null ? result : null;
        }

        /** Leaves the result at {@code place} in the output, or in the slot if there is no output. */
        abstract void addOwn(long slot, long position, long lengthBytes, @Nullable TensorView output, long place);

        @Override
        final long address(long index, long slot) {
            return slot;
        }

        @Override
        final boolean canTake(long index) {
            return result == null || result.hasRoomFor(index);
        }

        @Override
        final void onReceived(long index, long slot) {
            long position = segments.position(index);
            if (result == null) {
                addOwn(slot, position, segments.lengthBytes(index), null, 0);
            } else {
                addOwn(slot, position, segments.lengthBytes(index), result.memory, result.place(index, position));
                result.written = index + 1;
            }
        }
    }

    /** Reduces the ranks' inputs. */
    static final class Reducing extends Collecting {
        private final Reducer reducer;
        private final TensorView input;
        private final int ranksBefore;

        Reducing(
                Neighbours neighbours,
                Segments segments,
                Reducer reducer,
                TensorView input,
                @Nullable SegmentQueue result) {
            super(neighbours, segments, input, result);
            this.reducer = reducer;
            this.input = input;
            this.ranksBefore = neighbours.ranksBefore();
        }

        @Override
        void addOwn(long slot, long position, long lengthBytes, @Nullable TensorView output, long place) {
            reducer.addOwn(slot, ranksBefore, input, 1, position, lengthBytes, output == null, output, place);
        }
    }

    /** Each rank fills in its own part of a tensor that all ranks have room for. */
    static final class Gathering extends Collecting {
        private final TensorPart own;

        /** @param own lies in {@code result} */
        Gathering(Neighbours neighbours, Segments segments, TensorPart own, SegmentQueue result) {
            super(neighbours, segments, result.memory, result);
            this.own = own;
        }

        @Override
        void addOwn(long slot, long position, long lengthBytes, @Nullable TensorView output, long place) {
            own.copyTo(slot, position, lengthBytes);
            if (output != null) {
                output.write(place, null, slot, lengthBytes);
            }
        }
    }
}
