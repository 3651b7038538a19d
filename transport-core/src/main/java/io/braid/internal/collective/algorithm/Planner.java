package io.braid.internal.collective.algorithm;

import static io.braid.internal.collective.algorithm.CallSignature.MAX_PAYLOAD_BYTES;
import static io.braid.internal.collective.algorithm.CallSignature.NO_ROOT;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.algorithm.CallSignature.Kind;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Checks a call's arguments and chooses its algorithm, from nothing that could differ between ranks that agree.
 * Thread-safe; it starts nothing.
 */
public final class Planner {
    private static final int OPS = ReduceOp.values().length;

    private final RankContext context;
    private final int rank;
    private final int size;

    /** Filled without a lock: a reducer's fields are final, and a second one does no harm. */
    private final @Nullable Reducer[] reducers = new Reducer[DataType.values().length * OPS];

    public Planner(RankContext context) {
        this.context = context;
        this.rank = context.rank;
        this.size = context.size;
    }

    public QueuedOperation barrier() {
        CallSignature signature = CallSignature.of(Kind.BARRIER);
        return QueuedOperation.collective(signature, signatureCheck(signature));
    }

    public QueuedOperation allReduce(TensorView input, TensorView output, ReduceOp op) {
        CallSignature signature = CallSignature.of(Kind.ALL_REDUCE, input, op, NO_ROOT);
        checkOutput(signature, input, output, input.count());
        checkOverlap(signature, input, output, input, output);
        Reducer reducer = reducer(input, op);
        if (input.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return QueuedOperation.collective(
                    signature, new RecursiveDoubling.Reducing(context, signature, reducer, input, output, 0));
        }
        if (prefersDoubling(input, 2 * (size - 1))) {
            return inPieces(
                    signature,
                    input,
                    cut -> new RecursiveDoubling.Reducing(
                            context, signature, reducer, cut.apply(input), cut.apply(output), 0));
        }
        return size == 1
                ? singleRank(signature, input, output)
                : pipelined(signature, RingPipeline.allReduce(context, reducer, input, output));
    }

    public QueuedOperation reduce(TensorView input, TensorView output, ReduceOp op, int root) {
        checkRank("the root of reduce", root);
        CallSignature signature = CallSignature.of(Kind.REDUCE, input, op, root);
        if (rank == root) {
            checkOutput(signature, input, output, input.count());
            checkOverlap(signature, input, output, input, output);
        } else {
            checkDistinctPieces(signature, output);
        }
        Reducer reducer = reducer(input, op);
        if (prefersDoubling(input, size - 1)) {
            return inPieces(
                    signature,
                    input,
                    cut -> new RecursiveDoubling.Reducing(
                            context, signature, reducer, cut.apply(input), rank == root ? cut.apply(output) : null, 0));
        }
        return size == 1
                ? singleRank(signature, input, output)
                : pipelined(
                        signature, ChainPipeline.reduce(context, reducer, input, rank == root ? output : null, root));
    }

    public QueuedOperation broadcast(TensorView data, int root) {
        checkRank("the root of broadcast", root);
        CallSignature signature = CallSignature.of(Kind.BROADCAST, data, null, root);
        if (rank != root) {
            checkWritable(signature, data);
        } else {
            checkDistinctPieces(signature, data);
        }
        if (prefersDoubling(data, size - 1)) {
            return inPieces(signature, data, cut -> {
                TensorView piece = cut.apply(data);
                BlockLayout blocks = each -> each > root ? piece.sizeBytes() : 0;
                return rank == root
                        ? new RecursiveDoubling.Concatenating(context, signature, blocks, piece, payload -> {})
                        : new RecursiveDoubling.Concatenating(context, signature, blocks, null, into(piece));
            });
        }
        return size == 1
                ? singleRank(signature, data, data)
                : pipelined(signature, ChainPipeline.broadcast(context, data, root));
    }

    public QueuedOperation allGather(TensorView input, TensorView output) {
        return allGather(CallSignature.of(Kind.ALL_GATHER, input, null, NO_ROOT), input, output);
    }

    public QueuedOperation allGather(TensorView input, TensorView output, long[] counts) {
        if (counts.length != size) {
            throw new UsageException(
                    "allGather was given " + counts.length + " counts for " + size + " ranks: pass one for each rank");
        }
        long[] starts = new long[size + 1];
        for (int each = 0; each < size; each++) {
            if (counts[each] < 0 || counts[each] > output.count() - starts[each]) {
                throw new UsageException("allGather cannot fit the " + counts[each] + " elements of rank " + each
                        + " at index " + starts[each] + " of " + output + ": pass counts that add up to the output's");
            }
            starts[each + 1] = starts[each] + counts[each];
        }
        if (counts[rank] != input.count()) {
            throw new UsageException("allGather has counts[" + rank + "] = " + counts[rank] + ", and rank " + rank
                    + " gives " + input + ": get the counts from allGather(input.count())");
        }
        CallSignature signature =
                CallSignature.of(Kind.ALL_GATHER, output, null, NO_ROOT).withCounts(counts);
        checkOutput(signature, input, output, starts[size]);
        int elementBytes = input.type().sizeBytes();
        return gather(signature, input, output, each -> starts[each] * elementBytes);
    }

    private QueuedOperation allGather(CallSignature signature, TensorView input, TensorView output) {
        checkOutput(signature, input, output, input.count() * size);
        return gather(signature, input, output, BlockLayout.even(output, size));
    }

    public QueuedOperation reduceScatter(TensorView input, TensorView output, ReduceOp op) {
        CallSignature signature = CallSignature.of(Kind.REDUCE_SCATTER, input, op, NO_ROOT);
        checkDivisible(signature, input);
        checkOutput(signature, input, output, input.count() / size);
        checkOverlap(signature, input, output, block(input, rank), output);
        if (input.overlapsItself() && input.overlaps(output)) {
            throw repeatedMemory(signature, input);
        }
        Reducer reducer = reducer(input, op);
        if (input.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return QueuedOperation.collective(
                    signature,
                    new RecursiveDoubling.Reducing(
                            context, signature, reducer, input, output, rank * output.sizeBytes()));
        }
        return size == 1
                ? singleRank(signature, input, output)
                : pipelined(signature, RingPipeline.reduceScatter(context, reducer, input, output));
    }

    public QueuedOperation allToAll(TensorView input, TensorView output) {
        CallSignature signature = CallSignature.of(Kind.ALL_TO_ALL, input, null, NO_ROOT);
        checkDivisible(signature, input);
        checkOutput(signature, input, output, input.count());
        checkOverlap(signature, input, output, input, output);
        long inputBytes = input.sizeBytes();
        if (inputBytes <= MAX_PAYLOAD_BYTES / size) {
            long blockBytes = inputBytes / size;
            return QueuedOperation.collective(
                    signature,
                    new RecursiveDoubling.Concatenating(
                            context, signature, each -> each * inputBytes, input, payload -> {
                                for (int from = 0; from < size; from++) {
                                    output.write(
                                            from * blockBytes,
                                            null,
                                            payload + from * inputBytes + rank * blockBytes,
                                            blockBytes);
                                }
                            }));
        }
        // Ranks whose numbers add up to the step's are partners, so a block is replaced in the step that sends it.
        OperationPhase exchanges = OperationPhase.sequence(size, step -> {
            int partner = Math.floorMod(step - rank, size);
            TensorView sent = block(input, partner);
            TensorView received = block(output, partner);
            return partner == rank
                    ? OperationPhase.local(() -> sent.copyTo(received))
                    : new PairwiseExchange(context, context.member(partner), sent, received);
        });
        return QueuedOperation.collective(signature, signatureCheck(signature).then(exchanges));
    }

    public QueuedOperation send(TensorView data, int destination) {
        checkRank("the destination of send", destination);
        Peer peer = context.member(destination);
        PointToPoint send = new PointToPoint(context, data, peer, true);
        return QueuedOperation.send(peer, send.description(), send);
    }

    public QueuedOperation receive(TensorView data, int source) {
        checkRank("the source of receive", source);
        Peer peer = context.member(source);
        PointToPoint receive = new PointToPoint(context, data, peer, false);
        checkWritable(receive.description(), data);
        return QueuedOperation.receive(peer, receive.description(), receive);
    }

    /** A barrier that begins only after {@code first}. */
    public QueuedOperation barrierAfter(OperationPhase first, String description) {
        return QueuedOperation.collective(description, first.then(signatureCheck(CallSignature.of(Kind.BARRIER))));
    }

    /** The allGather of a split, which does not match a caller's own allGather. */
    public QueuedOperation split(TensorView input, TensorView output) {
        return allGather(CallSignature.of(Kind.SPLIT), input, output);
    }

    private RecursiveDoubling signatureCheck(CallSignature signature) {
        return new RecursiveDoubling.Concatenating(context, signature);
    }

    private QueuedOperation gather(CallSignature signature, TensorView input, TensorView output, BlockLayout blocks) {
        TensorView own = output.slice(blocks.startBytes(rank) / input.type().sizeBytes(), input.count());
        checkOverlap(signature, input, output, input, own);
        if (output.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return QueuedOperation.collective(
                    signature, new RecursiveDoubling.Concatenating(context, signature, blocks, input, into(output)));
        }
        if (size == 1) {
            return singleRank(signature, input, output);
        }
        // The own block is written only once the ranks agree, and before the ring's first send.
        RecursiveDoubling agreed =
                new RecursiveDoubling.Concatenating(context, signature, each -> 0, null, payload -> input.copyTo(own));
        return QueuedOperation.collective(signature, agreed.before(RingPipeline.allGather(context, blocks, output)));
    }

    private QueuedOperation pipelined(CallSignature signature, Pipeline pipeline) {
        return QueuedOperation.collective(signature, signatureCheck(signature).before(pipeline));
    }

    private static QueuedOperation singleRank(CallSignature signature, TensorView input, TensorView output) {
        return QueuedOperation.collective(signature, OperationPhase.local(() -> input.copyTo(output)));
    }

    /** Whether a few doublings beat a pipeline's steps. A full message counts as two empty ones. */
    private boolean prefersDoubling(TensorView data, int pipelineSteps) {
        long pieces = Pipeline.ceilDiv(data.sizeBytes(), MAX_PAYLOAD_BYTES);
        return pieces <= 1 || (size > 1 && 2 * pieces * RecursiveDoubling.steps(size) <= pipelineSteps);
    }

    /** @param piece makes the phase for one piece, given the function that cuts that piece from a tensor */
    private static QueuedOperation inPieces(
            CallSignature signature, TensorView data, Function<UnaryOperator<TensorView>, OperationPhase> piece) {
        long each = MAX_PAYLOAD_BYTES / data.type().sizeBytes();
        int pieces = (int) Math.max(1, Pipeline.ceilDiv(data.count(), each));
        return QueuedOperation.collective(
                signature,
                OperationPhase.sequence(
                        pieces,
                        index -> piece.apply(
                                view -> view.slice(index * each, Math.min(each, view.count() - index * each)))));
    }

    private static RecursiveDoubling.Concatenating.Sink into(TensorView output) {
        return payload -> output.write(0, null, payload, output.sizeBytes());
    }

    private TensorView block(TensorView data, int owner) {
        long count = data.count() / size;
        return data.slice(owner * count, count);
    }

    @SuppressWarnings("EnumOrdinal")
    private Reducer reducer(TensorView data, ReduceOp op) {
        int index =
                data.type().ordinal() * OPS + Objects.requireNonNull(op, "op").ordinal();
        Reducer reducer = reducers[index];
        if (reducer == null) {
            reducer = new Reducer(data.type(), op, size);
            reducers[index] = reducer;
        }
        return reducer;
    }

    private void checkRank(String role, int other) {
        if (other < 0 || other >= size) {
            throw new UsageException(role + " is " + other + ": give a rank from 0 to " + (size - 1));
        }
    }

    private void checkDivisible(CallSignature call, TensorView input) {
        if (input.count() % size != 0) {
            throw new UsageException(call + " cannot be cut into " + size + " equal blocks: pad it to a multiple of "
                    + size + " elements");
        }
    }

    private static void checkOutput(CallSignature call, TensorView input, TensorView output, long count) {
        if (output.type() != input.type() || output.count() != count) {
            throw new UsageException(
                    "the output of " + call + " is " + output + ": pass " + input.type() + "[" + count + "]");
        }
        checkWritable(call, output);
    }

    private static void checkWritable(Object call, TensorView output) {
        if (output.isReadOnly()) {
            throw new UsageException(call + " cannot write to a read-only buffer: pass a writable one");
        }
        checkDistinctPieces(call, output);
    }

    /** Ranks that do not write the tensor check it too, so that a program which all ranks run is refused on all. */
    private static void checkDistinctPieces(Object call, TensorView output) {
        if (output.overlapsItself()) {
            throw repeatedMemory(call, output);
        }
    }

    private static UsageException repeatedMemory(Object call, TensorView tensor) {
        return new UsageException(call + " cannot write to " + tensor + ", whose pieces overlap: name memory that is"
                + " shared, such as tied weights, only once in Tensor.concat");
    }

    /** In place means that {@code inputPart} and {@code outputPart} are the same memory. */
    private static void checkOverlap(
            CallSignature call, TensorView input, TensorView output, TensorView inputPart, TensorView outputPart) {
        if (!inputPart.isSameMemory(outputPart) && input.overlaps(output)) {
            throw new UsageException("the input and output of " + call + " overlap: pass separate memory, or for an"
                    + " operation in place the same elements (this rank's block, where the lengths differ)");
        }
    }
}
