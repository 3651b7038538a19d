package io.braid.internal.algorithms;

import java.util.concurrent.locks.LockSupport;

/** The threads of a group. */
final class Threads {
    private Threads() {}

    /** Not yet started. It inherits no thread-local values, which belong to the caller's task. */
    static Thread daemon(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 0, false);
        thread.setDaemon(true);
        return thread;
    }

    /** Wakes a thread that was told to end, and waits for it through any interruption. */
    static void join(Thread thread) {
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
