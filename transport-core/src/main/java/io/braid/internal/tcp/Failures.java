package io.braid.internal.tcp;

/** Words for exceptions. */
final class Failures {
    private Failures() {}

    /** The system's reason, without the name of the call and the number that Netty puts in front. */
    static String reason(Exception cause) {
        String message = cause.getMessage();
        if (message == null) {
            return cause.getClass().getSimpleName();
        }
        return message.substring(message.lastIndexOf(':') + 1).strip();
    }

    /** For a fault of Braid's own. */
    static String withOrigin(Throwable cause) {
        StackTraceElement[] trace = cause.getStackTrace();
        return cause + (trace.length == 0 ? "" : " at " + trace[0]);
    }
}
