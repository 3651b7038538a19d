package io.braid.internal.cli.perf;

import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.atomic.AtomicLong;

/** Tells on standard error how far a run is, whenever it has printed nothing for a while. */
final class ProgressReporter implements AutoCloseable {
    private static final long QUIET_NS = 5_000_000_000L;

    private final Timer timer = new Timer("braid-progress", true);
    private final AtomicLong iteration = new AtomicLong();
    private volatile String stage = "waiting for the other ranks";
    private volatile String phase = "";
    private volatile long lastOutputNs = System.nanoTime();

    ProgressReporter() {
        TimerTask task = new TimerTask() {
            @Override
            public void run() {
                printIfQuiet();
            }
        };
        timer.schedule(task, 1000, 1000);
    }

    void stage(String text) {
        stage = text;
        iteration.set(0);
    }

    /** What the iterations that follow are for. */
    void phase(String text) {
        phase = text;
    }

    /** Cheap enough for the timed loop. */
    void iteration(int index, int count) {
        iteration.lazySet((index + 1L) << 32 | count);
    }

    void printed() {
        lastOutputNs = System.nanoTime();
    }

    @Override
    public void close() {
        timer.cancel();
    }

    private void printIfQuiet() {
        if (System.nanoTime() - lastOutputNs >= QUIET_NS) {
            long both = iteration.get();
            System.err.println("# " + stage
                    + (both == 0 ? "" : ", " + phase + " iteration " + (both >> 32) + " of " + (int) both));
            printed();
        }
    }
}
