package io.braid.internal.collective.progress;

import io.braid.internal.stats.OperationTimes;
import io.braid.internal.util.ShutdownHook;
import io.braid.internal.util.Wakeup;
import java.util.function.Supplier;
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
    private volatile @Nullable Runnable listener;
    private long begunNs;

    private QueuedOperation(@Nullable OperationList peerList, Object description, OperationPhase phase) {
        this.peerList = peerList;
        this.description = description;
        this.phase = phase;
    }

    public static QueuedOperation collective(Object description, OperationPhase phase) {
        return new QueuedOperation(null, description, phase);
    }

    public static QueuedOperation transfer(Peer peer, boolean sending, Object description, OperationPhase phase) {
        return new QueuedOperation(sending ? peer.sends : peer.receives, description, phase);
    }

    /** One operation of two that are not started: this one, and one of the same list that is made when it is due. */
    public QueuedOperation then(Supplier<QueuedOperation> second) {
        OperationPhase first = phase;
        return new QueuedOperation(
                peerList, description, OperationPhase.sequence(2, index -> index == 0 ? first : second.get().phase));
    }

    /** Runs {@code quick} once or twice when it has finished, perhaps on the driving thread. Only for one listener. */
    public void whenFinished(Runnable quick) {
        listener = quick;
        if (finished) {
            tellListener();
        }
    }

    /** Whether it has completed; throws if it has failed. */
    public boolean isComplete() {
        if (!finished) {
            return false;
        }
        if (failure != null) {
            throw failure.toException(this);
        }
        ShutdownHook.repeatIfExiting();
        return true;
    }

    boolean isCollective() {
        return peerList == null;
    }

    @Nullable
    Peer awaitedPeer() {
        return phase.awaitedPeer();
    }

    long signalOnProgress(Wakeup wakeup) {
        return phase.signalOnProgress(wakeup);
    }

    boolean isFinished() {
        return finished;
    }

    OperationPhase.Progress advance(OperationTimes times) {
        if (begunNs == 0) {
            begunNs = System.nanoTime();
        }
        OperationPhase.Progress progress = phase.advance();
        if (progress == OperationPhase.Progress.DONE && description instanceof OperationTimes.Named named) {
            times.add(named.method(), System.nanoTime() - begunNs);
        }
        return progress;
    }

    void tellListener() {
        Runnable current = listener;
        if (current != null) {
            current.run();
        }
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
