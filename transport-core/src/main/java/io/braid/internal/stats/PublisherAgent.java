package io.braid.internal.stats;

import io.braid.internal.config.Config;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;
import org.jspecify.annotations.Nullable;

/**
 * Publishes an engine's counters at intervals, and removes the file at the end. The file is made only after the first
 * interval, so opening an engine costs only the thread. No failure here reaches the job.
 */
final class PublisherAgent implements Agent {
    static final long INTERVAL_NS = 500_000_000;

    private final Engine engine;
    private final JobStats job;
    private final Config config;
    private final long startNs = System.nanoTime();
    private long dueNs = startNs + INTERVAL_NS;
    private @Nullable CounterPublisher publisher;

    PublisherAgent(Engine engine, JobStats job, Config config) {
        this.engine = engine;
        this.job = job;
        this.config = config;
    }

    @Override
    public String roleName() {
        return "braid-stats";
    }

    @Override
    public int doWork() {
        long nowNs = System.nanoTime();
        try {
            if (nowNs - dueNs < 0) {
                if (publisher != null) {
                    publisher.sample(nowNs);
                }
                return 0;
            }
            dueNs = nowNs + INTERVAL_NS;
            if (publisher == null) {
                publisher = openPublisher();
            }
            publisher.publish(nowNs);
            return 0;
        } catch (IOException | RuntimeException | InternalError e) {
            // InternalError is how the JVM reports a mapped file that somebody has cut short.
            Log.once(
                    Level.WARNING,
                    "'braid stat' will not see this process, which runs on: " + e.getMessage()
                            + "; set BRAID_STATS_DIR to a writable folder, or BRAID_STATS=off");
            throw new AgentTerminationException(e);
        }
    }

    /** Until the next sample or snapshot. */
    long pauseNs() {
        return Math.min(dueNs - System.nanoTime(), publisher == null ? INTERVAL_NS : publisher.pauseNs());
    }

    @Override
    public void onClose() {
        if (publisher != null) {
            publisher.close();
        }
    }

    private CounterPublisher openPublisher() throws IOException {
        List<String> failures = new ArrayList<>();
        for (StatsFolder folder : StatsFolder.candidates(config)) {
            try {
                return new CounterPublisher(engine, job, folder, startNs);
            } catch (IOException e) {
                failures.add(folder.path() + " (" + e + ")");
            }
        }
        throw new IOException("cannot make a file in " + String.join(" or ", failures));
    }
}
