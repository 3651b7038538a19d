package io.braid.internal.util;

import io.braid.BraidException;

/** Starting, joining and interrupting threads. */
public final class Threads {
    private Threads() {}

    /** Not yet started. It inherits no thread-local values, which belong to the caller's task. */
    public static Thread daemon(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 0, false);
        thread.setDaemon(true);
        return thread;
    }

    /** Waits for a thread through any interruption, whose flag is kept. */
    public static void join(Thread thread) {
        join(thread, Deadline.NEVER);
    }

    /** As {@link #join(Thread)}, until the deadline at most. */
    public static void join(Thread thread, Deadline deadline) {
        boolean interrupted = false;
        while (thread.isAlive() && !deadline.passed()) {
            try {
                thread.join(1 + deadline.remainingNs() / 1_000_000);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Ends a caller's wait if its thread is interrupted. The flag stays set. */
    public static void checkNotInterrupted() {
        if (Thread.currentThread().isInterrupted()) {
            throw new BraidException("the wait was interrupted", new InterruptedException());
        }
    }
}
