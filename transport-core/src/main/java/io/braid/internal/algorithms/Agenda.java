package io.braid.internal.algorithms;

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

/** A group's unfinished tasks, in their queues. Any thread may add one; the rest is for the driving thread. */
final class Agenda {
    private static final int MAX_OPEN_TASKS = 65_536;

    private final Queue<Task> added = new ConcurrentLinkedQueue<>();
    private final AtomicInteger openTasks = new AtomicInteger();
    private final ArrayDeque<Task> collectives = new ArrayDeque<>();
    private final Map<Integer, ArrayDeque<Task>> transfers = new HashMap<>();
    private final List<ArrayDeque<Task>> busy = new ArrayList<>();
    private final Runnable onSettled;
    private final AtomicLong collectivesCompleted = new AtomicLong();

    Agenda(Runnable onSettled) {
        this.onSettled = onSettled;
    }

    void checkRoom(Task task) {
        if (openTasks.get() >= MAX_OPEN_TASKS) {
            throw new UsageException("cannot start " + task + ", as " + MAX_OPEN_TASKS
                    + " operations are unfinished: await some before starting more");
        }
    }

    void add(Task task) {
        openTasks.incrementAndGet();
        added.add(task);
    }

    /** For any thread. */
    boolean isEmpty() {
        return openTasks.get() == 0;
    }

    /** For any thread. */
    long collectivesCompleted() {
        return collectivesCompleted.get();
    }

    boolean isInCollective() {
        sort();
        return !collectives.isEmpty();
    }

    /** Advances the first task of each queue, and tells whether any moved. */
    boolean advance() {
        sort();
        boolean moved = false;
        for (int i = busy.size() - 1; i >= 0; i--) {
            ArrayDeque<Task> queue = busy.get(i);
            Step.Progress progress = queue.getFirst().advance();
            moved |= progress != Step.Progress.IDLE;
            if (progress == Step.Progress.DONE) {
                Task task = queue.remove();
                if (task.queue == Task.COLLECTIVES) {
                    collectivesCompleted.lazySet(collectivesCompleted.get() + 1);
                }
                if (queue.isEmpty()) {
                    busy.remove(i);
                }
                settle(task, null);
            }
        }
        return moved;
    }

    void failAll(Failure failure) {
        sort();
        for (ArrayDeque<Task> queue : busy) {
            while (!queue.isEmpty()) {
                settle(queue.remove(), failure);
            }
        }
        busy.clear();
    }

    private void sort() {
        for (Task task = added.poll(); task != null; task = added.poll()) {
            ArrayDeque<Task> queue = task.queue == Task.COLLECTIVES
                    ? collectives
                    : transfers.computeIfAbsent(task.queue, key -> new ArrayDeque<>());
            if (queue.isEmpty()) {
                busy.add(queue);
            }
            queue.add(task);
        }
    }

    private void settle(Task task, @Nullable Failure failure) {
        openTasks.decrementAndGet();
        task.settle(failure);
        onSettled.run();
    }
}
