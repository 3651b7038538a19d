package io.braid.internal.collective.algorithm;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import org.jspecify.annotations.Nullable;

/**
 * Puts an allReduce through reduction servers together, for the driving thread. It has the stages of {@link
 * PipelinePlanner}, with the servers in place of the ring. Only the leaders are the servers' clients, so they tell the
 * other ranks whether the servers are in use, and how far they got. The ring does what is left.
 */
final class ServerPlanner {
    private final RankContext context;
    private final PipelinePlanner pipelines;
    private final @Nullable ReductionClient client;
    private final Reducer minimum;
    private final RankContext.Roster leaders;

    /** The same on all ranks between operations. */
    private boolean abandoned;

    /** @param client null except on a leader, and on all ranks if the ring would be faster */
    ServerPlanner(RankContext context, PipelinePlanner pipelines, @Nullable ReductionClient client) {
        this.context = context;
        this.pipelines = pipelines;
        this.client = client;
        this.minimum = new Reducer(DataType.INT64, ReduceOp.MIN, context.size);
        this.leaders = context.roster(context.isLeader() ? context.placement.leaders() : new int[] {context.rank});
    }

    boolean isAbandoned() {
        return abandoned;
    }

    /** It begins with the check of the signature. */
    OperationPhase allReduce(CallSignature signature, Reducer reducer, TensorView input, TensorView output) {
        long[] inUse = {context.isLeader() && (client == null || client.hasGivenUp()) ? 0 : 1};
        return minimum(context.everyone(), signature, inUse).then(OperationPhase.whenDue(() -> {
            abandoned = inUse[0] == 0;
            return abandoned
                    ? pipelines.allReduce(reducer, input, output)
                    : throughServers(signature, reducer, input, output);
        }));
    }

    private OperationPhase throughServers(
            CallSignature signature, Reducer reducer, TensorView input, TensorView output) {
        Segments.Consecutive segments =
                new Segments.Consecutive(input.sizeBytes(), pipelines.segmentBytes(input.sizeBytes()));
        SegmentQueue sums = pipelines.hostSums(input, output);
        SegmentQueue results = SegmentQueue.into(output, 0);
        ServerStage servers = client == null
                ? null
                : new ServerStage(
                        context, client, vote -> minimum(leaders, signature, vote), reducer, segments, sums, results);
        long[] finished = {0};
        return PipelinePlanner.stages(
                        pipelines.reduceToLeader(segments, reducer, input, sums),
                        servers,
                        pipelines.spreadFromLeader(segments, results, new TensorPart(output, 0)))
                .then(OperationPhase.local(() -> finished[0] = servers == null ? 0 : servers.finish()))
                .then(ChainPipeline.broadcast(context.fromLeader, view(finished)))
                .then(OperationPhase.whenDue(() -> restOnRing(reducer, sums.memory, output, finished[0])));
    }

    private OperationPhase restOnRing(Reducer reducer, TensorView sums, TensorView output, long finished) {
        long left = output.count() - finished;
        return left == 0
                ? () -> OperationPhase.Progress.DONE
                : pipelines.allReduceOfHostSums(reducer, sums.slice(finished, left), output.slice(finished, left));
    }

    private OperationPhase minimum(RankContext.Roster ranks, CallSignature signature, long[] numbers) {
        TensorView view = view(numbers);
        return new RecursiveDoubling.Reducing(context, ranks, signature, minimum, view, view, 0);
    }

    private static TensorView view(long[] numbers) {
        return TensorView.ofArray(numbers, numbers.length, DataType.INT64);
    }
}
