package io.braid.internal.collective.progress;

import io.braid.UsageException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A group's unfinished operations, in their queues. Any thread may add one; the rest is for the driving thread. */
final class OperationQueue {
    private static final int MAX_UNFINISHED = 65_536;

    private final Queue<QueuedOperation> added = new ConcurrentLinkedQueue<>();
    private final AtomicInteger unfinished = new AtomicInteger();
    private final ArrayDeque<QueuedOperation> collectives = new ArrayDeque<>();
    private final Map<Integer, ArrayDeque<QueuedOperation>> pointToPoint = new HashMap<>();
    private final List<ArrayDeque<QueuedOperation>> activeQueues = new ArrayList<>();
    private final Runnable onFinished;
    private final AtomicLong collectivesCompleted = new AtomicLong();

    OperationQueue(Runnable onFinished) {
        this.onFinished = onFinished;
    }

    void checkCapacity(QueuedOperation operation) {
        if (unfinished.get() >= MAX_UNFINISHED) {
            throw new UsageException("cannot start " + operation + ", as " + MAX_UNFINISHED
                    + " operations are unfinished: await some before starting more");
        }
    }

    void add(QueuedOperation operation) {
        unfinished.incrementAndGet();
        added.add(operation);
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
        return !collectives.isEmpty();
    }

    /** Whom the running collective waits for, if that is known. */
    @Nullable
    Peer awaitedPeer() {
        return collectives.isEmpty() ? null : collectives.getFirst().awaitedPeer();
    }

    /** Advances the first operation of each queue, and tells whether any moved. */
    boolean advance() {
        takeAdded();
        boolean moved = false;
        for (int i = activeQueues.size() - 1; i >= 0; i--) {
            ArrayDeque<QueuedOperation> queue = activeQueues.get(i);
            OperationPhase.Progress progress = queue.getFirst().advance();
            moved |= progress != OperationPhase.Progress.IDLE;
            if (progress == OperationPhase.Progress.DONE) {
                QueuedOperation operation = queue.remove();
                if (operation.isCollective()) {
                    collectivesCompleted.lazySet(collectivesCompleted.get() + 1);
                }
                if (queue.isEmpty()) {
                    activeQueues.remove(i);
                }
                finish(operation, null);
            }
        }
        return moved;
    }

    void failAll(GroupFailure failure) {
        takeAdded();
        for (ArrayDeque<QueuedOperation> queue : activeQueues) {
            while (!queue.isEmpty()) {
                finish(queue.remove(), failure);
            }
        }
        activeQueues.clear();
    }

    private void takeAdded() {
        for (QueuedOperation operation = added.poll(); operation != null; operation = added.poll()) {
            ArrayDeque<QueuedOperation> queue = operation.isCollective()
                    ? collectives
                    : pointToPoint.computeIfAbsent(operation.queue, key -> new ArrayDeque<>());
            if (queue.isEmpty()) {
                activeQueues.add(queue);
            }
            queue.add(operation);
        }
    }

    private void finish(QueuedOperation operation, @Nullable GroupFailure failure) {
        unfinished.decrementAndGet();
        operation.finish(failure);
        onFinished.run();
    }
}
