package io.braid.internal.util;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Work that makes it safe for the JVM to halt while something is still open.
 *
 * <p>The JVM runs all hooks side by side, and halts when the last has ended. The program's own hooks may go on
 * communicating, so the work must leave everything usable, and a call that completes during the exit {@linkplain
 * #repeatIfExiting repeats} it before it returns. The JVM's hook is removed while no work is registered, so that a host
 * can unload Braid's classes.
 */
public final class ShutdownHook {
    /** In the order in which they run. */
    public enum Phase {
        /** Groups tell the other ranks that this one may end, which needs their links. */
        GROUPS,
        /** Engines deliver completed sends, remove their files and log their totals. */
        ENGINES
    }

    private static final Set<ShutdownHook> registered = new LinkedHashSet<>();

    // Not a lambda, as the first one costs the plugin's start tens of milliseconds.
    private static final Thread JVM_HOOK = Threads.daemon("braid-shutdown", new Runnable() {
        @Override
        public void run() {
            exiting = true;
            repeatIfExiting();
        }
    });

    /** Set before the hook begins its work, so whatever completes while this is false is covered by that. */
    private static volatile boolean exiting;

    private final Phase phase;
    private final Runnable work;

    public ShutdownHook(Phase phase, Runnable work) {
        this.phase = phase;
        this.work = work;
    }

    public static boolean isExiting() {
        return exiting;
    }

    /** Comes between the completion of a call and its return to the program. */
    public static void repeatIfExiting() {
        if (exiting) {
            for (Phase phase : Phase.values()) {
                runPhase(phase);
            }
        }
    }

    /**
     * Starts a thread that delivers the completed sends of a closed engine, for which an exit waits through {@code
     * flush}. Returns false if there is no such thread, and the caller has to stop the engine itself.
     */
    public static boolean lingerInBackground(Runnable deliverAndStop, Runnable flush) {
        ShutdownHook hook = new ShutdownHook(Phase.ENGINES, flush);
        try {
            if (hook.register()) {
                Runnable linger = () -> {
                    deliverAndStop.run();
                    hook.deregister();
                };
                Threads.daemon("braid-linger", linger).start();
                return true;
            }
            flush.run();
        } catch (OutOfMemoryError noThread) {
            Log.warn("no thread can start to deliver the last completed sends, so peers may miss them");
        }
        hook.deregister();
        return false;
    }

    /** Returns false if the JVM is exiting already, so that the work runs only when it is repeated. */
    public boolean register() {
        synchronized (registered) {
            try {
                if (registered.isEmpty()) {
                    Runtime.getRuntime().addShutdownHook(JVM_HOOK);
                }
            } catch (IllegalStateException tooLate) {
                exiting = true;
            }
            registered.add(this);
            return !exiting;
        }
    }

    /** Work whose phase has begun runs all the same. */
    public void deregister() {
        synchronized (registered) {
            try {
                if (registered.remove(this) && registered.isEmpty()) {
                    Runtime.getRuntime().removeShutdownHook(JVM_HOOK);
                }
            } catch (IllegalStateException tooLate) {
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
