package io.braid.internal.collective.pipeline;

import io.braid.collective.DataType;
import io.braid.internal.collective.pipeline.RingPipeline.Schedule;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Puts pipelines together for large operations. AllReduce, reduceScatter and allGather have three stages, which run
 * side by side and hand over one segment at a time, so that the links between the hosts never wait for long:
 *
 * <pre>
 *  rank 2 --> rank 1 --> leader    a chain collects the host's input, in the order in which the ring needs it
 *  host 0 --> host 1 --> host 2    the leaders run the ring
 *  leader --> rank 1 --> rank 2    a chain spreads the results
 * </pre>
 *
 * A rank that is alone on its host has no chains.
 */
public final class PipelinePlanner {
    /** The chains fill and drain while the hosts' links are idle, so that should be a small part of their work. */
    private static final int SEGMENTS_FOR_EACH_HOP = 16;

    private static final int MIN_SEGMENT_BYTES = 32 << 10;

    private final RankContext context;
    private final Placement placement;

    public PipelinePlanner(RankContext context) {
        this.context = context;
        this.placement = context.placement;
    }

    public OperationPhase allReduce(Reducer reducer, TensorView input, TensorView output) {
        Schedule schedule = allReduceSchedule(input);
        SegmentQueue sums = hostSums(input, output);
        return ringInto(output, schedule, reducer, sums, reduceToLeader(schedule.inputs(), reducer, input, sums));
    }

    /**
     * With the servers in place of the ring, which does what they leave unfinished. For the driving thread.
     *
     * @param client null except on a leader
     * @param vote makes the phase that replaces each number with its minimum over the leaders
     */
    public OperationPhase allReduceThroughServers(
            @Nullable ReductionClient client,
            Function<long[], OperationPhase> vote,
            Reducer reducer,
            TensorView input,
            TensorView output) {
        Segments.Consecutive segments = new Segments.Consecutive(input.sizeBytes(), segmentBytes(input.sizeBytes()));
        SegmentQueue sums = hostSums(input, output);
        SegmentQueue results = SegmentQueue.into(output, 0);
        ServerStage servers =
                client == null ? null : new ServerStage(context, client, vote, reducer, segments, sums, results);
        long[] finished = {0};
        return stages(
                        reduceToLeader(segments, reducer, input, sums),
                        servers,
                        spreadFromLeader(segments, results, new TensorPart(output, 0)))
                .then(OperationPhase.local(() -> finished[0] = servers == null ? 0 : servers.finish()))
                .then(ChainPipeline.broadcast(context.fromLeader, TensorView.ofArray(finished, 1, DataType.INT64)))
                .then(OperationPhase.whenDue(() -> restOnRing(reducer, sums.memory, output, finished[0])));
    }

    /** For the driving thread. */
    public OperationPhase reduceScatter(Reducer reducer, TensorView input, BlockLayout blocks, TensorView output) {
        TensorView byHost = placement.byHost(input, blocks);
        BlockLayout hostBlocks = placement.hostBlocks(blocks);
        Schedule schedule = schedule(hostBlocks, true, false);
        TensorPart own = ownPart(output, blocks, hostBlocks);
        boolean leadsOthers = context.hostRanks > 1 && context.isLeader();
        SegmentQueue sums = leadsOthers ? SegmentQueue.into(context.hostInputs) : SegmentQueue.of(byHost);
        SegmentQueue results =
                leadsOthers ? SegmentQueue.into(context.hostResults) : SegmentQueue.into(output, own.startBytes());
        return stages(
                reduceToLeader(schedule.inputs(), reducer, byHost, sums),
                ring(schedule, reducer, sums, results),
                spreadFromLeader(schedule.results(), results, own));
    }

    /** Fills the blocks of the other ranks, from an output that holds this rank's own. */
    public OperationPhase allGather(BlockLayout blocks, TensorView output) {
        TensorView byHost = placement.byHost(output, blocks);
        BlockLayout hostBlocks = placement.hostBlocks(blocks);
        Schedule schedule = schedule(hostBlocks, false, true);
        if (context.hostRanks == 1) {
            return ringInto(byHost, schedule, null, SegmentQueue.of(byHost), null);
        }
        SegmentQueue gathered = SegmentQueue.into(byHost, 0);
        TensorPart own = ownPart(blocks.block(output, context.rank), blocks, hostBlocks);
        Pipeline gathering = new ChainPipeline.Gathering(context.toLeader, schedule.inputs(), own, gathered);
        return ringInto(byHost, schedule, null, gathered, gathering);
    }

    /** The output is null on all ranks but the root. */
    public OperationPhase reduce(Reducer reducer, TensorView input, @Nullable TensorView output, int root) {
        return new ChainPipeline.Reducing(
                context.chain(placement.chainTo(root)),
                new Segments.Consecutive(input.sizeBytes(), context.segmentBytes),
                reducer,
                input,
                output == null ? null : SegmentQueue.into(output, 0));
    }

    public OperationPhase broadcast(TensorView data, int root) {
        return ChainPipeline.broadcast(context.chain(placement.chainFrom(root)), data);
    }

    /** A transfer to or from one other rank, within a collective. */
    public OperationPhase direct(TensorView data, int other, boolean sending) {
        return ChainPipeline.broadcast(
                sending ? context.chain(context.rank, other) : context.chain(other, context.rank), data);
    }

    public OperationPhase exchange(int partner, TensorView input, TensorView output) {
        return new PairwiseExchange(context, context.member(partner), input, output);
    }

    /** A transfer that runs beside the collectives, and so brings {@link #pointToPointBytes} of its own memory. */
    public OperationPhase pointToPoint(TensorView data, Peer peer, boolean sending, long scratch) {
        Peer from = sending ? null : peer;
        Peer to = sending ? peer : null;
        return ChainPipeline.broadcast(
                new Neighbours(context.links, LinkPurpose.POINT_TO_POINT, from, to, 0, context.slots.at(scratch)),
                data);
    }

    public long pointToPointBytes(TensorView data) {
        return Math.min(data.sizeBytes(), context.slots.sizeBytes());
    }

    private OperationPhase restOnRing(Reducer reducer, TensorView sums, TensorView output, long finished) {
        long left = output.count() - finished;
        if (left == 0) {
            return () -> OperationPhase.Progress.DONE;
        }
        TensorView rest = sums.slice(finished, left);
        return ringInto(output.slice(finished, left), allReduceSchedule(rest), reducer, SegmentQueue.of(rest), null);
    }

    /** Where a leader finds its host's share of an allReduce. */
    private SegmentQueue hostSums(TensorView input, TensorView output) {
        return context.hostRanks == 1 ? SegmentQueue.of(input) : SegmentQueue.into(output, 0);
    }

    private @Nullable Pipeline reduceToLeader(Segments segments, Reducer reducer, TensorView input, SegmentQueue sums) {
        return context.hostRanks == 1
                ? null
                : new ChainPipeline.Reducing(context.toLeader, segments, reducer, input, sums);
    }

    private @Nullable Pipeline spreadFromLeader(Segments segments, SegmentQueue results, TensorPart output) {
        return context.hostRanks == 1
                ? null
                : new ChainPipeline.Spreading(context.fromLeader, segments, results, output);
    }

    /** The same on all ranks. */
    private long segmentBytes(long dataBytes) {
        int hops = placement.mostRanksOnAHost() - 1;
        long wantedBytes = hops == 0 ? Long.MAX_VALUE : dataBytes / SEGMENTS_FOR_EACH_HOP / hops & -64;
        return Math.min(context.segmentBytes, Math.max(MIN_SEGMENT_BYTES, wantedBytes));
    }

    /** Runs the stages that this rank takes part in. */
    private static OperationPhase stages(@Nullable OperationPhase... stages) {
        List<OperationPhase> own = new ArrayList<>(stages.length);
        for (OperationPhase stage : stages) {
            if (stage != null) {
                own.add(stage);
            }
        }
        return own.size() == 1 ? own.get(0) : new ParallelPhases(own);
    }

    /** The stages of an operation that gives every rank the whole result. */
    private OperationPhase ringInto(
            TensorView output,
            Schedule schedule,
            @Nullable Reducer reducer,
            SegmentQueue inputs,
            @Nullable Pipeline collecting) {
        SegmentQueue results = SegmentQueue.into(output, 0);
        return stages(
                collecting,
                ring(schedule, reducer, inputs, results),
                spreadFromLeader(schedule.results(), results, new TensorPart(output, 0)));
    }

    private @Nullable Pipeline ring(
            Schedule schedule, @Nullable Reducer reducer, SegmentQueue inputs, SegmentQueue results) {
        return context.isLeader() ? new RingPipeline(context, schedule, reducer, inputs, results) : null;
    }

    private Schedule allReduceSchedule(TensorView data) {
        return schedule(BlockLayout.even(data, placement.hosts()), true, true);
    }

    private Schedule schedule(BlockLayout hostBlocks, boolean reduces, boolean gathers) {
        int hosts = placement.hosts();
        long segmentBytes = segmentBytes(hostBlocks.startBytes(hosts));
        return new Schedule(
                Segments.Batched.of(hostBlocks, hosts, context.host, segmentBytes, context.segmentsInFlight),
                reduces,
                gathers);
    }

    private TensorPart ownPart(TensorView block, BlockLayout blocks, BlockLayout hostBlocks) {
        return new TensorPart(
                block, hostBlocks.startBytes(context.host) + placement.offsetOnHostBytes(context.rank, blocks));
    }
}
