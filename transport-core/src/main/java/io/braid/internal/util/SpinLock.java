package io.braid.internal.util;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** For sections shorter than a sleep and a wake-up would be. Not reentrant, and it never allocates. */
public final class SpinLock {
    private static final int SPINS = 200;
    private static final int YIELDS = 50;

    /** Not an AtomicBoolean, whose VarHandle only the optimising compiler sees through. */
    private final AtomicInteger held = new AtomicInteger();

    public boolean tryLock() {
        return held.get() == 0 && held.compareAndSet(0, 1);
    }

    public void lock() {
        for (int attempt = 0; !tryLock(); attempt++) {
            backOff(attempt);
        }
    }

    public void unlock() {
        held.set(0);
    }

    /** A holder that takes longer has lost its core, so it is given this one. */
    @SuppressWarnings("ThreadPriorityCheck")
    public static void backOff(int attempt) {
        if (attempt < SPINS) {
            Thread.onSpinWait();
        } else if (attempt < SPINS + YIELDS) {
            Thread.yield();
        } else {
            LockSupport.parkNanos(20_000);
        }
    }
}
