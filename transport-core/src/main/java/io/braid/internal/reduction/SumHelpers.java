package io.braid.internal.reduction;

import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * A server's optional threads, which share the sums when several of a group's pieces are ready at once. One starts only
 * if none is idle, and ends when it has had no work for a while. Thread-safe.
 */
final class SumHelpers {
    private static final long IDLE_SECONDS = 5;

    /** At the limit on threads, the helpers get no work for this long. So they end, and leave theirs to new groups. */
    private static final Duration PAUSE = Duration.ofMinutes(1);

    final int maxCount;

    private final ThreadPoolExecutor pool;
    private volatile Deadline pauseEnd = Deadline.after(Duration.ZERO);

    SumHelpers(int maxCount, ThreadFactory threads) {
        this.maxCount = maxCount;
        pool = new ThreadPoolExecutor(
                0,
                Math.max(1, maxCount),
                IDLE_SECONDS,
                TimeUnit.SECONDS,
                new SynchronousQueue<>(),
                threads,
                new ThreadPoolExecutor.DiscardPolicy());
    }

    /** The caller must itself do the sums that no helper begins. */
    void offer(Runnable sum) {
        try {
            if (pauseEnd.passed()) {
                pool.execute(sum);
            }
        } catch (OutOfMemoryError noThread) {
            Log.once(Level.WARNING, "sums on fewer cores, as no further thread can start: raise the limit on threads");
            pause();
        }
    }

    void pause() {
        pauseEnd = Deadline.after(PAUSE);
    }

    void close() {
        pool.shutdown();
    }
}
