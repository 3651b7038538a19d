package io.braid.internal.stats;

import io.braid.internal.config.Config;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.lang.System.Logger.Level;

/**
 * Publishes an engine's counters at intervals, and removes the file at the end. The file is made only after the first
 * interval, so opening an engine costs only the thread. No failure here reaches the job.
 */
final class PublisherThread implements Runnable {
    private static final long INTERVAL_NS = 500_000_000;

    private final Engine engine;
    private final JobStats job;
    private final Config config;
    private final long startNs = System.nanoTime();
    private final Wakeup stop = new Wakeup();
    private final Thread thread = Threads.daemon("braid-stats", this);

    PublisherThread(Engine engine, JobStats job, Config config) {
        this.engine = engine;
        this.job = job;
        this.config = config;
    }

    void start() {
        thread.start();
    }

    /** Returns once the file is gone. */
    void stop() {
        stop.signal();
        Threads.join(thread);
    }

    @Override
    public void run() {
        NativeHooks.current().onThreadAwake();
        if (!sleep(INTERVAL_NS)) {
            return;
        }
        try (CounterPublisher publisher =
                StatsFolder.inFirstUsable(config, folder -> new CounterPublisher(engine, job, folder, startNs))) {
            long dueNs = startNs;
            do {
                long nowNs = System.nanoTime();
                if (nowNs - dueNs < 0) {
                    publisher.sample(nowNs);
                } else {
                    dueNs = nowNs + INTERVAL_NS;
                    publisher.publish(nowNs);
                }
            } while (sleep(Math.min(dueNs - System.nanoTime(), publisher.pauseNs())));
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            Log.once(
                    Level.WARNING,
                    "'braid stat' will not see this process, which runs on: " + e.getMessage()
                            + "; set BRAID_STATS_DIR to a writable folder, or BRAID_STATS=off");
        }
    }

    /** Returns false if it is to stop. */
    private boolean sleep(long timeNs) {
        boolean stopped = stop.awaitNanos(timeNs);
        // A host's stray interrupt would keep the thread from sleeping.
        Thread.interrupted();
        return !stopped;
    }
}
