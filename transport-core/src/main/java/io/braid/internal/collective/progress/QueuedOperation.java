package io.braid.internal.collective.progress;

import org.jspecify.annotations.Nullable;

/** One call's work and its outcome. Once it has finished, it holds only its description, which must hold no tensor. */
public final class QueuedOperation {
    private static final OperationPhase FINISHED = () -> OperationPhase.Progress.DONE;

    /** Where a send or receive waits its turn; null for a collective. */
    final @Nullable OperationList peerList;

    /** Only for {@link OperationList}. */
    @Nullable
    QueuedOperation next;

    private final Object description;
    private OperationPhase phase;
    private @Nullable GroupFailure failure;
    private volatile boolean finished;

    private QueuedOperation(@Nullable OperationList peerList, Object description, OperationPhase phase) {
        this.peerList = peerList;
        this.description = description;
        this.phase = phase;
    }

    public static QueuedOperation collective(Object description, OperationPhase phase) {
        return new QueuedOperation(null, description, phase);
    }

    public static QueuedOperation send(Peer destination, Object description, OperationPhase phase) {
        return new QueuedOperation(destination.sends, description, phase);
    }

    public static QueuedOperation receive(Peer source, Object description, OperationPhase phase) {
        return new QueuedOperation(source.receives, description, phase);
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
        return peerList == null;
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
