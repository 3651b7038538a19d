package io.braid.internal.algorithms;

import org.jspecify.annotations.Nullable;

/** One call's work and its outcome. */
public final class Task {
    /** The queue of the collectives. Transfers have one for each peer and direction. */
    static final int COLLECTIVES = -1;

    private static final Step SETTLED = () -> Step.Progress.DONE;

    /** Tasks of one queue run in turn, and different queues run side by side. */
    final int queue;

    private final Object description;
    private Step step;
    private @Nullable Failure failure;
    private volatile boolean settled;

    private Task(int queue, Object description, Step step) {
        this.queue = queue;
        this.description = description;
        this.step = step;
    }

    static Task collective(Object description, Step step) {
        return new Task(COLLECTIVES, description, step);
    }

    static Task transfer(int queue, Transfer transfer) {
        return new Task(queue, transfer, transfer);
    }

    /** Whether it has completed; throws if it has failed. */
    public boolean isComplete() {
        if (!settled) {
            return false;
        }
        if (failure != null) {
            throw failure.toException(this);
        }
        return true;
    }

    boolean isSettled() {
        return settled;
    }

    Step.Progress advance() {
        return step.advance();
    }

    void settle(@Nullable Failure outcome) {
        step = SETTLED;
        failure = outcome;
        settled = true;
    }

    @Override
    public String toString() {
        return description.toString();
    }
}
