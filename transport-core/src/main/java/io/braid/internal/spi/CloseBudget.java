package io.braid.internal.spi;

import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.time.Duration;

/**
 * The time that an engine's closes may wait for peers. They share it, so that closing frozen links one by one takes no
 * longer than closing one. Thread-safe.
 */
public final class CloseBudget {
    /** The rest of a close's second is for releasing the link. */
    public static final Duration FULL = Duration.ofMillis(600);

    /** Between closes, the budget comes back this many times more slowly than it is spent. */
    private static final int REFILL_DIVISOR = 10;

    private long leftNs = FULL.toNanos();
    private long spentAtNs = System.nanoTime();

    /** The end of a wait that starts now. {@link #endWait} must follow. */
    public synchronized Deadline beginWait() {
        long nowNs = System.nanoTime();
        leftNs = Math.min(FULL.toNanos(), leftNs + (nowNs - spentAtNs) / REFILL_DIVISOR);
        spentAtNs = nowNs;
        return Deadline.after(Duration.ofNanos(leftNs));
    }

    public synchronized void endWait(Deadline deadline) {
        leftNs = Math.max(0, Math.min(leftNs, deadline.remainingNs()));
        spentAtNs = System.nanoTime();
    }

    /** For an exit that has waited in vain. */
    public static void warnOfUnconfirmedSends(String peer, Deadline waited) {
        Log.warn(peer + " has not confirmed the last completed sends after " + waited
                + ", and may miss them. If it is only slow, raise BRAID_LINGER");
    }
}
