package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.util.Wakeup;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Phases that run side by side, and may wait for each other. */
final class ParallelPhases implements OperationPhase {
    private final List<OperationPhase> unfinished;

    /** Takes the list over. */
    ParallelPhases(List<OperationPhase> phases) {
        this.unfinished = phases;
    }

    @Override
    public Progress advance() {
        boolean moved = false;
        for (int i = 0; i < unfinished.size(); ) {
            Progress progress = unfinished.get(i).advance();
            moved |= progress != Progress.IDLE;
            if (progress == Progress.DONE) {
                unfinished.remove(i);
            } else {
                i++;
            }
        }
        return unfinished.isEmpty() ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    public void postReceives() {
        unfinished.forEach(OperationPhase::postReceives);
    }

    @Override
    public @Nullable Peer awaitedPeer() {
        for (OperationPhase phase : unfinished) {
            Peer peer = phase.awaitedPeer();
            if (peer != null) {
                return peer;
            }
        }
        return null;
    }

    @Override
    public long signalOnProgress(Wakeup wakeup) {
        long timerNs = Wakeup.NO_TIMER_NS;
        for (OperationPhase phase : unfinished) {
            timerNs = Math.min(timerNs, phase.signalOnProgress(wakeup));
        }
        return timerNs;
    }
}
