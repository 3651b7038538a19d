package io.braid.internal.util;

/**
 * How much time a thread that polls the network has to spare. It is idle while it sleeps, and for the first moments of
 * each turn, which are all that a poll in vain takes. The rest counts as busy, also the time in which others had its
 * core. So threads that yield between polls each see their own share of the cores' idle time.
 */
public final class SpareTime {
    /** A system call and a yield that find nothing to do. */
    private static final long IDLE_TURN_NS = 3_000;

    /** Longer than a slow link takes for NCCL's buffers, whose coding comes in bursts. */
    private static final long MEMORY_NS = 200_000_000;

    /** A new thread is judged sooner, though by no less than this share of that time. */
    private static final double LEAST_SEEN = 0.15;

    /** One long turn, in which the program computed or slept, says little about the next. */
    private static final long MAX_TURN_NS = 2_000_000;

    private static final ThreadLocal<SpareTime> OF_THREAD = new ThreadLocal<>();

    private long turnNs;
    private boolean sleeping;
    private double idleShare;
    private double busyShare;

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
        long idleNs = sleeping ? lengthNs : Math.min(lengthNs, IDLE_TURN_NS);
        idleShare += (idleNs - idleShare * lengthNs) / MEMORY_NS;
        busyShare += (lengthNs - idleNs - busyShare * lengthNs) / MEMORY_NS;
        turnNs = nowNs;
        sleeping = false;
    }

    /** The thread is idle until its next turn. */
    public void beforeSleep(long nowNs) {
        onTurn(nowNs);
        sleeping = true;
    }

    /** The share of the recent time in which it was idle. */
    public double share() {
        return idleShare / seen();
    }

    /** The share in which it was busy. A thread that has only begun is taken for neither. */
    public double busyShare() {
        return busyShare / seen();
    }

    private double seen() {
        return Math.max(LEAST_SEEN, idleShare + busyShare);
    }
}
