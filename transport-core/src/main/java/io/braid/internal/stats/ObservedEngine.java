package io.braid.internal.stats;

import io.braid.internal.config.Config;
import io.braid.internal.config.StatsOptions;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Log;
import io.braid.internal.util.ShutdownHook;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The outermost engine: its figures are published for {@code braid stat}, its totals are logged when it ends, and it
 * is flushed if the JVM exits first. There are no lambdas, as the first one costs the plugin's start tens of
 * milliseconds.
 */
public final class ObservedEngine implements Engine {
    private final Engine engine;
    private final PublisherThread publisher;
    private final JobStats job;
    private boolean ended;

    private final ShutdownHook shutdownHook = new ShutdownHook(ShutdownHook.Phase.ENGINES, new Runnable() {
        @Override
        public void run() {
            flush();
        }
    });

    private ObservedEngine(Engine engine, Config config) {
        this.engine = engine;
        job = new JobStats(config);
        publisher = new PublisherThread(engine, job, config);
    }

    public static ObservedEngine around(Engine engine, Config config) {
        ObservedEngine observed = new ObservedEngine(engine, config);
        // A JVM that is on its way out would leave the file behind.
        if (observed.shutdownHook.register() && config.get(StatsOptions.STATS)) {
            observed.publisher.start();
        }
        return observed;
    }

    /** Publishes the times of a group that runs on this engine. */
    public void observe(int rank, OperationTimes times) {
        job.onGroup(rank, times);
    }

    /** Publishes the load of the reduction server that runs on this engine. */
    public void observeServer(Supplier<ServerLoad> load) {
        job.server = load;
    }

    /** Says that a group takes the place of another. Both are known by their times. */
    public void onSuccessor(OperationTimes predecessor, int rank, OperationTimes times) {
        job.onSuccessor(predecessor, rank, times);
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
    public FixedAddressEngine fixedAddresses() {
        return engine.fixedAddresses();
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
        // Only now, as an exit that comes meanwhile must still wait for the completed sends.
        shutdownHook.deregister();
    }

    private synchronized void end() {
        if (!ended) {
            ended = true;
            publisher.stop();
            StringBuilder line = new StringBuilder("totals:");
            for (Map.Entry<String, Long> total : ProcessCounter.readAll(engine).entrySet()) {
                line.append(' ').append(total.getKey()).append('=').append(total.getValue());
            }
            Log.info(line.toString());
        }
    }
}
