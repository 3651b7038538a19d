package io.braid.internal.collective.progress;

import static io.braid.internal.collective.algorithm.RankContext.NO_RANK;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.internal.collective.algorithm.RankContext;
import io.braid.internal.collective.group.FailureDetector;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.collective.group.MembershipEvent;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Advances a group's operations. One thread drives at a time: a caller that waits, so that a blocking call needs no
 * hand-off, or else a worker that is started when operations are first left unattended. Thread-safe.
 */
public final class ProgressDriver {
    /** Probes advance only when they are polled. */
    private static final long NAP_NS = 100_000_000;

    /** Bounded, as a second fault would go unreported. */
    private static final Duration REPRIEVE = Duration.ofSeconds(2);

    private final RankContext context;
    private final FailureDetector watch;
    private final GroupConfig config;
    private final Patience patience;
    private final OperationQueue agenda = new OperationQueue(this::wakeWaiters);
    private final AtomicReference<@Nullable Thread> driving = new AtomicReference<>();
    private final Queue<Thread> waiters = new ConcurrentLinkedQueue<>();
    private volatile @Nullable Thread worker;
    private volatile @Nullable GroupFailure closed;
    private volatile int awaitedRank = NO_RANK;
    private @Nullable Deadline reprieve;

    public ProgressDriver(RankContext context, FailureDetector watch, GroupConfig config) {
        this.context = context;
        this.watch = watch;
        this.config = config;
        this.patience = new Patience(config.crowded());
    }

    /** Runs a operation to its end. As its memory must be free on return, giving up on it ends the group. */
    public void run(QueuedOperation operation) {
        run(operation, config.operationTimeout(), "BRAID_OPERATION_TIMEOUT");
    }

    public void run(QueuedOperation operation, Duration timeout, String setting) {
        agenda.checkCapacity(operation);
        agenda.add(operation);
        Deadline deadline = Deadline.after(timeout);
        if (!waitFor(operation, deadline)) {
            boolean interrupted = Thread.currentThread().isInterrupted();
            fail(
                    interrupted
                            ? GroupFailure.lost(context.rank, "was interrupted in " + operation, null)
                            : new GroupFailure(
                                    GroupFailure.Kind.TIMEOUT,
                                    context.rank,
                                    lateness(operation, deadline) + ": see what holds that rank up, or raise "
                                            + setting,
                                    null));
            finish(operation);
            if (interrupted) {
                throw interruption(operation, "which ends the communicator");
            }
        }
        operation.isComplete();
    }

    public void start(QueuedOperation operation) {
        agenda.checkCapacity(operation);
        agenda.add(operation);
        if (stopReason() == null) {
            wake();
            summonWorker();
        }
        if (stopReason() != null) {
            finish(operation);
            operation.isComplete();
        }
    }

    public void await(QueuedOperation operation, Duration timeout) {
        Deadline deadline = Deadline.after(timeout);
        if (!waitFor(operation, deadline)) {
            throw Thread.currentThread().isInterrupted()
                    ? interruption(operation, "which goes on")
                    : new WaitTimeoutException(lateness(operation, deadline)
                            + ": the operation goes on, so await it again or close the communicator");
        }
        operation.isComplete();
    }

    /** Has the driving thread, if there is one, look again. */
    public void wake() {
        LockSupport.unpark(driving.get());
    }

    /** Fails the unfinished operations, frees the memory, ends the worker, and returns how many collectives completed. */
    public long close() {
        synchronized (this) {
            closed = new GroupFailure(GroupFailure.Kind.USAGE, context.rank, "the communicator is closed", null);
        }
        QueuedOperation last = QueuedOperation.collective("close", () -> OperationPhase.Progress.IDLE);
        agenda.add(last);
        finish(last);
        Thread thread = worker;
        if (thread != null) {
            LockSupport.unpark(thread);
            Threads.join(thread);
        }
        return agenda.collectivesCompleted();
    }

    private static BraidException interruption(QueuedOperation operation, String effect) {
        return new BraidException(
                "the wait for " + operation + " was interrupted, " + effect, new InterruptedException());
    }

    private String lateness(QueuedOperation operation, Deadline deadline) {
        int late = operation.queue == QueuedOperation.COLLECTIVES ? awaitedRank : NO_RANK;
        return "rank " + context.rank + " waited " + deadline + (late == NO_RANK ? "" : " for rank " + late) + " in "
                + operation;
    }

    /** Waits, through any interruption, for a operation of a group that has stopped. */
    private void finish(QueuedOperation operation) {
        boolean interrupted = false;
        while (!waitFor(operation, Deadline.after(GroupConfig.FOREVER))) {
            interrupted |= Thread.interrupted();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** False if the time ran out or the thread was interrupted. */
    private boolean waitFor(QueuedOperation operation, Deadline deadline) {
        Thread self = Thread.currentThread();
        while (!operation.isFinished() && !self.isInterrupted()) {
            if (driving.compareAndSet(null, self)) {
                drive(() -> operation.isFinished() || self.isInterrupted() || deadline.passed(), deadline);
            } else {
                waiters.add(self);
                wake();
                if (!operation.isFinished() && driving.get() != null) {
                    nap(deadline);
                }
                waiters.remove(self);
            }
            if (deadline.passed()) {
                break;
            }
        }
        return operation.isFinished();
    }

    private static void nap(Deadline deadline) {
        try {
            deadline.park();
        } catch (BraidException interrupted) {
            // The flag stays set, and the caller's loop looks at it.
        }
    }

    /** @param deadline null for the worker */
    private void drive(BooleanSupplier enough, @Nullable Deadline deadline) {
        try {
            patience.reset();
            for (boolean moved = advance(); !enough.getAsBoolean(); moved = advance()) {
                if (moved) {
                    patience.reset();
                } else if (!patience.pause(deadline != null || !waiters.isEmpty())) {
                    sleep(deadline);
                }
            }
            if (!agenda.isEmpty()) {
                survey();
            }
        } finally {
            driving.set(null);
            if (!agenda.isEmpty()) {
                wakeWaiters();
                summonWorker();
            }
        }
    }

    private boolean advance() {
        GroupFailure stop = stopReason();
        if (stop != null && !isSpared(stop)) {
            context.abandon();
            agenda.failAll(stop);
            return true;
        }
        try {
            return agenda.advance();
        } catch (UsageException e) {
            fail(new GroupFailure(GroupFailure.Kind.USAGE, context.rank, String.valueOf(e.getMessage()), null));
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(GroupFailure.local(context.rank, e));
        }
        // A step that threw must not be advanced again.
        reprieve = Deadline.after(Duration.ZERO);
        return true;
    }

    private void fail(GroupFailure failure) {
        watch.fail(failure.afterCollectives(agenda.collectivesCompleted()));
    }

    /** A fault in a later collective should not strike an earlier one just because this rank is slower. */
    private boolean isSpared(GroupFailure failure) {
        if (agenda.collectivesCompleted() >= failure.collectivesCompleted() || !agenda.isInCollective()) {
            return false;
        }
        if (reprieve == null) {
            reprieve = Deadline.after(REPRIEVE);
        }
        return !reprieve.passed();
    }

    private @Nullable GroupFailure stopReason() {
        GroupFailure stop = closed;
        return stop == null ? watch.failure() : stop;
    }

    private void sleep(@Nullable Deadline deadline) {
        survey();
        for (PeerLink link : context.links()) {
            if (link.isBusy()) {
                link.signalOnProgress(Wakeup.unparking(Thread.currentThread()));
            }
        }
        // A wake-up may have been used up by a park inside a link, so what it announced is checked again here.
        GroupFailure stop = stopReason();
        if (stop != null && !isSpared(stop)) {
            return;
        }
        if (deadline == null) {
            LockSupport.parkNanos(NAP_NS);
        } else {
            nap(deadline);
        }
    }

    /** Finds out why nothing moves. */
    private void survey() {
        for (PeerLink link : context.links()) {
            if (link.isBusy()) {
                watch.inspect(link);
            }
        }
        awaitedRank = context.awaitedRank;
        MembershipEvent departure = watch.earliestDeparture();
        if (departure != null && agenda.isInCollective() && agenda.collectivesCompleted() >= departure.collectives()) {
            fail(GroupFailure.lost(departure.rank(), "closed its communicator or exited without taking part", null));
        }
    }

    private void wakeWaiters() {
        if (!waiters.isEmpty()) {
            waiters.forEach(LockSupport::unpark);
        }
    }

    private void summonWorker() {
        if (worker == null) {
            startWorker();
        }
        LockSupport.unpark(worker);
    }

    private synchronized void startWorker() {
        if (worker == null && closed == null) {
            Thread thread = Threads.daemon("braid-worker-" + context.rank, this::work);
            thread.start();
            worker = thread;
        }
    }

    private void work() {
        while (closed == null) {
            // Nothing of ours interrupts this thread, and a stray flag would keep it from sleeping.
            Thread.interrupted();
            if (!agenda.isEmpty() && driving.compareAndSet(null, Thread.currentThread())) {
                drive(agenda::isEmpty, null);
            } else {
                LockSupport.park();
            }
        }
    }
}
