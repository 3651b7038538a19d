package io.braid.internal.util;

import org.agrona.concurrent.IdleStrategy;

/**
 * How a thread that polls the network waits for work: it spins, then yields between polls, then sleeps until it is
 * signalled. Unlike Agrona's strategies it never sleeps for a fixed time, it does not spin while it takes turns with
 * another thread, and it stops yielding while that loses the core. One thread at a time.
 */
public final class AdaptiveIdleStrategy implements IdleStrategy {
    /** About a round trip within a host; after it, other threads get the core between polls. */
    public static final long USUAL_SPIN_NS = 30_000;

    /** Polling beats a sleep and a wake-up for about as long as a few large messages take on a fast link. */
    public static final long USUAL_POLL_NS = 1_000_000;

    /**
     * A yield that takes this long gave a whole time slice to a thread that computes. A sleeper gets the core back as
     * soon as it is woken, so then sleeping is far quicker.
     */
    private static final long LOST_SLICE_NS = 700_000;

    /** A yield that takes longer than this ran another thread. If that soon waits too, it may be the very peer. */
    private static final long EMPTY_YIELD_NS = 10_000;

    private static final long MIN_YIELD_PAUSE_NS = 1_000_000;
    private static final long MAX_YIELD_PAUSE_NS = 128_000_000;

    private final long spinNs;
    private final Runnable sleep;
    private long pollNs;
    private boolean idle;
    private boolean takesTurns;
    private long idleSinceNs;
    private long yieldPauseNs = MIN_YIELD_PAUSE_NS;
    private long yieldFromNs = System.nanoTime();

    /**
     * @param spinNs how long after the last work it keeps the core
     * @param pollNs how long after the last work it sleeps
     * @param sleep asks to be signalled of new work, and waits for that
     */
    public AdaptiveIdleStrategy(long spinNs, long pollNs, Runnable sleep) {
        this.spinNs = spinNs;
        this.pollNs = pollNs;
        this.sleep = sleep;
    }

    /** Changes how long after the last work it sleeps. */
    public void setPollNs(long pollNs) {
        this.pollNs = pollNs;
    }

    @Override
    public void idle(int workCount) {
        if (workCount > 0) {
            reset();
        } else {
            idle();
        }
    }

    @Override
    public void idle() {
        long nowNs = System.nanoTime();
        if (!idle) {
            idle = true;
            idleSinceNs = nowNs;
        }
        long idleNs = nowNs - idleSinceNs;
        if (idleNs < Math.min(spinNs, pollNs) && !takesTurns) {
            Thread.onSpinWait();
        } else if (idleNs < pollNs && nowNs - yieldFromNs >= 0) {
            yieldCore(nowNs);
        } else {
            sleep.run();
        }
    }

    @Override
    public void reset() {
        idle = false;
    }

    @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the scheduler here.
    private void yieldCore(long nowNs) {
        Thread.yield();
        long backNs = System.nanoTime();
        long lostNs = backNs - nowNs;
        takesTurns = lostNs > EMPTY_YIELD_NS && lostNs <= LOST_SLICE_NS;
        if (lostNs > LOST_SLICE_NS) {
            // A thread that takes a slice only now and then, as the JIT does, costs less than sleeping would.
            boolean steady = nowNs - yieldFromNs < 2 * lostNs;
            yieldPauseNs = steady
                    ? Math.min(2 * yieldPauseNs, MAX_YIELD_PAUSE_NS)
                    : Math.max(yieldPauseNs / 2, MIN_YIELD_PAUSE_NS);
            yieldFromNs = backNs + (steady ? yieldPauseNs : 0);
        }
    }
}
