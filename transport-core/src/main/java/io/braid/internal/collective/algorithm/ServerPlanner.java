package io.braid.internal.collective.algorithm;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.pipeline.PipelinePlanner;
import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether an allReduce goes through reduction servers, for the driving thread. Only the hosts' leaders are the
 * servers' clients, so the other ranks learn that with the signature.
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
                    : pipelines.allReduceThroughServers(
                            client, vote -> minimum(leaders, signature, vote), reducer, input, output);
        }));
    }

    private OperationPhase minimum(RankContext.Roster ranks, CallSignature signature, long[] numbers) {
        TensorView view = TensorView.ofArray(numbers, numbers.length, DataType.INT64);
        return new RecursiveDoubling.Reducing(context, ranks, signature, minimum, view, view, 0);
    }
}
