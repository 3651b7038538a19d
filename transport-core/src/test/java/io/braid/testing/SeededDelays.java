package io.braid.testing;

import io.braid.internal.util.Wakeup;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/**
 * Pauses of all the lengths at which threads race: none, a few instructions, a yield, and long enough for a polling
 * thread to go to sleep. {@code -Ddelays.seed=N} draws others.
 */
public final class SeededDelays {
    private static final long SEED = Long.getLong("delays.seed", 1);

    private final Random random;

    public SeededDelays(long stream) {
        random = new Random(SEED * 1_000_003 + stream);
    }

    /** Returns once the thread sleeps on a wake-up, so that only a signal or a timer can make it go on. */
    public static void awaitAsleep(Thread thread) throws InterruptedException {
        for (int seen = 0; seen < 3; ) {
            if (!thread.isAlive()) {
                throw new AssertionError(thread.getName() + " has ended, and was expected to wait");
            }
            seen = LockSupport.getBlocker(thread) instanceof Wakeup ? seen + 1 : 0;
            Thread.sleep(1);
        }
    }

    public int nextInt(int bound) {
        return random.nextInt(bound);
    }

    @SuppressWarnings("ThreadPriorityCheck")
    public void pause() {
        int kind = random.nextInt(64);
        if (kind < 2) {
            LockSupport.parkNanos(random.nextInt(3_000_000));
        } else if (kind < 5) {
            LockSupport.parkNanos(random.nextInt(50_000));
        } else if (kind < 8) {
            Thread.yield();
        } else if (kind < 40) {
            long untilNs = System.nanoTime() + random.nextInt(kind < 16 ? 50_000 : 2_000);
            while (System.nanoTime() - untilNs < 0) {
                Thread.onSpinWait();
            }
        }
    }
}
