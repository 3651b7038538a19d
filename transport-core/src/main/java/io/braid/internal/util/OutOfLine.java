package io.braid.internal.util;

/**
 * A call that the optimising compiler does not inline. Left alone, it compiles the whole transport into each caller,
 * and again whenever a rare branch is first taken, which keeps a core busy for many seconds after the start. All such
 * calls share the one site in {@link #call}, which so sees too many classes to inline any.
 */
@FunctionalInterface
public interface OutOfLine {
    long run(long first, long second);

    static long call(OutOfLine target, long first, long second) {
        return target.run(first, second);
    }
}
