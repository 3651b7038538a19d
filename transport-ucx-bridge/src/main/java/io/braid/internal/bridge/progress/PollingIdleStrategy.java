package io.braid.internal.bridge.progress;

import io.braid.internal.util.Wakeup;

/**
 * How a thread waits for an open request on a data path. Neither backend gives it anything to sleep on, and both
 * move data only while they are called, so the thread polls: it spins at first, and then pauses for a share of the time
 * since anything moved. Unlike Agrona's back-off, a signal ends a pause. One thread at a time.
 */
public final class PollingIdleStrategy {
    static final long MAX_PAUSE_NS = 2_000_000;

    private static final long SPIN_NS = 200_000;

    /** So a pause adds at most an eighth to the time that a request has taken. */
    private static final int PAUSE_DIVISOR = 8;

    private final Wakeup wakeup;
    private long lastWorkNs = System.nanoTime();

    public PollingIdleStrategy(Wakeup wakeup) {
        this.wakeup = wakeup;
    }

    public void idle() {
        long idleNs = System.nanoTime() - lastWorkNs;
        if (idleNs < SPIN_NS) {
            Thread.onSpinWait();
        } else {
            wakeup.awaitNanos(Math.min(idleNs / PAUSE_DIVISOR, MAX_PAUSE_NS));
        }
    }

    void reset() {
        lastWorkNs = System.nanoTime();
    }
}
