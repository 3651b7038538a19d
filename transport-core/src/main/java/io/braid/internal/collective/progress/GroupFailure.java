package io.braid.internal.collective.progress;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import io.braid.collective.RankMismatchException;
import org.jspecify.annotations.Nullable;

/**
 * Why a group has ended, in words that hold on every rank.
 *
 * @param rank the rank that was lost, or else the one that found the fault
 * @param cause known only on the rank that found the fault
 * @param collectivesCompleted by that rank, if it lives: slower ranks can still complete those too
 */
public record GroupFailure(
        Kind kind, int rank, String reason, @Nullable Throwable cause, long collectivesCompleted) {
    public enum Kind {
        LOST,
        MISMATCH,
        TIMEOUT,
        OTHER,
        /** By this rank's own caller; the others are told of a departure instead. */
        CLOSED
    }

    GroupFailure(Kind kind, int rank, String reason, @Nullable Throwable cause) {
        this(kind, rank, reason, cause, 0);
    }

    public static GroupFailure lost(int rank, String how, @Nullable Throwable cause) {
        return new GroupFailure(Kind.LOST, rank, "rank " + rank + " " + how, cause);
    }

    /** A fault of this rank's own. */
    public static GroupFailure local(int rank, Throwable cause) {
        String what = cause instanceof BraidException ? cause.getMessage() : cause.toString();
        return new GroupFailure(Kind.OTHER, rank, "rank " + rank + " cannot go on: " + what, cause);
    }

    GroupFailure afterCollectives(long collectives) {
        return new GroupFailure(kind, rank, reason, cause, collectives);
    }

    /** A new exception for each call, so that its stack trace is the caller's. */
    public BraidException toException(Object call) {
        String message = call + " failed: " + reason;
        BraidException exception = switch (kind) {
            case LOST ->
                new RankLostException(
                        rank,
                        message + ". Read the log of rank " + rank + ", then restart the job or shrink() the group");
            case MISMATCH -> new RankMismatchException(message);
            case CLOSED -> new UsageException(message);
            case TIMEOUT -> new WaitTimeoutException(message);
            case OTHER -> new BraidException(message, cause);
        };
        if (cause != null && kind != Kind.OTHER) {
            exception.initCause(cause);
        }
        return exception;
    }
}
