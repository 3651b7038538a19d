package io.braid.internal.util;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Work to do if the JVM exits while something is still open. The JVM runs its hooks all at once, so Braid gives it a
 * single one, which goes through the {@link Phase}s in order. That one is removed while no work is registered, so that
 * a host can unload Braid's classes.
 */
public final class ShutdownHook {
    /** In the order in which they run. */
    public enum Phase {
        /** Groups tell the other ranks that this one leaves, which needs their links. */
        GROUPS,
        /** Engines deliver completed sends, remove their files and log their totals. */
        ENGINES
    }

    private static final Set<ShutdownHook> registered = new LinkedHashSet<>();

    // Not a lambda, as the first one costs the plugin's start tens of milliseconds.
    private static final Thread JVM_HOOK = Threads.daemon("braid-shutdown", new Runnable() {
        @Override
        public void run() {
            for (Phase phase : Phase.values()) {
                runPhase(phase);
            }
        }
    });

    private final Phase phase;
    private final Runnable work;

    public ShutdownHook(Phase phase, Runnable work) {
        this.phase = phase;
        this.work = work;
    }

    /** Returns false if the JVM is exiting already, so that the work may never run. */
    public boolean register() {
        synchronized (registered) {
            try {
                if (registered.isEmpty()) {
                    Runtime.getRuntime().addShutdownHook(JVM_HOOK);
                } else {
                    // The only way to ask whether the JVM is exiting; this thread is no hook.
                    Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
                }
            } catch (IllegalStateException exiting) {
                return false;
            }
            registered.add(this);
            return true;
        }
    }

    /** Work whose phase has begun runs all the same. */
    public void deregister() {
        synchronized (registered) {
            try {
                if (registered.remove(this) && registered.isEmpty()) {
                    Runtime.getRuntime().removeShutdownHook(JVM_HOOK);
                }
            } catch (IllegalStateException exiting) {
                // The hook is running, and finds nothing left to do.
            }
        }
    }

    /** Each piece of work may wait for a frozen peer, so those of one phase share that wait. */
    private static void runPhase(Phase phase) {
        List<Thread> threads = new ArrayList<>();
        synchronized (registered) {
            for (ShutdownHook hook : registered) {
                if (hook.phase == phase) {
                    threads.add(Threads.daemon("braid-shutdown-" + threads.size(), hook.work));
                }
            }
        }
        for (Thread thread : threads) {
            try {
                thread.start();
            } catch (OutOfMemoryError noThread) {
                runHere(thread);
            }
        }
        threads.forEach(Threads::join);
    }

    private static void runHere(Runnable work) {
        try {
            work.run();
        } catch (RuntimeException e) {
            Log.warn("the shutdown met " + Exceptions.withOrigin(e));
        }
    }
}
