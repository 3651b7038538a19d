package io.braid.internal.util;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.agrona.UnsafeAccess;

/**
 * Work to do if the JVM exits while something is still open. It goes through the {@link Phase}s in order, once the
 * application's own hooks have ended, so that those can still communicate. The JVM's hook is removed while no work is
 * registered, so that a host can unload Braid's classes.
 */
public final class ShutdownHook {
    /** In the order in which they run. */
    public enum Phase {
        /** Groups tell the other ranks that this one leaves, which needs their links. */
        GROUPS,
        /** Engines deliver completed sends, remove their files and log their totals. */
        ENGINES
    }

    /** For the console, the application's hooks, and files to delete. */
    private static final int JDK_HOOK_ENTRIES = 3;

    private static final Set<ShutdownHook> registered = new LinkedHashSet<>();

    // Not lambdas, as the first one costs the plugin's start tens of milliseconds.
    private static final Runnable PHASES = new Runnable() {
        @Override
        public void run() {
            for (Phase phase : Phase.values()) {
                runPhase(phase);
            }
        }
    };

    private static final Thread JVM_HOOK = Threads.daemon("braid-shutdown", new Runnable() {
        @Override
        public void run() {
            if (!runAfterOtherHooks(PHASES)) {
                PHASES.run();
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

    /**
     * The JVM goes through a short table of its own hooks in turn, and all of an application's hooks together are the
     * second entry. Nothing public puts work behind them, so this takes a free entry near the end.
     */
    private static boolean runAfterOtherHooks(Runnable work) {
        try {
            Field field = Class.forName("java.lang.Shutdown").getDeclaredField("hooks");
            Runnable[] table = (Runnable[]) UnsafeAccess.UNSAFE.getObject(
                    UnsafeAccess.UNSAFE.staticFieldBase(field), UnsafeAccess.UNSAFE.staticFieldOffset(field));
            // Against a copy of Braid in another class loader. The JVM reads the table after this thread has ended.
            synchronized (table) {
                for (int entry = table.length - 1; entry >= JDK_HOOK_ENTRIES; entry--) {
                    if (table[entry] == null) {
                        table[entry] = work;
                        return true;
                    }
                }
            }
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            Log.info("this JVM cannot order its shutdown hooks (" + e + "), so Braid closes while the others run");
        }
        return false;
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
