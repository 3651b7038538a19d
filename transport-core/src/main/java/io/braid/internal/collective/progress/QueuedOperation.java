package io.braid.internal.collective.progress;

import io.braid.internal.collective.algorithm.PointToPoint;
import org.jspecify.annotations.Nullable;

/** One call's work and its outcome. */
public final class QueuedOperation {
    /** The queue of the collectives. Transfers have one for each peer and direction. */
    static final int COLLECTIVES = -1;

    private static final OperationPhase FINISHED = () -> OperationPhase.Progress.DONE;

    /** Tasks of one queue run in turn, and different queues run side by side. */
    final int queue;

    private final Object description;
    private OperationPhase phase;
    private @Nullable GroupFailure failure;
    private volatile boolean finished;

    private QueuedOperation(int queue, Object description, OperationPhase phase) {
        this.queue = queue;
        this.description = description;
        this.phase = phase;
    }

    public static QueuedOperation collective(Object description, OperationPhase phase) {
        return new QueuedOperation(COLLECTIVES, description, phase);
    }

    public static QueuedOperation pointToPoint(int queue, PointToPoint transfer) {
        return new QueuedOperation(queue, transfer, transfer);
    }

    /** Whether it has completed; throws if it has failed. */
    public boolean isComplete() {
        if (!finished) {
            return false;
        }
        if (failure != null) {
            throw failure.toException(this);
        }
        return true;
    }

    boolean isFinished() {
        return finished;
    }

    OperationPhase.Progress advance() {
        return phase.advance();
    }

    void finish(@Nullable GroupFailure outcome) {
        phase = FINISHED;
        failure = outcome;
        finished = true;
    }

    @Override
    public String toString() {
        return description.toString();
    }
}
