package io.braid.internal.stats;

import io.braid.internal.config.Config;
import io.braid.internal.config.StatsOptions;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * An engine whose figures are published for {@code braid stat}, and whose totals are logged when it ends.
 *
 * <p>The file is made by a thread of its own after its first sleep, so opening an engine costs only that thread. No
 * failure here reaches the job. There are no lambdas, as the first one costs the plugin's start tens of milliseconds.
 */
public final class ObservedEngine implements Engine {
    private static final long INTERVAL_NS = 500_000_000;
    private static final long JOIN_MS = 200;

    private final Engine engine;
    private final Config config;
    private final long startNs = System.nanoTime();
    private @Nullable CounterPublisher publisher;
    private volatile boolean ended;

    private final Thread thread = new Thread("braid-stats") {
        @Override
        public void run() {
            publishUntilEnded();
        }
    };

    private final Thread exitHook = new Thread("braid-stats-exit") {
        @Override
        public void run() {
            end();
        }
    };

    private ObservedEngine(Engine engine, Config config) {
        this.engine = engine;
        this.config = config;
    }

    public static Engine around(Engine engine, Config config) {
        ObservedEngine observed = new ObservedEngine(engine, config);
        try {
            Runtime.getRuntime().addShutdownHook(observed.exitHook);
        } catch (IllegalStateException e) {
            return observed; // The JVM is on its way out, and would leave the file behind.
        }
        if (config.get(StatsOptions.STATS)) {
            observed.thread.setDaemon(true);
            observed.thread.start();
        }
        return observed;
    }

    @Override
    public List<Device> devices() {
        return engine.devices();
    }

    @Override
    public Acceptor listen(int deviceIndex) {
        return engine.listen(deviceIndex);
    }

    @Override
    public Channel connect(int deviceIndex, byte[] address) {
        return engine.connect(deviceIndex, address);
    }

    @Override
    public void report(StatsSink sink) {
        engine.report(sink);
    }

    @Override
    public void flush() {
        engine.flush();
        end();
    }

    @Override
    public void close() {
        end();
        engine.close();
        try {
            Runtime.getRuntime().removeShutdownHook(exitHook);
            thread.join(JOIN_MS);
        } catch (IllegalStateException e) {
            Log.debug("an engine was closed while the JVM exits");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void publishUntilEnded() {
        try {
            do {
                LockSupport.parkNanos(INTERVAL_NS);
                NativeHooks.current().onThreadAwake();
            } while (!Thread.currentThread().isInterrupted() && publish());
        } catch (IOException | RuntimeException | InternalError e) {
            // InternalError is how the JVM reports a mapped file that somebody has cut short.
            Log.once(
                    Level.WARNING,
                    "'braid stat' will not see this process, which runs on: " + e.getMessage()
                            + "; set BRAID_STATS_DIR to a writable folder, or BRAID_STATS=off");
        }
        removeFile();
    }

    private synchronized boolean publish() throws IOException {
        if (ended) {
            return false;
        }
        if (publisher == null) {
            publisher = openPublisher();
        }
        publisher.publish(System.nanoTime());
        return true;
    }

    private CounterPublisher openPublisher() throws IOException {
        List<String> failures = new ArrayList<>();
        for (StatsFolder folder : StatsFolder.candidates(config)) {
            try {
                return new CounterPublisher(engine, folder, startNs);
            } catch (IOException e) {
                failures.add(folder.path() + " (" + e + ")");
            }
        }
        throw new IOException("cannot make a file in " + String.join(" or ", failures));
    }

    private synchronized void removeFile() {
        if (publisher != null) {
            publisher.close();
            publisher = null;
        }
    }

    private synchronized void end() {
        if (!ended) {
            ended = true;
            LockSupport.unpark(thread);
            removeFile();
            TotalsLine totals = new TotalsLine();
            engine.report(totals);
            Log.info(totals.line.toString());
        }
    }

    private static final class TotalsLine implements StatsSink {
        final StringBuilder line = new StringBuilder("totals:");

        @Override
        public void totals(Totals totals) {
            for (ProcessCounter total : ProcessCounter.values()) {
                line.append(' ').append(total.key()).append('=').append(total.of(totals));
            }
        }

        @Override
        public void link(LinkStats link) {}

        @Override
        public void stream(StreamStats stream) {}
    }
}
