package io.braid.internal.collective.progress;

/** Decides how a driving thread with nothing to do waits: by spinning, then by yielding, then asleep. */
final class Patience {
    /** About a round trip within a host; after it, other threads get the core between polls. */
    private static final long SPIN_NS = 30_000;

    /** Polling beats a sleep and a wake-up for about as long as a few segments take on a fast link. */
    private static final long POLL_NS = 1_000_000;

    /**
     * A yield that takes this long gave a whole time slice to a thread that computes. A sleeper gets the core back as
     * soon as it is woken, so then sleeping is far quicker.
     */
    private static final long LOST_SLICE_NS = 700_000;

    private static final long MIN_BAN_NS = 2_000_000;
    private static final long MAX_BAN_NS = 500_000_000;

    private final boolean crowded;
    private boolean idle;
    private long idleSinceNs;
    private long banNs = MIN_BAN_NS;
    private long yieldFromNs = System.nanoTime();

    /** @param crowded whether spinning would keep another rank from the core */
    Patience(boolean crowded) {
        this.crowded = crowded;
    }

    /** Something has moved. */
    void reset() {
        idle = false;
    }

    /**
     * Lets a moment pass, or returns false if it is time to sleep.
     *
     * @param awaited false while the callers compute, and have better use for the core
     */
    @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the scheduler here.
    boolean pause(boolean awaited) {
        long nowNs = System.nanoTime();
        if (!idle) {
            idle = true;
            idleSinceNs = nowNs;
        }
        if (nowNs - idleSinceNs < SPIN_NS && !crowded) {
            Thread.onSpinWait();
            return true;
        }
        if (!awaited || nowNs - idleSinceNs >= POLL_NS || nowNs - yieldFromNs < 0) {
            return false;
        }
        Thread.yield();
        long backNs = System.nanoTime();
        if (backNs - nowNs > LOST_SLICE_NS) {
            // A lone hiccup costs little; one that comes again soon after the ban makes the next ban longer.
            banNs = nowNs - yieldFromNs < 20 * MIN_BAN_NS ? Math.min(4 * banNs, MAX_BAN_NS) : MIN_BAN_NS;
            yieldFromNs = backNs + banNs;
        }
        return true;
    }
}
