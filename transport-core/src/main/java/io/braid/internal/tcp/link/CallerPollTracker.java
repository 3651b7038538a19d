package io.braid.internal.tcp.link;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Whether a caller is polling a link. The caller only leaves the time by which it will poll again; the main loop checks
 * that, and watches the caller's streams exactly while nobody polls them.
 */
final class CallerPollTracker {
    /** A caller that has not polled for about a millisecond has gone to do something else. */
    private static final long GONE_NS = 1 << 20;

    /**
     * A caller that owes a poll is absent only while it serves other links or waits for a core. If the main loop stepped
     * in, it would compete for that core and prolong the absence. So this outlasts several of the scheduler's slices.
     */
    private static final long GONE_WHILE_OWED_NS = 32 * GONE_NS;

    /** The main loop checks more and more rarely, since each check takes a core from a spinning thread. */
    private static final long LONGEST_INTERVAL_NS = 8 * GONE_NS;

    private final AtomicLong expectedByNs;
    private volatile boolean polling;
    private long intervalNs;

    CallerPollTracker(long nowNs) {
        expectedByNs = new AtomicLong(nowNs);
    }

    /** The caller is here. It owes a poll if it has promised to keep polling for a request that is still open. */
    void onCall(long nowNs, boolean owesPoll) {
        expectedByNs.lazySet(nowNs + (owesPoll ? GONE_WHILE_OWED_NS : GONE_NS));
    }

    /** The caller is about to sleep. Returns whether the main loop has to be told to {@link #check}. */
    boolean onSleep(long nowNs) {
        expectedByNs.set(nowNs);
        return polling;
    }

    /** What the main loop found at its last check. */
    boolean isPolling() {
        return polling;
    }

    /**
     * On the main loop: tells whether {@link #isPolling} has changed. It must then check again at once, as a caller may
     * have gone to sleep meanwhile on the strength of the old answer.
     */
    boolean check(long nowNs) {
        boolean found = nowNs - expectedByNs.get() < 0;
        if (found == polling) {
            return false;
        }
        polling = found;
        intervalNs = GONE_NS;
        return true;
    }

    /** On the main loop, while the caller polls. The times lie on a grid, so that one wake-up serves all links. */
    long nextCheckNs(long nowNs) {
        intervalNs = Math.min(2 * intervalNs, LONGEST_INTERVAL_NS);
        return (nowNs + intervalNs + intervalNs / 2) & -intervalNs;
    }
}
