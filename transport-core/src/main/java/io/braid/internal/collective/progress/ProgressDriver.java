package io.braid.internal.collective.progress;

import io.braid.BraidException;
import io.braid.collective.StillRunningException;
import io.braid.internal.stats.OperationTimes;
import io.braid.internal.util.AdaptiveIdleStrategy;
import io.braid.internal.util.AgentThread;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.agrona.concurrent.Agent;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread advances a group's operations, and lets the others wait. One thread drives at a time: a caller
 * that waits, so that a blocking call needs no hand-over, or else a worker that starts with the first operation that is
 * left to the background. Thread-safe.
 *
 * <p>The driving thread, whichever it is, sleeps on one wake-up, which links, failure detection and new operations
 * signal. Every other caller sleeps on its own, until an operation finishes or nobody drives.
 *
 * <p>A call that throws leaves no operation behind. Whatever can fail is done before the operation is queued, and an
 * error after that ends the group and is reported as the operation's failure.
 */
public final class ProgressDriver {
    private final int rank;
    private final OperationExecutor executor;
    private final Wakeup driverWakeup;
    private final long spinNs;
    private final AdaptiveIdleStrategy idle;
    private final WaitList waiters = new WaitList();
    private final OperationQueue queue = new OperationQueue(waiters::signalAll);
    private final AtomicInteger waiterCount = new AtomicInteger();

    /** 1 while a thread drives. Not an AtomicBoolean, whose VarHandle only the optimising compiler sees through. */
    private final AtomicInteger driving = new AtomicInteger();

    private final Wakeup workerWakeup = new Wakeup();

    /** Saves an allocation for each wait while only one caller waits. */
    private final AtomicReference<@Nullable Wakeup> spareWakeup = new AtomicReference<>();

    private volatile @Nullable AgentThread worker;
    private Deadline driverDeadline = Deadline.NEVER;

    /**
     * @param driverWakeup what {@code health} signals
     * @param oversubscribed whether spinning would keep another rank from the core
     */
    public ProgressDriver(
            int rank,
            PeerLinks links,
            ScratchMemory scratch,
            GroupHealth health,
            Wakeup driverWakeup,
            boolean oversubscribed) {
        this.rank = rank;
        this.executor = new OperationExecutor(rank, queue, links, scratch, health);
        this.driverWakeup = driverWakeup;
        this.spinNs = oversubscribed ? 0 : AdaptiveIdleStrategy.USUAL_SPIN_NS;
        this.idle = new AdaptiveIdleStrategy(spinNs, spinNs, this::sleep);
    }

    /**
     * Runs an operation to its end. As its memory must be free on return, giving up on it ends the group.
     *
     * @param setting the name of the timeout, for an error
     */
    public void run(QueuedOperation operation, Duration timeout, String setting) {
        Deadline deadline = Deadline.after(timeout);
        queue.add(operation);
        if (!waitFor(operation, deadline)) {
            giveUp(operation, deadline, setting);
        }
        operation.isComplete();
    }

    /** Leaves an operation to run in the background. */
    public void start(QueuedOperation operation) {
        if (worker == null) {
            startWorker(operation);
        }
        queue.add(operation);
        // A thread that begins to drive later looks at the queue first.
        if (driving.get() != 0) {
            driverWakeup.signal();
        }
        workerWakeup.signal();
        if (executor.isStopped()) {
            waitUninterruptibly(operation);
            operation.isComplete();
        }
    }

    /** Waits for a started operation, which goes on if the wait ends early. */
    public void await(QueuedOperation operation, Duration timeout) {
        Deadline deadline = Deadline.after(timeout);
        if (!waitFor(operation, deadline)) {
            throw Thread.currentThread().isInterrupted()
                    ? interruption(operation, "which goes on")
                    : new StillRunningException(describeWait(operation, deadline)
                            + ": the operation goes on, so await it again or close the communicator");
        }
        operation.isComplete();
    }

    /** Whether the group has failed or is closed. */
    public boolean isStopped() {
        return executor.isStopped();
    }

    public long collectivesCompleted() {
        return queue.collectivesCompleted();
    }

    /** The completed operations, by the name of their method. */
    public OperationTimes times() {
        return queue.times;
    }

    /** Fails the unfinished operations, frees the memory, ends the worker, and returns how many collectives completed. */
    public long close() {
        synchronized (this) {
            executor.close();
        }
        // Only a driving thread may free the memory, which it does before it fails this operation.
        QueuedOperation last = QueuedOperation.collective("close", () -> OperationPhase.Progress.IDLE);
        queue.addEvenIfFull(last);
        waitUninterruptibly(last);
        AgentThread thread = worker;
        if (thread != null) {
            thread.stop();
        }
        return queue.collectivesCompleted();
    }

    private void giveUp(QueuedOperation operation, Deadline deadline, String setting) {
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            executor.fail(
                    interrupted
                            ? GroupFailure.lost(rank, "was interrupted in " + operation, null)
                            : new GroupFailure(
                                    GroupFailure.Kind.TIMEOUT,
                                    rank,
                                    describeWait(operation, deadline) + ": see what holds that rank up, or raise "
                                            + setting,
                                    null));
        } catch (RuntimeException | Error e) {
            onFault(e);
        }
        waitUninterruptibly(operation);
        if (interrupted) {
            throw interruption(operation, "which ends the communicator");
        }
    }

    private boolean onFault(Throwable thrown) {
        boolean goesOn = executor.onFault(thrown);
        driverWakeup.signal();
        return goesOn;
    }

    private static BraidException interruption(QueuedOperation operation, String effect) {
        return new BraidException(
                "the wait for " + operation + " was interrupted, " + effect, new InterruptedException());
    }

    private String describeWait(QueuedOperation operation, Deadline deadline) {
        Peer late = operation.isCollective() ? executor.awaitedPeer() : null;
        return "rank " + rank + " waited " + deadline + (late == null ? "" : " for " + late) + " in " + operation;
    }

    /** For a group that has stopped, whose operations finish soon. */
    private void waitUninterruptibly(QueuedOperation operation) {
        boolean interrupted = false;
        while (!waitFor(operation, Deadline.NEVER)) {
            interrupted |= Thread.interrupted();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** False if the time ran out or the thread was interrupted. */
    private boolean waitFor(QueuedOperation operation, Deadline deadline) {
        while (!operation.isFinished() && !Thread.currentThread().isInterrupted()) {
            if (!tryDrive(operation, deadline)) {
                waitForDriver(operation, deadline);
            }
            if (deadline.passed()) {
                break;
            }
        }
        return operation.isFinished();
    }

    /** Sleeps until an operation finishes or the driving thread stops driving. */
    private void waitForDriver(QueuedOperation operation, Deadline deadline) {
        Wakeup wakeup = null;
        waiterCount.incrementAndGet();
        try {
            wakeup = spareWakeup.getAndSet(null);
            if (wakeup == null) {
                wakeup = new Wakeup();
            }
            waiters.add(wakeup);
            // The operation may be new to the driving thread.
            driverWakeup.signal();
            if (!operation.isFinished() && driving.get() != 0) {
                wakeup.await(deadline);
            }
        } catch (OutOfMemoryError e) {
            onFault(e);
        } finally {
            waiterCount.decrementAndGet();
            if (wakeup != null && !spareWakeup.compareAndSet(null, wakeup)) {
                wakeup.close();
            }
        }
    }

    /**
     * False if another thread drives.
     *
     * @param awaited null for the worker, which drives until the queue is empty
     */
    private boolean tryDrive(@Nullable QueuedOperation awaited, Deadline deadline) {
        if (!driving.compareAndSet(0, 1)) {
            return false;
        }
        try {
            driverDeadline = deadline;
            idle.reset();
            for (boolean moved = executor.advance(); keepsDriving(awaited); moved = executor.advance()) {
                // While no caller waits, the callers compute and have better use for the core.
                idle.setPollNs(awaited != null || waiterCount.get() > 0 ? AdaptiveIdleStrategy.USUAL_POLL_NS : spinNs);
                idle.idle(moved ? 1 : 0);
            }
            if (!queue.isEmpty()) {
                executor.diagnoseStall();
            }
        } catch (RuntimeException | Error e) {
            if (!onFault(e)) {
                throw e;
            }
        } finally {
            driving.set(0);
            if (!queue.isEmpty()) {
                waiters.signalAll();
                workerWakeup.signal();
            }
        }
        return true;
    }

    private boolean keepsDriving(@Nullable QueuedOperation awaited) {
        return (awaited == null ? !queue.isEmpty() : !awaited.isFinished() && !driverDeadline.passed())
                && !Thread.currentThread().isInterrupted();
    }

    private void sleep() {
        if (!driverWakeup.consume()) {
            executor.diagnoseStall();
            long timerNs = executor.signalOnProgress(driverWakeup);
            driverWakeup.awaitNanos(Math.min(timerNs, driverDeadline.remainingNs()));
        }
    }

    private synchronized void startWorker(QueuedOperation operation) {
        if (worker == null && !executor.isClosed()) {
            AgentThread thread = new AgentThread(
                    new Worker(),
                    new AdaptiveIdleStrategy(0, 0, () -> workerWakeup.await(Deadline.NEVER)),
                    workerWakeup);
            try {
                thread.start();
            } catch (OutOfMemoryError e) {
                throw new BraidException(
                        "cannot start " + operation + ", as the system refuses a thread for it: use the"
                                + " blocking call, or raise ulimit -u, ulimit -v or the container's limit on processes",
                        e);
            }
            worker = thread;
        }
    }

    private final class Worker implements Agent {
        @Override
        public int doWork() {
            return !queue.isEmpty() && tryDrive(null, Deadline.NEVER) ? 1 : 0;
        }

        @Override
        public String roleName() {
            return "braid-worker-" + rank;
        }
    }
}
