package io.braid.internal.util;

import java.util.concurrent.locks.LockSupport;

/** The threads of a group. */
public final class Threads {
    private Threads() {}

    /** Not yet started. It inherits no thread-local values, which belong to the caller's task. */
    public static Thread daemon(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 0, false);
        thread.setDaemon(true);
        return thread;
    }

    /** Wakes a thread that was told to end, and waits for it through any interruption. */
    public static void join(Thread thread) {
        boolean interrupted = false;
        while (thread.isAlive()) {
            LockSupport.unpark(thread);
            try {
                thread.join(50);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
