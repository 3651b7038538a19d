package io.braid.internal.backend;

import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * The one thread that sets bridged links up, watches their control links, and moves data for callers that do not poll.
 * Aeron offers nothing to sleep on, so the thread polls: ever more slowly while nothing moves, and ten times a second
 * when no request is open.
 */
final class Pump {
    /** What a task needs next, from least to most. */
    enum Need {
        /** Nothing, ever again. */
        DONE,
        /** Nothing until the thread is woken. */
        IDLE,
        /** A look now and then, in case its caller stops polling. */
        WATCH,
        /** Polling. */
        POLL,
        /** It has just moved something. */
        BUSY
    }

    interface Task {
        /** Takes a turn. With {@code checkTcp}, it also reads its TCP links and asks them to unpark this thread. */
        Need step(long nowNs, boolean checkTcp);
    }

    private static final long SPIN_NS = 200_000;
    private static final long LONGEST_POLL_NS = 2_000_000;
    private static final long TCP_CHECK_NS = 10_000_000;
    private static final long IDLE_NS = 100_000_000;

    private final Backend backend;
    private final Thread thread = new Thread(this::run, "braid-bridge");
    private final Queue<Task> added = new ConcurrentLinkedQueue<>();
    private final List<Task> tasks = new ArrayList<>();
    private volatile boolean idle;
    private volatile boolean stopped;

    Pump(Backend backend) {
        this.backend = backend;
        thread.setDaemon(true);
    }

    void start() {
        thread.start();
    }

    void add(Task task) {
        added.add(task);
        wake();
    }

    void wake() {
        LockSupport.unpark(thread);
    }

    /** Cheap enough for every request. */
    void wakeIfIdle() {
        if (idle) {
            idle = false;
            wake();
        }
    }

    /** Returns once no task runs any more. */
    void stop() {
        stopped = true;
        wake();
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        long busyNs = System.nanoTime();
        long checkedNs = busyNs;
        long hookedNs = busyNs;
        boolean woken = true;
        NativeHooks.current().onThreadAwake();
        while (!stopped) {
            long nowNs = System.nanoTime();
            if (nowNs - hookedNs > 1_000_000) {
                NativeHooks.current().onThreadAwake();
                hookedNs = nowNs;
            }
            boolean checkTcp = woken || nowNs - checkedNs > TCP_CHECK_NS;
            checkedNs = checkTcp ? nowNs : checkedNs;
            Need need = stepAll(nowNs, checkTcp);
            long quietNs = nowNs - busyNs;
            woken = false;
            if (need == Need.BUSY) {
                busyNs = System.nanoTime();
            } else if (need == Need.POLL && quietNs < SPIN_NS) {
                Thread.onSpinWait();
            } else if (need != Need.IDLE) {
                idle = false;
                woken = sleep(need == Need.POLL ? Math.min(quietNs / 8, LONGEST_POLL_NS) : LONGEST_POLL_NS);
            } else if (idle && checkTcp) {
                sleep(IDLE_NS);
                woken = true;
            } else {
                // A request posted before this write is seen by one more round, and a later one wakes us.
                idle = true;
                woken = true;
            }
        }
    }

    /** Tells whether the sleep was cut short. */
    private static boolean sleep(long lengthNs) {
        long startNs = System.nanoTime();
        LockSupport.parkNanos(lengthNs);
        NativeHooks.current().onThreadAwake();
        return System.nanoTime() - startNs < lengthNs;
    }

    private Need stepAll(long nowNs, boolean checkTcp) {
        boolean fresh = false;
        for (Task task = added.poll(); task != null; task = added.poll()) {
            tasks.add(task);
            fresh = true;
        }
        Need most = Need.IDLE;
        backend.tick();
        for (int i = 0; i < tasks.size() && !stopped; i++) {
            Need need;
            try {
                need = tasks.get(i).step(nowNs, checkTcp || fresh);
            } catch (RuntimeException e) {
                // One link's bug must not stop the others.
                Log.warn("a bridged link hit a bug in Braid and is no longer served: " + e);
                need = Need.DONE;
            }
            if (need == Need.DONE) {
                tasks.remove(i--);
            } else if (need.compareTo(most) > 0) {
                most = need;
            }
        }
        return most;
    }
}
