package io.braid.internal.collective.progress;

import io.braid.internal.util.Wakeup;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A part of an operation, as a state machine. Any thread may make one; only the driving thread advances it. */
@FunctionalInterface
public interface OperationPhase {
    enum Progress {
        IDLE,
        MOVED,
        DONE
    }

    /**
     * Does a bounded amount of work and never waits. Not called again after {@link Progress#DONE}. After {@link
     * Progress#IDLE} the thread may sleep until a link has news, so nothing else may be left to do.
     */
    Progress advance();

    /** May post its first receives before it is advanced, once the phase before it has posted its last. */
    default void postReceives() {}

    /** Whom it waits for, if it knows, for the message of a timeout. */
    default @Nullable Peer awaitedPeer() {
        return null;
    }

    /** As {@link PeerLink#signalOnProgress}, for links of its own that lead to no peer. */
    default long signalOnProgress(Wakeup wakeup) {
        return Wakeup.NO_TIMER_NS;
    }

    /** Runs {@code count} phases, at least one, in turn, and makes each when it is due. */
    static OperationPhase sequence(int count, IntFunction<OperationPhase> phases) {
        return new OperationPhase() {
            private int index;
            private @Nullable OperationPhase current;

            @Override
            public Progress advance() {
                if (current == null) {
                    current = phases.apply(index++);
                }
                Progress progress = current.advance();
                if (progress != Progress.DONE || index == count) {
                    return progress;
                }
                current = null;
                return Progress.MOVED;
            }

            @Override
            public @Nullable Peer awaitedPeer() {
                return current == null ? null : current.awaitedPeer();
            }

            @Override
            public long signalOnProgress(Wakeup wakeup) {
                return current == null ? Wakeup.NO_TIMER_NS : current.signalOnProgress(wakeup);
            }
        };
    }

    /** A phase that the driving thread makes when its turn comes. */
    static OperationPhase whenDue(Supplier<OperationPhase> phase) {
        return sequence(1, only -> phase.get());
    }

    /** A phase that needs no other rank. */
    static OperationPhase local(Runnable work) {
        return () -> {
            work.run();
            return Progress.DONE;
        };
    }

    /** This phase, and then {@code next}. */
    default OperationPhase then(OperationPhase next) {
        return sequence(2, index -> index == 0 ? this : next);
    }
}
