package io.braid.internal.spi;

import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.time.Duration;
import java.util.function.Predicate;
import org.agrona.concurrent.NanoClock;
import org.agrona.concurrent.SystemNanoClock;

/**
 * The time that an engine's closes may wait for peers. They share it, so that closing frozen links one by one takes no
 * longer than closing one. Thread-safe.
 */
public final class CloseBudget {
    /** The rest of a close's second is for releasing the link. */
    public static final Duration FULL = Duration.ofMillis(600);

    /** Between closes, the budget comes back this many times more slowly than it is spent. */
    private static final int REFILL_DIVISOR = 10;

    private static final Duration QUIET_EXIT = Duration.ofSeconds(5);

    private final NanoClock clock;
    private long leftNs = FULL.toNanos();
    private long spentAtNs;

    public CloseBudget() {
        this(SystemNanoClock.INSTANCE);
    }

    CloseBudget(NanoClock clock) {
        this.clock = clock;
        spentAtNs = clock.nanoTime();
    }

    /** The end of a wait that starts now. {@link #endWait} must follow. */
    public synchronized Deadline beginWait() {
        long nowNs = clock.nanoTime();
        leftNs = Math.min(FULL.toNanos(), leftNs + (nowNs - spentAtNs) / REFILL_DIVISOR);
        spentAtNs = nowNs;
        return Deadline.after(Duration.ofNanos(leftNs));
    }

    public synchronized void endWait(Deadline deadline) {
        leftNs = Math.max(0, Math.min(leftNs, deadline.remainingNs()));
        spentAtNs = clock.nanoTime();
    }

    /**
     * Waits for a peer to confirm completed sends, and tells the user why the process has not ended yet.
     *
     * @param confirmation waits until a deadline, and tells whether nothing is left to wait for
     */
    public static void awaitAtExit(Predicate<Deadline> confirmation, String peer, Deadline limit) {
        if (confirmation.test(limit.atMost(QUIET_EXIT))) {
            return;
        }
        if (!limit.passed()) {
            Log.warn("the exit waits for " + peer + " to confirm the last completed sends. It misses them if"
                    + " BRAID_PEER_TIMEOUT gives it up first");
        }
        if (!confirmation.test(limit)) {
            Log.warn(peer + " has not confirmed the last completed sends after " + limit
                    + ", and may miss them. If it is only slow, raise BRAID_LINGER and BRAID_PEER_TIMEOUT");
        }
    }
}
