package io.braid.internal.tcp;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/** For sections shorter than a sleep and a wake-up would be. Not reentrant, and it never allocates. */
final class SpinLock {
    private static final int SPINS = 200;
    private static final int YIELDS = 50;

    private final AtomicBoolean held = new AtomicBoolean();

    boolean tryLock() {
        return !held.get() && held.compareAndSet(false, true);
    }

    void lock() {
        for (int attempt = 0; !tryLock(); attempt++) {
            backOff(attempt);
        }
    }

    void unlock() {
        held.set(false);
    }

    /** A holder that takes longer has lost its core, so it is given this one. */
    @SuppressWarnings("ThreadPriorityCheck")
    static void backOff(int attempt) {
        if (attempt < SPINS) {
            Thread.onSpinWait();
        } else if (attempt < SPINS + YIELDS) {
            Thread.yield();
        } else {
            LockSupport.parkNanos(20_000);
        }
    }
}
