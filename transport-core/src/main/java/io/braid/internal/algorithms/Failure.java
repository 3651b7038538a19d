package io.braid.internal.algorithms;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import org.jspecify.annotations.Nullable;

/**
 * Why a group has ended, in words that hold on every rank.
 *
 * @param rank the rank that was lost, or else the one that found the fault
 * @param cause known only on the rank that found the fault
 * @param spared how many collectives that rank had completed, if it lives: slower ranks can still complete those too
 */
record Failure(Kind kind, int rank, String reason, @Nullable Throwable cause, long spared) {
    enum Kind {
        LOST,
        USAGE,
        TIMEOUT,
        OTHER
    }

    Failure(Kind kind, int rank, String reason, @Nullable Throwable cause) {
        this(kind, rank, reason, cause, 0);
    }

    static Failure lost(int rank, String how, @Nullable Throwable cause) {
        return new Failure(Kind.LOST, rank, "rank " + rank + " " + how, cause);
    }

    /** A fault of this rank's own. */
    static Failure local(int rank, Throwable cause) {
        String what = cause instanceof BraidException ? cause.getMessage() : cause.toString();
        return new Failure(Kind.OTHER, rank, "rank " + rank + " cannot go on: " + what, cause);
    }

    Failure sparing(long collectives) {
        return new Failure(kind, rank, reason, cause, collectives);
    }

    /** A new exception for each call, so that its stack trace is the caller's. */
    BraidException toException(Object call) {
        String message = call + " failed: " + reason;
        BraidException exception = switch (kind) {
            case LOST ->
                new RankLostException(
                        rank, message + "; see that rank's log, and restart the job or shrink() the group");
            case USAGE -> new UsageException(message);
            case TIMEOUT -> new WaitTimeoutException(message);
            case OTHER -> new BraidException(message, cause);
        };
        if (cause != null && kind != Kind.OTHER) {
            exception.initCause(cause);
        }
        return exception;
    }
}
