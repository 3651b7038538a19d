package io.braid.internal.util;

import io.braid.UsageException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import org.jspecify.annotations.Nullable;

/** Words for exceptions. */
public final class Exceptions {
    private Exceptions() {}

    /** The system's reason, without the name of the call and the number that Netty puts in front. */
    public static String reason(Exception cause) {
        // A file system's message starts with the path, and may have nothing else.
        String message = cause instanceof FileSystemException file ? file.getReason() : cause.getMessage();
        if (message == null) {
            return cause instanceof AccessDeniedException
                    ? "Permission denied"
                    : cause.getClass().getSimpleName();
        }
        return message.replaceFirst("^\\S+\\(\\.*\\) failed[^:]*:", "").strip();
    }

    /** For an argument of the public API, which {@code name} describes. */
    public static <T> T notNull(@Nullable T argument, String name) {
        if (argument == null) {
            throw new UsageException(name + " is null: pass one");
        }
        return argument;
    }

    /** For a fault of Braid's own. */
    public static String withOrigin(Throwable cause) {
        StackTraceElement[] trace = cause.getStackTrace();
        return cause + (trace.length == 0 ? "" : " at " + trace[0]);
    }

    /** What went wrong without the advice that follows, for a message that quotes it and has advice of its own. */
    public static String firstSentence(Throwable error) {
        return String.valueOf(error.getMessage()).split("\\. ", 2)[0];
    }
}
