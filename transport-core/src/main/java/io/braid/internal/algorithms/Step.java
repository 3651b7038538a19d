package io.braid.internal.algorithms;

import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** A part of an operation, as a state machine. Any thread may make one; only the driving thread advances it. */
@FunctionalInterface
interface Step {
    enum Progress {
        IDLE,
        MOVED,
        DONE
    }

    /** Does a bounded amount of work and never waits. Not called again after {@link Progress#DONE}. */
    Progress advance();

    /** Runs {@code count} steps, at least one, in turn, and makes each when it is due. */
    static Step sequence(int count, IntFunction<Step> steps) {
        return new Step() {
            private int index;
            private @Nullable Step current;

            @Override
            public Progress advance() {
                if (current == null) {
                    current = steps.apply(index++);
                }
                Progress progress = current.advance();
                if (progress != Progress.DONE || index == count) {
                    return progress;
                }
                current = null;
                return Progress.MOVED;
            }
        };
    }

    /** A step that needs no other rank. */
    static Step local(Runnable work) {
        return () -> {
            work.run();
            return Progress.DONE;
        };
    }

    /** This step, and then {@code next}. */
    default Step then(Step next) {
        return sequence(2, index -> index == 0 ? this : next);
    }
}
