package io.braid.internal.util;

/** Work to do if the JVM exits while something is still open. Either call may come while it is exiting. */
public final class ExitHook {
    private final Thread thread;

    public ExitHook(String name, Runnable work) {
        thread = new Thread(work, name);
    }

    public void arm() {
        try {
            Runtime.getRuntime().addShutdownHook(thread);
        } catch (IllegalStateException exiting) {
            // It is too late for the hook to run.
        }
    }

    public void disarm() {
        try {
            Runtime.getRuntime().removeShutdownHook(thread);
        } catch (IllegalStateException exiting) {
            // The hook runs anyway, and finds nothing left to do.
        }
    }
}
