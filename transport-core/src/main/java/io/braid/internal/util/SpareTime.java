package io.braid.internal.util;

/**
 * Whether a thread that polls the network has time to spare. It is idle while it sleeps, and while it comes back to poll
 * so soon that it can have done nothing. All else counts as busy, also the time in which others had its core. So a
 * thread that yields between polls sees whether the host is short of cores.
 */
public final class SpareTime {
    /** Longer than a few threads take to pass a core round, and shorter than moving a large chunk takes. */
    private static final long MAX_IDLE_TURN_NS = 20_000;

    /** Several time slices of a busy host. */
    private static final double MEMORY_NS = 12e6;

    /** One long turn, in which the program computed or slept, says little about the next. */
    private static final long MAX_TURN_NS = 2_000_000;

    /** Coding and decoding all data about doubles a thread's work, so only one that is half idle can gain by it. */
    private static final double ENOUGH_IDLE = 0.5;

    private static final double LEAST_IDLE = 0.15;

    private static final ThreadLocal<SpareTime> OF_THREAD = new ThreadLocal<>();

    private long turnNs;
    private boolean sleeping;
    private double idleShare;
    private boolean spare;

    SpareTime(long nowNs) {
        turnNs = nowNs;
    }

    /** That of the calling thread, which alone may use it. */
    public static SpareTime current() {
        SpareTime own = OF_THREAD.get();
        if (own == null) {
            own = new SpareTime(System.nanoTime());
            OF_THREAD.set(own);
        }
        return own;
    }

    /** The thread polls, or has woken. */
    public void onTurn(long nowNs) {
        long lengthNs = Math.min(nowNs - turnNs, MAX_TURN_NS);
        double idle = sleeping || lengthNs < MAX_IDLE_TURN_NS ? 1 : 0;
        idleShare += (idle - idleShare) * (lengthNs * (1 / MEMORY_NS));
        spare = idleShare > (spare ? LEAST_IDLE : ENOUGH_IDLE);
        turnNs = nowNs;
        sleeping = false;
    }

    /** The thread is idle until its next turn. */
    public void beforeSleep(long nowNs) {
        onTurn(nowNs);
        sleeping = true;
    }

    public boolean isAvailable() {
        return spare;
    }
}
