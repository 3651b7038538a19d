package io.braid.internal.collective.progress;

import org.jspecify.annotations.Nullable;

/** One call's work and its outcome. */
public final class QueuedOperation {
    /** The queue of the collectives. Sends and receives have one for each peer and direction. */
    private static final int COLLECTIVES = -1;

    private static final OperationPhase FINISHED = () -> OperationPhase.Progress.DONE;

    /** Operations of one queue run in turn, and different queues run side by side. */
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

    /** The phase also describes the operation. */
    public static QueuedOperation send(Peer destination, OperationPhase phase) {
        return new QueuedOperation(2 * destination.id(), phase, phase);
    }

    /** The phase also describes the operation. */
    public static QueuedOperation receive(Peer source, OperationPhase phase) {
        return new QueuedOperation(2 * source.id() + 1, phase, phase);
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

    boolean isCollective() {
        return queue == COLLECTIVES;
    }

    @Nullable
    Peer awaitedPeer() {
        return phase.awaitedPeer();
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
