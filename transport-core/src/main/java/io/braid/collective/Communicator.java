package io.braid.collective;

import static io.braid.internal.util.Exceptions.notNull;

import io.braid.Settings;
import io.braid.internal.collective.algorithm.BytesPlanner;
import io.braid.internal.collective.algorithm.DirectPlanner;
import io.braid.internal.collective.algorithm.Planner;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.HostsFile;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.config.Config;
import io.braid.internal.rendezvous.Formation;
import io.braid.internal.rendezvous.LateJoin;
import io.braid.internal.stats.ObservedEngine;
import io.braid.internal.stats.ProcessCounter;
import io.braid.internal.util.Deadline;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One rank's membership of a group, and the operations that the group does together.
 *
 * <pre>{@code
 * try (Communicator world = Communicator.fromEnvironment()) {
 *     float[] gradients = compute(world.rank(), world.size());
 *     world.allReduce(gradients, ReduceOp.SUM);
 * }
 * }</pre>
 *
 * <p>Every rank starts the same collectives in the same order, blocking or not, and they run in that order. Ranks that
 * disagree on operation, type or length all get a {@link RankMismatchException} that shows both sides. Sends and
 * receives run beside the collectives, and match in order for each pair of ranks. Results have the same bits on every
 * rank, and in every run with the same settings and the same ranks on each host. Only which NaN results from two different NaNs can
 * differ between runs.
 *
 * <p>Failures are unchecked {@link io.braid.BraidException}s. A bad argument starts nothing and harms nothing. Any
 * other failure, a blocking call's interruption and {@code BRAID_OPERATION_TIMEOUT} included, ends the communicator on
 * all ranks: unfinished outputs are undefined, no tensor is touched again, and {@link #shrink} and {@link #close} are
 * all that is left. Thread-safe, and several ranks may live in one JVM.
 */
public final class Communicator implements AutoCloseable {
    private final Group group;
    private final Config config;
    private final LateJoin lateJoin;
    private final Planner plan;
    private final DirectPlanner direct;
    private final BytesPlanner bytes;

    /** False for a sub-group, and for what is made from one. */
    private final boolean wholeJob;

    Communicator(Group group, Config config, boolean wholeJob) {
        this.wholeJob = wholeJob;
        this.config = config;
        this.lateJoin = new LateJoin(config);
        this.group = group;
        this.plan = group.planner();
        this.direct = plan.direct();
        this.bytes = plan.bytes();
        if (group.engine() instanceof ObservedEngine observed) {
            observed.observe(group.rank(), group.driver().times());
        }
        if (wholeJob) {
            HostsFile.write(config, group);
        }
    }

    /** The communicator that takes this one's place, in the metrics too. */
    private Communicator successor(Group next) {
        if (group.engine() instanceof ObservedEngine observed) {
            observed.onSuccessor(
                    group.driver().times(), next.rank(), next.driver().times());
        }
        return new Communicator(next, config, wholeJob);
    }

    /**
     * Joins the job that {@code braid run}, torchrun, Open MPI's {@code mpirun}, MPICH's {@code mpiexec} or Slurm's
     * {@code srun} started, and waits for its other ranks. With {@code BRAID_JOIN=on} it waits instead for a running
     * job's {@link #grow}.
     *
     * @throws io.braid.WaitTimeoutException after {@code BRAID_JOIN_TIMEOUT}, with the ranks that are missing
     */
    public static Communicator fromEnvironment() {
        return fromSettings(Settings.fromEnvironment());
    }

    /**
     * As {@link #fromEnvironment()}, with settings given in code. Only another launcher's variables, such as {@code
     * SLURM_PROCID}, still come from the environment. With no launcher, set {@code BRAID_RANK}, {@code
     * BRAID_WORLD_SIZE}, {@code BRAID_RENDEZVOUS} and {@code BRAID_JOB_SECRET}.
     */
    public static Communicator fromSettings(Settings settings) {
        Config config = withLauncher(settings);
        return new Communicator(Formation.atRendezvous(config), config, true);
    }

    /** Forms a group of {@code size} ranks through the caller's own all-gather, with no rendezvous port. */
    public static Communicator form(int rank, int size, Exchange exchange, Settings settings) {
        Config config = withLauncher(settings);
        return new Communicator(Formation.through(notNull(exchange, "the exchange"), rank, size, config), config, true);
    }

    /** This rank's number, from 0 to {@code size() - 1}. */
    public int rank() {
        return group.rank();
    }

    /** The number of ranks. */
    public int size() {
        return group.size();
    }

    /**
     * This process's number on its host, for example to choose a GPU: {@code BRAID_LOCAL_RANK}, or else its place among
     * the job's ranks with the same address. A communicator that is made from this one has the same.
     */
    public int localRank() {
        return group.localRank();
    }

    /** Whether operations can still run: false once the group has failed, or this communicator is closed. */
    public boolean isUsable() {
        return !group.isStopped();
    }

    /** This rank's counters and the times of its operations so far. Any thread may ask, also after a failure. */
    public Metrics metrics() {
        Map<String, Metrics.Timing> timings = new HashMap<>();
        group.driver()
                .times()
                .snapshot()
                .forEach((method, sums) -> timings.put(
                        method,
                        new Metrics.Timing(
                                sums.count(), Duration.ofNanos(sums.totalNs()), Duration.ofNanos(sums.longestNs()))));
        return new Metrics(ProcessCounter.readAll(group.engine()), timings);
    }

    /** Combines all ranks' arrays, in place on every rank. */
    public void allReduce(float[] data, ReduceOp op) {
        allReduce(Tensor.of(data), op);
    }

    /** Combines all ranks' tensors, in place on every rank. */
    public void allReduce(Tensor data, ReduceOp op) {
        allReduce(data, data, op);
    }

    /** Combines all ranks' inputs into every rank's output, which has the same type and count. */
    public void allReduce(Tensor input, Tensor output, ReduceOp op) {
        run(plan.allReduce(view(input), view(output), op));
    }

    /** Starts {@link #allReduce(Tensor, ReduceOp)}. */
    public Operation allReduceAsync(Tensor data, ReduceOp op) {
        return allReduceAsync(data, data, op);
    }

    /** Starts {@link #allReduce(Tensor, Tensor, ReduceOp)}. */
    public Operation allReduceAsync(Tensor input, Tensor output, ReduceOp op) {
        return start(plan.allReduce(view(input), view(output), op));
    }

    /** Combines all ranks' inputs into the root's output, which may be its input. Other ranks may pass null for it. */
    public void reduce(Tensor input, @Nullable Tensor output, ReduceOp op, int root) {
        run(plan.reduce(view(input), viewOrNull(output), op, root));
    }

    /** Starts {@link #reduce}. */
    public Operation reduceAsync(Tensor input, @Nullable Tensor output, ReduceOp op, int root) {
        return start(plan.reduce(view(input), viewOrNull(output), op, root));
    }

    /** Copies the root's array into every other rank's. */
    public void broadcast(float[] data, int root) {
        broadcast(Tensor.of(data), root);
    }

    /** Copies the root's tensor into every other rank's. */
    public void broadcast(Tensor data, int root) {
        run(plan.broadcast(view(data), root));
    }

    /** Starts {@link #broadcast(Tensor, int)}. */
    public Operation broadcastAsync(Tensor data, int root) {
        return start(plan.broadcast(view(data), root));
    }

    /** Returns every rank's value, by rank: for example the counts for {@link #allGather(Tensor, Tensor, long[])}. */
    public long[] allGather(long value) {
        long[] values = new long[size()];
        allGather(Tensor.of(new long[] {value}), Tensor.of(values));
        return values;
    }

    /**
     * Lays all ranks' inputs end to end, by rank, in every rank's output, which is {@code size()} times as long. The
     * input may be this rank's own slice of the output.
     */
    public void allGather(Tensor input, Tensor output) {
        run(plan.allGather(view(input), view(output)));
    }

    /** As {@link #allGather(Tensor, Tensor)}, where the input of rank r has {@code counts[r]} elements. */
    public void allGather(Tensor input, Tensor output, long[] counts) {
        run(plan.allGather(view(input), view(output), counts));
    }

    /** Starts {@link #allGather(Tensor, Tensor)}. */
    public Operation allGatherAsync(Tensor input, Tensor output) {
        return start(plan.allGather(view(input), view(output)));
    }

    /** Starts {@link #allGather(Tensor, Tensor, long[])}. */
    public Operation allGatherAsync(Tensor input, Tensor output, long[] counts) {
        return start(plan.allGather(view(input), view(output), counts));
    }

    /**
     * Combines all ranks' inputs, and leaves the r-th of {@code size()} equal blocks in the output of rank r. The
     * output may be this rank's own slice of the input.
     */
    public void reduceScatter(Tensor input, Tensor output, ReduceOp op) {
        run(plan.reduceScatter(view(input), view(output), op));
    }

    /**
     * As {@link #reduceScatter(Tensor, Tensor, ReduceOp)}, where the block of rank r has {@code counts[r]} elements. All
     * ranks pass the same counts.
     */
    public void reduceScatter(Tensor input, Tensor output, long[] counts, ReduceOp op) {
        run(plan.reduceScatter(view(input), view(output), counts, op));
    }

    /** Starts {@link #reduceScatter(Tensor, Tensor, ReduceOp)}. */
    public Operation reduceScatterAsync(Tensor input, Tensor output, ReduceOp op) {
        return start(plan.reduceScatter(view(input), view(output), op));
    }

    /** Starts {@link #reduceScatter(Tensor, Tensor, long[], ReduceOp)}. */
    public Operation reduceScatterAsync(Tensor input, Tensor output, long[] counts, ReduceOp op) {
        return start(plan.reduceScatter(view(input), view(output), counts, op));
    }

    /**
     * Cuts input and output into {@code size()} equal blocks, and copies block j of the input of rank i to block i of
     * the output of rank j. The output may be the input.
     */
    public void allToAll(Tensor input, Tensor output) {
        run(direct.allToAll(view(input), view(output)));
    }

    /** Starts {@link #allToAll(Tensor, Tensor)}. */
    public Operation allToAllAsync(Tensor input, Tensor output) {
        return start(direct.allToAll(view(input), view(output)));
    }

    /**
     * As {@link #allToAll(Tensor, Tensor)}, with {@code sendCounts[r]} elements for rank r and {@code receiveCounts[r]}
     * from it. Input and output must not overlap. An allToAll of the send counts gives the receive counts.
     */
    public void allToAll(Tensor input, long[] sendCounts, Tensor output, long[] receiveCounts) {
        run(direct.allToAll(view(input), sendCounts, view(output), receiveCounts));
    }

    /** Starts {@link #allToAll(Tensor, long[], Tensor, long[])}. */
    public Operation allToAllAsync(Tensor input, long[] sendCounts, Tensor output, long[] receiveCounts) {
        return start(direct.allToAll(view(input), sendCounts, view(output), receiveCounts));
    }

    /**
     * Lays all ranks' inputs end to end, by rank, in the root's output. The root's input may be its own slice of that.
     * Other ranks may pass null for the output.
     */
    public void gather(Tensor input, @Nullable Tensor output, int root) {
        run(direct.gather(view(input), viewOrNull(output), root));
    }

    /** Starts {@link #gather}. */
    public Operation gatherAsync(Tensor input, @Nullable Tensor output, int root) {
        return start(direct.gather(view(input), viewOrNull(output), root));
    }

    /**
     * Copies the r-th of {@code size()} equal blocks of the root's input to the output of rank r. The root's output may
     * be its own slice of the input. Other ranks may pass null for the input.
     */
    public void scatter(@Nullable Tensor input, Tensor output, int root) {
        run(direct.scatter(viewOrNull(input), view(output), root));
    }

    /** Starts {@link #scatter}. */
    public Operation scatterAsync(@Nullable Tensor input, Tensor output, int root) {
        return start(direct.scatter(viewOrNull(input), view(output), root));
    }

    /** Returns a copy of every rank's array, by rank. Their lengths may differ. */
    public byte[][] allGatherBytes(byte[] data) {
        return run(bytes.allGather(data));
    }

    /**
     * Starts {@link #allGatherBytes}, which borrows the array until it ends. The future is like that of {@link
     * Operation#toCompletableFuture}.
     */
    public CompletableFuture<byte[][]> allGatherBytesAsync(byte[] data) {
        return start(bytes.allGather(data));
    }

    /** Returns the root's array on the root, and a copy on the other ranks, which may pass null. */
    public byte[] broadcastBytes(byte @Nullable [] data, int root) {
        return run(bytes.broadcast(data, root));
    }

    /**
     * Starts {@link #broadcastBytes}, which borrows the array until it ends. The future is like that of {@link
     * Operation#toCompletableFuture}.
     */
    public CompletableFuture<byte[]> broadcastBytesAsync(byte @Nullable [] data, int root) {
        return start(bytes.broadcast(data, root));
    }

    /** Returns once every rank has called it. */
    public void barrier() {
        run(plan.barrier());
    }

    /** Starts {@link #barrier}. */
    public Operation barrierAsync() {
        return start(plan.barrier());
    }

    /**
     * Sends to a rank, whose receive must have the same type and count. It may wait for that receive, so ranks that
     * send to each other use {@link #sendAsync}.
     */
    public void send(Tensor data, int destination) {
        run(plan.send(view(data), destination));
    }

    /** Starts {@link #send}. */
    public Operation sendAsync(Tensor data, int destination) {
        return start(plan.send(view(data), destination));
    }

    /** Receives the next tensor that {@code source} sends to this rank. */
    public void receive(Tensor data, int source) {
        run(plan.receive(view(data), source));
    }

    /** Starts {@link #receive}. */
    public Operation receiveAsync(Tensor data, int source) {
        return start(plan.receive(view(data), source));
    }

    /** As {@link #send}, to a rank that calls {@link #receiveBytes} and need not know the length. */
    public void sendBytes(byte[] data, int destination) {
        run(bytes.send(data, destination));
    }

    /** Starts {@link #sendBytes}, which borrows the array until it ends. */
    public Operation sendBytesAsync(byte[] data, int destination) {
        return start(bytes.send(data, destination));
    }

    /** Returns a copy of the next array that {@code source} gives to {@link #sendBytes} for this rank. */
    public byte[] receiveBytes(int source) {
        return run(bytes.receive(source));
    }

    /** Starts {@link #receiveBytes}. The future is like that of {@link Operation#toCompletableFuture}. */
    public CompletableFuture<byte[]> receiveBytesAsync(int source) {
        return start(bytes.receive(source));
    }

    /**
     * A collective that puts the ranks with the same {@code color} in a new group, numbered by {@code key} and then by
     * their present rank. The new communicator and this one are closed separately, in any order.
     */
    public Communicator split(int color, int key) {
        return new Communicator(group.split(color, key), config, false);
    }

    /**
     * After a failure, forms a new group of the ranks that are left, numbered in their present order. Every one of them
     * calls it, before closing this communicator. Ranks that are lost meanwhile are left out too.
     *
     * <p>A group has at most one successor. Ranks that were seen to die do not count, but against those that are only
     * silent it takes a majority, or {@code BRAID_MIN_RANKS}.
     *
     * @throws io.braid.BraidException if this rank is left out; it can then only close and end
     * @throws io.braid.WaitTimeoutException if a rank lives and does not call it within {@code BRAID_JOIN_TIMEOUT}
     */
    public Communicator shrink() {
        // The next rank 0 may be on this host.
        lateJoin.close();
        return successor(group.shrink());
    }

    /**
     * A collective that takes in the processes which were started with {@code BRAID_JOIN=on} and are waiting. They get
     * the ranks after the present ones. Go on with the communicator that it returns, and close this one, which runs
     * no more operations. A process that some rank cannot reach within 2 s is refused, and told why.
     *
     * @param wait for how long rank 0 waits for the first of them; with zero, it costs one small collective
     * @return empty, on every rank, if none has come
     * @throws io.braid.UsageException unless {@code BRAID_RENDEZVOUS} is set, and either the job's secret or TLS
     */
    public Optional<Communicator> grow(Duration wait) {
        Group grown = lateJoin.grow(group, Deadline.after(wait));
        return grown == null ? Optional.empty() : Optional.of(successor(grown));
    }

    /**
     * For each rank, its rank in the communicator whose {@link #split}, {@link #shrink} or {@link #grow} made this one,
     * or -1 if it has just joined. In a job's first communicator, each rank is its own.
     */
    public int[] previousRanks() {
        return group.previousRanks().stream().mapToInt(Integer::intValue).toArray();
    }

    /**
     * Leaves the group without waiting for the other ranks, fails this rank's unfinished operations, and frees its
     * threads, sockets and scratch memory. Any thread may call it, an interrupted one too, and calls that are
     * blocked then throw. Closing again does nothing.
     */
    @Override
    public void close() {
        group.close();
        lateJoin.close();
    }

    /** Such as {@code rank 2 of 4}. */
    @Override
    public String toString() {
        return "rank " + rank() + " of " + size();
    }

    boolean canGrow() {
        return LateJoin.isPossible(config);
    }

    /** Makes this communicator fail on all ranks, as if it had lost a rank itself. */
    void failAfter(RankLostException lost) {
        group.fail(GroupFailure.lost(rank(), "saw a loss in a sub-group", lost));
    }

    private static Config withLauncher(Settings settings) {
        Map<String, String> variables = new HashMap<>(System.getenv());
        variables.keySet().removeIf(Config::concerns);
        variables.putAll(notNull(settings, "the Settings object").toMap());
        return Config.of(variables);
    }

    private static TensorView view(Tensor tensor) {
        return notNull(tensor, "a tensor").view();
    }

    private static @Nullable TensorView viewOrNull(@Nullable Tensor tensor) {
        return tensor == null ? null : tensor.view();
    }

    private <T> T run(BytesPlanner.Plan<T> planned) {
        group.run(planned.operation());
        return planned.result().get();
    }

    private <T> CompletableFuture<T> start(BytesPlanner.Plan<T> planned) {
        CompletableFuture<T> future = Futures.of(planned.operation(), planned.result());
        group.driver().start(planned.operation());
        return future;
    }

    private void run(QueuedOperation operation) {
        group.run(operation);
    }

    private Operation start(QueuedOperation operation) {
        // Made first, as nothing may fail once the operation runs.
        Operation started = new Operation(group.driver(), operation);
        group.driver().start(operation);
        return started;
    }
}
