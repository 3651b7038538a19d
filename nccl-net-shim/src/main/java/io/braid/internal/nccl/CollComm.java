package io.braid.internal.nccl;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/**
 * CollNet's comm: allreduces through reduction servers. NCCL's proxy moves the data while it has requests open. A
 * thread of this comm's own runs the client's votes, and stands in for the proxy between collectives, since a rank that
 * has all its results must still help the others to recover from a lost server. The comm's monitor guards the client.
 */
final class CollComm extends Resource {
    /** By NCCL's numbers. Sums and products of unsigned integers have the bits of the signed ones. */
    private static final DataType[] TYPES = {
        DataType.INT8,
        DataType.UINT8,
        DataType.INT32,
        DataType.INT32,
        DataType.INT64,
        DataType.INT64,
        DataType.FLOAT16,
        DataType.FLOAT32,
        DataType.FLOAT64,
        DataType.BFLOAT16
    };

    private static final ReduceOp[] OPS = {ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MAX, ReduceOp.MIN};

    private final Group group;
    private final ReductionClient client;
    private final CollRequests requests;
    private final Wakeup wakeup = new Wakeup();
    private final Thread thread;

    /** Once it is set, neither the client nor NCCL's memory is touched again. */
    private volatile @Nullable RuntimeException failure;

    /** The failure's result, once it has been logged; else 0. */
    private long failureResult;

    private CollComm(long contextId, Group group, ReductionClient client) {
        super(contextId);
        this.group = group;
        this.client = client;
        this.requests = new CollRequests(client);
        this.thread = Threads.daemon("braid-collnet-" + group.rank(), this::serve);
    }

    /** Joins the servers and takes over the group. Null if the ranks have agreed to do without. */
    static @Nullable CollComm open(long contextId, Group group, ReductionClient client) {
        boolean opened = false;
        try {
            CollComm comm = new CollComm(contextId, group, client);
            while (!client.isRunning() && !client.hasGivenUp()) {
                comm.step();
            }
            if (client.hasGivenUp()) {
                return null;
            }
            comm.thread.start();
            opened = true;
            return comm;
        } finally {
            if (!opened) {
                client.close();
            }
        }
    }

    /** The shim has checked the type and the operation. */
    synchronized long post(long input, long output, long count, int type, int op) {
        if (failure != null) {
            return failureResult();
        }
        if (count < 0 || count > Channel.MAX_MESSAGE_BYTES || (count > 0 && (input == 0 || output == 0))) {
            Log.warn("iallreduce was given " + count + " elements at 0x" + Long.toHexString(input) + " and 0x"
                    + Long.toHexString(output));
            return ResultCodes.INVALID_ARGUMENT;
        }
        int slot = requests.post(input, output, count * TYPES[type].sizeBytes(), TYPES[type], OPS[op]);
        advanceForProxy();
        return slot < 0 ? ResultCodes.NOTHING : id() | slot;
    }

    synchronized long test(long requestId) {
        int slot = ResourceTable.slotOf(requestId);
        if (!requests.isOpen(slot)) {
            Log.warn("test was given a request that it had already reported as done");
            return ResultCodes.INVALID_ARGUMENT;
        }
        if (!requests.isFinished(slot)) {
            advanceForProxy();
        }
        if (!requests.isFinished(slot)) {
            return failure == null ? ResultCodes.NOTHING : failureResult();
        }
        long sizeBytes = requests.report(slot);
        if (!requests.isAnyOpen()) {
            wakeup.signal();
        }
        return ResultCodes.FIRST_VALUE + sizeBytes;
    }

    /** NCCL frees all of the comm's memory after the first of these calls. */
    synchronized void deregister() {
        if (requests.isAnyUnfinished()) {
            fail(new UsageException("memory was deregistered while a request still used it"));
        }
    }

    @Override
    void release() {
        fail(new UsageException("the comm was closed"));
        group.close();
        Threads.join(thread);
    }

    private void serve() {
        NativeHooks.current().onThreadAwake();
        try {
            while (failure == null) {
                step();
            }
        } catch (BraidException e) {
            // Mostly another rank has finished and left, which is an error only if a request follows.
            fail(new PeerLostException("the nodes cannot return to their reduction servers: " + e.getMessage()));
        } catch (RuntimeException | Error e) {
            fail(new IllegalStateException(e));
        } finally {
            client.close();
        }
    }

    /** Runs a vote, or else does what the proxy leaves undone and sleeps. */
    private void step() {
        long[] vote;
        long timerNs = Wakeup.NO_TIMER_NS;
        synchronized (this) {
            if (failure == null && !(requests.isAnyOpen() && client.isRunning())) {
                timerNs = advance() ? 0 : client.signalOnProgress(wakeup);
            }
            vote = failure == null ? client.vote() : null;
        }
        if (vote == null) {
            wakeup.awaitNanos(timerNs);
            return;
        }
        TensorView view = TensorView.ofArray(vote, vote.length, DataType.INT64);
        group.run(group.planner().allReduce(view, view, ReduceOp.MIN));
        synchronized (this) {
            if (failure == null) {
                client.onVoted();
            }
            if (client.hasGivenUp()) {
                fail(new PeerLostException(client.problem() + "; restart the servers and the job"));
            }
        }
    }

    private void advanceForProxy() {
        try {
            if (failure == null && advance() && !client.isRunning()) {
                wakeup.signal();
            }
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    private boolean advance() {
        boolean moved = client.advance();
        return requests.transfer() || moved;
    }

    private synchronized void fail(RuntimeException cause) {
        if (failure == null) {
            failure = cause;
        }
        wakeup.signal();
    }

    private long failureResult() {
        if (failureResult == 0 && failure != null) {
            failureResult = ResultCodes.warn("iallreduce", failure);
        }
        return failureResult;
    }
}
