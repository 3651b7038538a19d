package io.braid.internal.algorithms;

import static io.braid.internal.algorithms.Wires.NOBODY;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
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
 * Advances a group's tasks. One thread drives at a time: a caller that waits, so that a blocking call needs no
 * hand-off, or else a worker that is started when tasks are first left unattended. Thread-safe.
 */
public final class Driver {
    /** Probes advance only when they are polled. */
    private static final long NAP_NS = 100_000_000;

    /** Bounded, as a second fault would go unreported. */
    private static final Duration REPRIEVE = Duration.ofSeconds(2);

    private final Wires wires;
    private final Watch watch;
    private final GroupConfig config;
    private final Patience patience;
    private final Agenda agenda = new Agenda(this::wakeWaiters);
    private final AtomicReference<@Nullable Thread> driving = new AtomicReference<>();
    private final Queue<Thread> waiters = new ConcurrentLinkedQueue<>();
    private volatile @Nullable Thread worker;
    private volatile @Nullable Failure closed;
    private volatile int awaitedRank = NOBODY;
    private @Nullable Deadline reprieve;

    Driver(Wires wires, Watch watch, GroupConfig config) {
        this.wires = wires;
        this.watch = watch;
        this.config = config;
        this.patience = new Patience(config.crowded());
    }

    /** Runs a task to its end. As its memory must be free on return, giving up on it ends the group. */
    public void run(Task task) {
        run(task, config.operationTimeout(), "BRAID_OPERATION_TIMEOUT");
    }

    void run(Task task, Duration timeout, String setting) {
        agenda.checkRoom(task);
        agenda.add(task);
        Deadline deadline = Deadline.after(timeout);
        if (!waitFor(task, deadline)) {
            boolean interrupted = Thread.currentThread().isInterrupted();
            fail(
                    interrupted
                            ? Failure.lost(wires.rank, "was interrupted in " + task, null)
                            : new Failure(
                                    Failure.Kind.TIMEOUT,
                                    wires.rank,
                                    lateness(task, deadline) + ": see what holds that rank up, or raise " + setting,
                                    null));
            finish(task);
            if (interrupted) {
                throw interruption(task, "which ends the communicator");
            }
        }
        task.isComplete();
    }

    public void start(Task task) {
        agenda.checkRoom(task);
        agenda.add(task);
        if (stopReason() == null) {
            wake();
            summonWorker();
        }
        if (stopReason() != null) {
            finish(task);
            task.isComplete();
        }
    }

    public void await(Task task, Duration timeout) {
        Deadline deadline = Deadline.after(timeout);
        if (!waitFor(task, deadline)) {
            throw Thread.currentThread().isInterrupted()
                    ? interruption(task, "which goes on")
                    : new WaitTimeoutException(lateness(task, deadline)
                            + ": the operation goes on, so await it again or close the communicator");
        }
        task.isComplete();
    }

    /** Has the driving thread, if there is one, look again. */
    void wake() {
        LockSupport.unpark(driving.get());
    }

    /** Fails the unfinished tasks, frees the memory, ends the worker, and returns how many collectives completed. */
    long close() {
        synchronized (this) {
            closed = new Failure(Failure.Kind.USAGE, wires.rank, "the communicator is closed", null);
        }
        Task last = Task.collective("close", () -> Step.Progress.IDLE);
        agenda.add(last);
        finish(last);
        Thread thread = worker;
        if (thread != null) {
            LockSupport.unpark(thread);
            Threads.join(thread);
        }
        return agenda.collectivesCompleted();
    }

    private static BraidException interruption(Task task, String effect) {
        return new BraidException("the wait for " + task + " was interrupted, " + effect, new InterruptedException());
    }

    private String lateness(Task task, Deadline deadline) {
        int late = task.queue == Task.COLLECTIVES ? awaitedRank : NOBODY;
        return "rank " + wires.rank + " waited " + deadline + (late == NOBODY ? "" : " for rank " + late) + " in "
                + task;
    }

    /** Waits, through any interruption, for a task of a group that has stopped. */
    private void finish(Task task) {
        boolean interrupted = false;
        while (!waitFor(task, Deadline.after(GroupConfig.FOREVER))) {
            interrupted |= Thread.interrupted();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** False if the time ran out or the thread was interrupted. */
    private boolean waitFor(Task task, Deadline deadline) {
        Thread self = Thread.currentThread();
        while (!task.isSettled() && !self.isInterrupted()) {
            if (driving.compareAndSet(null, self)) {
                drive(() -> task.isSettled() || self.isInterrupted() || deadline.passed(), deadline);
            } else {
                waiters.add(self);
                wake();
                if (!task.isSettled() && driving.get() != null) {
                    nap(deadline);
                }
                waiters.remove(self);
            }
            if (deadline.passed()) {
                break;
            }
        }
        return task.isSettled();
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
        Failure stop = stopReason();
        if (stop != null && !isSpared(stop)) {
            wires.abandon();
            agenda.failAll(stop);
            return true;
        }
        try {
            return agenda.advance();
        } catch (UsageException e) {
            fail(new Failure(Failure.Kind.USAGE, wires.rank, String.valueOf(e.getMessage()), null));
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(Failure.local(wires.rank, e));
        }
        // A step that threw must not be advanced again.
        reprieve = Deadline.after(Duration.ZERO);
        return true;
    }

    private void fail(Failure failure) {
        watch.fail(failure.sparing(agenda.collectivesCompleted()));
    }

    /** A fault in a later collective should not strike an earlier one just because this rank is slower. */
    private boolean isSpared(Failure failure) {
        if (agenda.collectivesCompleted() >= failure.spared() || !agenda.isInCollective()) {
            return false;
        }
        if (reprieve == null) {
            reprieve = Deadline.after(REPRIEVE);
        }
        return !reprieve.passed();
    }

    private @Nullable Failure stopReason() {
        Failure stop = closed;
        return stop == null ? watch.failure() : stop;
    }

    private void sleep(@Nullable Deadline deadline) {
        survey();
        for (Pipe pipe : wires.pipes()) {
            if (pipe.isBusy()) {
                pipe.signalOnProgress(Wakeup.unparking(Thread.currentThread()));
            }
        }
        // A wake-up may have been used up by a park inside a link, so what it announced is checked again here.
        Failure stop = stopReason();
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
        for (Pipe pipe : wires.pipes()) {
            if (pipe.isBusy()) {
                watch.inspect(pipe);
            }
        }
        awaitedRank = wires.awaitedRank;
        Notice departure = watch.earliestDeparture();
        if (departure != null && agenda.isInCollective() && agenda.collectivesCompleted() >= departure.collectives()) {
            fail(Failure.lost(departure.rank(), "closed its communicator or exited without taking part", null));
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
            Thread thread = Threads.daemon("braid-worker-" + wires.rank, this::work);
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
