package io.braid.internal.collective.algorithm;

import static io.braid.internal.collective.algorithm.Arguments.checkDistinctPieces;
import static io.braid.internal.collective.algorithm.Arguments.checkDivisible;
import static io.braid.internal.collective.algorithm.Arguments.checkInPlaceBlock;
import static io.braid.internal.collective.algorithm.Arguments.checkOutput;
import static io.braid.internal.collective.algorithm.Arguments.checkOverlap;
import static io.braid.internal.collective.algorithm.Arguments.checkRank;
import static io.braid.internal.collective.algorithm.Arguments.checkWritable;
import static io.braid.internal.collective.algorithm.CallSignature.MAX_PAYLOAD_BYTES;
import static io.braid.internal.collective.algorithm.CallSignature.NO_ROOT;
import static io.braid.internal.collective.algorithm.RecursiveDoubling.signatureCheck;
import static io.braid.internal.util.Exceptions.notNull;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.algorithm.CallSignature.Kind;
import io.braid.internal.collective.algorithm.RecursiveDoubling.Concatenating;
import io.braid.internal.collective.algorithm.RecursiveDoubling.Reducing;
import io.braid.internal.collective.pipeline.BlockLayout;
import io.braid.internal.collective.pipeline.PipelinePlanner;
import io.braid.internal.collective.pipeline.Placement;
import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.IntegerAverage;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.reduction.ReductionSettings;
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
    private final Placement placement;
    private final PipelinePlanner pipelines;
    private final @Nullable ServerPlanner servers;
    private final int rank;
    private final int size;

    /** Filled without a lock: a reducer's fields are final, and a second one does no harm. */
    private final @Nullable Reducer[] reducers = new Reducer[DataType.values().length * OPS];

    /** @param client null unless this rank leads its host, and the servers would beat the ring */
    public Planner(RankContext context, boolean namesServers, @Nullable ReductionClient client) {
        this.context = context;
        this.placement = context.placement;
        this.pipelines = new PipelinePlanner(context);
        this.servers = namesServers ? new ServerPlanner(context, pipelines, client) : null;
        this.rank = context.rank;
        this.size = context.size;
    }

    public DirectPlanner direct() {
        return new DirectPlanner(context, pipelines);
    }

    public BytesPlanner bytes() {
        return new BytesPlanner(this, rank, size);
    }

    public QueuedOperation barrier() {
        CallSignature signature = CallSignature.of(Kind.BARRIER);
        return QueuedOperation.collective(signature, signatureCheck(context, signature));
    }

    public QueuedOperation allReduce(TensorView input, TensorView output, ReduceOp op) {
        CallSignature signature = CallSignature.of(Kind.ALL_REDUCE, input, op, NO_ROOT);
        checkOutput(signature, input, output, input.count());
        checkOverlap(signature, input, output, input, output);
        return QueuedOperation.collective(
                signature,
                IntegerAverage.isNeeded(input.type(), op)
                        ? integerAverage(signature, input, output, 0)
                        : allReduce(signature, input, output, op));
    }

    private OperationPhase allReduce(CallSignature signature, TensorView input, TensorView output, ReduceOp op) {
        Reducer reducer = reducer(input, op);
        if (input.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return new Reducing(context, signature, reducer, input, output);
        }
        if (size == 1) {
            return OperationPhase.local(() -> input.copyTo(output));
        }
        if (servers != null && input.sizeBytes() >= ReductionSettings.MIN_ALLREDUCE_BYTES) {
            // Whether they still serve is known only when the operation's turn comes.
            return OperationPhase.whenDue(() -> servers.isAbandoned()
                    ? signatureCheck(context, signature).before(pipelines.allReduce(reducer, input, output))
                    : servers.allReduce(signature, reducer, input, output));
        }
        if (prefersDoubling(input, 2 * (placement.hosts() - 1 + placement.mostRanksOnAHost() - 1))) {
            return inPieces(
                    input, cut -> new Reducing(context, signature, reducer, cut.apply(input), cut.apply(output)));
        }
        return signatureCheck(context, signature).before(pipelines.allReduce(reducer, input, output));
    }

    /**
     * An allReduce of wide sums, a piece at a time, of which each rank keeps what it wants.
     *
     * @param output gets the averages from index {@code outputFrom} of the input on
     */
    private OperationPhase integerAverage(
            CallSignature signature, TensorView input, TensorView output, long outputFrom) {
        int each = (int) Math.max(1, Math.min(input.count(), IntegerAverage.MAX_COUNT));
        int pieces = (int) pieces(input.count(), each);
        // The wide copy is made when the operation is due, as many may be queued.
        return OperationPhase.whenDue(() -> {
            IntegerAverage average = new IntegerAverage(input.type(), each, size);
            return OperationPhase.sequence(pieces, index -> {
                long start = (long) index * each;
                long end = Math.min(start + each, input.count());
                long first = Math.max(start, outputFrom);
                long kept = Math.min(end, outputFrom + output.count()) - first;
                TensorView sums = average.widen(input.slice(start, end - start));
                OperationPhase summing = allReduce(signature, sums, sums, ReduceOp.SUM);
                return kept <= 0
                        ? summing
                        : summing.then(OperationPhase.local(
                                () -> average.divide((int) (first - start), output.slice(first - outputFrom, kept))));
            });
        });
    }

    public QueuedOperation reduce(TensorView input, @Nullable TensorView given, ReduceOp op, int root) {
        checkRank("the root of reduce", root, size);
        CallSignature signature = CallSignature.of(Kind.REDUCE, input, op, root);
        TensorView output = rank == root ? notNull(given, "the root's output") : null;
        if (output != null) {
            checkOutput(signature, input, output, input.count());
            checkOverlap(signature, input, output, input, output);
        } else if (given != null) {
            checkDistinctPieces(signature, given);
        }
        if (IntegerAverage.isNeeded(input.type(), op)) {
            return QueuedOperation.collective(
                    signature, integerAverage(signature, input, output == null ? input.slice(0, 0) : output, 0));
        }
        Reducer reducer = reducer(input, op);
        if (prefersDoubling(input, size - 1)) {
            return QueuedOperation.collective(
                    signature,
                    inPieces(
                            input,
                            cut -> new Reducing(
                                    context,
                                    signature,
                                    reducer,
                                    cut.apply(input),
                                    output == null ? null : cut.apply(output))));
        }
        if (size == 1 && output != null) {
            return singleRank(signature, input, output);
        }
        return pipelined(signature, pipelines.reduce(reducer, input, output, root));
    }

    public QueuedOperation broadcast(TensorView data, int root) {
        checkRank("the root of broadcast", root, size);
        return broadcast(CallSignature.of(Kind.BROADCAST, data, null, root), data, root);
    }

    QueuedOperation broadcast(CallSignature signature, TensorView data, int root) {
        if (rank != root) {
            checkWritable(signature, data);
        } else {
            checkDistinctPieces(signature, data);
        }
        if (prefersDoubling(data, size - 1)) {
            return QueuedOperation.collective(signature, inPieces(data, cut -> {
                TensorView piece = cut.apply(data);
                BlockLayout blocks = each -> each > root ? piece.sizeBytes() : 0;
                return rank == root
                        ? new Concatenating(context, signature, blocks, piece, null, 0)
                        : new Concatenating(context, signature, blocks, null, piece, 0);
            }));
        }
        return pipelined(signature, pipelines.broadcast(data, root));
    }

    public QueuedOperation allGather(TensorView input, TensorView output) {
        return allGather(CallSignature.of(Kind.ALL_GATHER, input, null, NO_ROOT), input, output);
    }

    public QueuedOperation allGather(TensorView input, TensorView output, long[] counts) {
        BlockLayout blocks = Arguments.layout("allGather", "counts", counts, output, size);
        if (counts[rank] != input.count()) {
            throw new UsageException("allGather has counts[" + rank + "] = " + counts[rank] + ", and rank " + rank
                    + " gives " + input + ": get the counts from allGather(input.count())");
        }
        CallSignature signature =
                CallSignature.of(Kind.ALL_GATHER, output, null, NO_ROOT).withCounts(counts);
        checkOutput(signature, input, output, output.count());
        return allGather(signature, input, output, blocks);
    }

    QueuedOperation allGather(CallSignature signature, TensorView input, TensorView output) {
        checkOutput(signature, input, output, input.count() * size);
        return allGather(signature, input, output, BlockLayout.even(output, size));
    }

    public QueuedOperation reduceScatter(TensorView input, TensorView output, ReduceOp op) {
        CallSignature signature = CallSignature.of(Kind.REDUCE_SCATTER, input, op, NO_ROOT);
        checkDivisible(signature, input, size, true);
        checkOutput(signature, input, output, input.count() / size);
        return reduceScatter(signature, input, BlockLayout.even(input, size), output, op);
    }

    public QueuedOperation reduceScatter(TensorView input, TensorView output, long[] counts, ReduceOp op) {
        BlockLayout blocks = Arguments.layout("reduceScatter", "counts", counts, input, size);
        CallSignature signature =
                CallSignature.of(Kind.REDUCE_SCATTER, input, op, NO_ROOT).withCounts(counts);
        checkOutput(signature, input, output, counts[rank]);
        return reduceScatter(signature, input, blocks, output, op);
    }

    private QueuedOperation reduceScatter(
            CallSignature signature, TensorView input, BlockLayout blocks, TensorView output, ReduceOp op) {
        checkInPlaceBlock(signature, input, blocks.block(input, rank), output);
        long startBytes = blocks.startBytes(rank);
        if (IntegerAverage.isNeeded(input.type(), op)) {
            return QueuedOperation.collective(
                    signature,
                    integerAverage(
                            signature, input, output, startBytes / input.type().sizeBytes()));
        }
        Reducer reducer = reducer(input, op);
        if (input.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return QueuedOperation.collective(
                    signature,
                    new Reducing(context, context.everyone(), signature, reducer, input, output, startBytes));
        }
        // Only the driving thread may take the slots in which a leader holds its host's sums.
        return size == 1
                ? singleRank(signature, input, output)
                : QueuedOperation.collective(
                        signature,
                        OperationPhase.whenDue(() -> signatureCheck(context, signature)
                                .before(pipelines.reduceScatter(reducer, input, blocks, output))));
    }

    public QueuedOperation send(TensorView data, int destination) {
        return transfer(CallSignature.of(Kind.POINT_TO_POINT, data, null, NO_ROOT), data, destination, true);
    }

    public QueuedOperation receive(TensorView data, int source) {
        return transfer(CallSignature.of(Kind.POINT_TO_POINT, data, null, NO_ROOT), data, source, false);
    }

    QueuedOperation transfer(CallSignature signature, TensorView data, int other, boolean sending) {
        checkRank(sending ? "the destination of send" : "the source of receive", other, size);
        PointToPoint.Call call = new PointToPoint.Call(signature, context.member(other), sending);
        if (!sending) {
            checkWritable(call, data);
        }
        return QueuedOperation.transfer(call.peer(), sending, call, new PointToPoint(context, pipelines, call, data));
    }

    /** A barrier that begins only after {@code first}. */
    public QueuedOperation barrierAfter(OperationPhase first, String description) {
        return QueuedOperation.collective(
                description, first.then(signatureCheck(context, CallSignature.of(Kind.BARRIER))));
    }

    private QueuedOperation allGather(
            CallSignature signature, TensorView input, TensorView output, BlockLayout blocks) {
        TensorView own = blocks.block(output, rank);
        checkOverlap(signature, input, output, input, own);
        if (output.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return QueuedOperation.collective(
                    signature, new Concatenating(context, signature, blocks, input, output, 0));
        }
        if (size == 1) {
            return singleRank(signature, input, output);
        }
        // The own block is written only once the ranks agree, and before the ring's first send.
        RecursiveDoubling agreed = new Concatenating(context, signature, each -> 0, null, null, 0) {
            @Override
            void unload(long payload) {
                input.copyTo(own);
            }
        };
        return QueuedOperation.collective(signature, agreed.before(pipelines.allGather(blocks, output)));
    }

    private QueuedOperation pipelined(CallSignature signature, OperationPhase pipeline) {
        return QueuedOperation.collective(
                signature, signatureCheck(context, signature).before(pipeline));
    }

    private static QueuedOperation singleRank(CallSignature signature, TensorView input, TensorView output) {
        return QueuedOperation.collective(signature, OperationPhase.local(() -> input.copyTo(output)));
    }

    /**
     * Whether a few doublings beat a pipeline's steps. A full message counts as an empty one, and as one more for each
     * rank that shares the link.
     */
    private boolean prefersDoubling(TensorView data, int pipelineSteps) {
        long pieces = pieces(data.sizeBytes(), MAX_PAYLOAD_BYTES);
        long doublingSteps = (1 + placement.mostRanksOnAHost()) * pieces * RecursiveDoubling.steps(size);
        return pieces <= 1 || (size > 1 && doublingSteps <= pipelineSteps);
    }

    /** @param piece makes the phase for one piece, given the function that cuts that piece from a tensor */
    private static OperationPhase inPieces(TensorView data, Function<UnaryOperator<TensorView>, OperationPhase> piece) {
        long each = MAX_PAYLOAD_BYTES / data.type().sizeBytes();
        int pieces = (int) pieces(data.count(), each);
        return OperationPhase.sequence(
                pieces,
                index -> piece.apply(view -> view.slice(index * each, Math.min(each, view.count() - index * each))));
    }

    /** At least one. */
    private static long pieces(long total, long each) {
        return Math.max(1, (total + each - 1) / each);
    }

    @SuppressWarnings("EnumOrdinal")
    private Reducer reducer(TensorView data, ReduceOp op) {
        DataType type = data.type();
        int index = type.ordinal() * OPS + notNull(op, "the reduction").ordinal();
        Reducer reducer = reducers[index];
        if (reducer == null) {
            reducer = new Reducer(type, op, size);
            reducers[index] = reducer;
        }
        return reducer;
    }
}
