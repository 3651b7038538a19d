package io.braid.internal.collective.progress;

import io.braid.UsageException;
import io.braid.internal.stats.OperationTimes;
import io.braid.internal.util.Wakeup;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A group's unfinished operations. The collectives are one list, and so are the sends to a peer and the receives from
 * it. The operations of a list run in turn, and the lists side by side. Any thread may add an operation; the rest is for
 * the driving thread.
 */
final class OperationQueue {
    static final int MAX_UNFINISHED = 65_536;

    final OperationTimes times = new OperationTimes();

    /** Guarded by this queue's monitor. */
    private final OperationList added = new OperationList();

    private final OperationList collectives = new OperationList();
    private final AtomicInteger unfinished = new AtomicInteger();
    private final AtomicLong collectivesCompleted = new AtomicLong();
    private final Runnable onFinished;
    private volatile boolean anyAdded;

    /** The first of the lists that are not empty. */
    private @Nullable OperationList active;

    OperationQueue(Runnable onFinished) {
        this.onFinished = onFinished;
    }

    /** @throws UsageException if the queue is full, which then stays as it was */
    synchronized void add(QueuedOperation operation) {
        if (unfinished.get() >= MAX_UNFINISHED) {
            throw new UsageException("cannot start " + operation + ", as " + MAX_UNFINISHED
                    + " operations are unfinished: await some before starting more");
        }
        addEvenIfFull(operation);
    }

    synchronized void addEvenIfFull(QueuedOperation operation) {
        unfinished.incrementAndGet();
        added.add(operation);
        anyAdded = true;
    }

    /** For any thread. */
    boolean isEmpty() {
        return unfinished.get() == 0;
    }

    /** For any thread. */
    long collectivesCompleted() {
        return collectivesCompleted.get();
    }

    boolean isInCollective() {
        takeAdded();
        return collectives.first() != null;
    }

    /** Whom the running collective waits for, if that is known. */
    @Nullable
    Peer awaitedPeer() {
        QueuedOperation running = collectives.first();
        return running == null ? null : running.awaitedPeer();
    }

    /** As {@link OperationPhase#signalOnProgress}, for the running collective. */
    long signalOnProgress(Wakeup wakeup) {
        QueuedOperation running = collectives.first();
        return running == null ? Wakeup.NO_TIMER_NS : running.signalOnProgress(wakeup);
    }

    /** Advances the first operation of each list, and tells whether any moved. */
    boolean advance() {
        if (anyAdded) {
            takeAdded();
        }
        boolean moved = false;
        OperationList previous = null;
        for (OperationList list = active; list != null; list = list.nextActive) {
            OperationPhase.Progress progress =
                    Objects.requireNonNull(list.first()).advance(times);
            moved |= progress != OperationPhase.Progress.IDLE;
            if (progress == OperationPhase.Progress.DONE) {
                if (list == collectives) {
                    collectivesCompleted.lazySet(collectivesCompleted.get() + 1);
                }
                finishFirst(list, null);
            }
            if (list.first() != null) {
                previous = list;
            } else if (previous == null) {
                active = list.nextActive;
            } else {
                previous.nextActive = list.nextActive;
            }
        }
        return moved;
    }

    void failAll(GroupFailure failure) {
        takeAdded();
        for (; active != null; active = active.nextActive) {
            while (active.first() != null) {
                finishFirst(active, failure);
            }
        }
    }

    private synchronized void takeAdded() {
        anyAdded = false;
        for (QueuedOperation operation = added.poll(); operation != null; operation = added.poll()) {
            OperationList list = operation.peerList == null ? collectives : operation.peerList;
            if (list.first() == null) {
                list.nextActive = active;
                active = list;
            }
            list.add(operation);
        }
    }

    private void finishFirst(OperationList list, @Nullable GroupFailure failure) {
        unfinished.decrementAndGet();
        QueuedOperation operation = Objects.requireNonNull(list.poll());
        operation.finish(failure);
        onFinished.run();
        operation.tellListener();
    }
}
