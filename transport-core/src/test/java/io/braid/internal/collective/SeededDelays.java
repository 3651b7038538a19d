package io.braid.internal.collective;

import io.braid.internal.util.Wakeup;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** Shifts threads against each other. {@code -Dcollectives.seed=N} draws other delays. */
public final class SeededDelays {
    private static final long SEED = Long.getLong("collectives.seed", 1);

    private final Random random;

    public SeededDelays(int stream) {
        this.random = new Random(SEED * 1_000_003 + stream);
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

    /** Mostly nothing or microseconds, and sometimes long enough for a polling thread to go to sleep. */
    public void pause() {
        int draw = random.nextInt(32);
        if (draw == 0) {
            LockSupport.parkNanos(random.nextInt(2_000_000));
        } else if (draw < 8) {
            LockSupport.parkNanos(random.nextInt(50_000));
        }
    }
}
