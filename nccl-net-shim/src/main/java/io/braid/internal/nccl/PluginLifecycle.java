package io.braid.internal.nccl;

import io.braid.UsageException;
import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.os.RdmaPorts;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Log;
import io.braid.internal.util.Version;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The one engine of the process. It stays open, asleep, between communicators: some NCCL releases use a reloaded plugin
 * without another init, and the next communicator starts at once.
 */
final class PluginLifecycle {
    private static volatile @Nullable Engine engine;
    private static volatile @Nullable Config settings;

    /** Serves the ABIs before version 11, which have no contexts. */
    private static volatile @Nullable PluginContext processContext;

    private static volatile @Nullable WarmUp warmUp;

    private PluginLifecycle() {}

    /** Settings are read until an init succeeds, and hold from then on. */
    static synchronized PluginContext init(byte[] environment, boolean finalizedLater, boolean sharedJvm) {
        Engine open = engine;
        if (open == null) {
            open = start(environment, sharedJvm);
            engine = open;
            processContext = ResourceTable.add(new PluginContext(open));
            WarmUp started = new WarmUp(settings());
            started.start();
            warmUp = started;
        }
        return finalizedLater ? ResourceTable.add(new PluginContext(open)) : context(0);
    }

    /** The first use of a context waits for the warm-up, which under NCCL has mostly ended by then. */
    static PluginContext awaitContext(long id) {
        WarmUp started = warmUp;
        if (started != null) {
            started.await();
        }
        return context(id);
    }

    /** For after an init has succeeded. */
    static Config settings() {
        return Objects.requireNonNull(settings);
    }

    private static PluginContext context(long id) {
        if ((id == 0 ? processContext : ResourceTable.find(id)) instanceof PluginContext context) {
            return context;
        }
        PluginContext child = ResourceTable.contextSince(id);
        if (child != null) {
            return child;
        }
        throw new UsageException("the context has been finalized, or did not come from Braid's init");
    }

    /** For a process that exits: lets completed sends arrive, and logs the totals. */
    static void flush() {
        Engine open = engine;
        if (open != null) {
            open.flush();
        }
    }

    /** The first definition of a name wins, as in getenv. */
    private static Map<String, String> parseEnvironment(byte[] environment) {
        Map<String, String> variables = new HashMap<>();
        for (String entry : new String(environment, StandardCharsets.UTF_8).split("\0", -1)) {
            int equals = entry.indexOf('=');
            if (equals > 0) {
                variables.putIfAbsent(entry.substring(0, equals), entry.substring(equals + 1));
            }
        }
        return variables;
    }

    /** Names a class of each jar that is used late or can be done without, so that a damaged install fails now. */
    @SuppressWarnings("UnusedVariable")
    private static void requireLibraries() {
        Class<?>[] samples = {
            org.agrona.UnsafeAccess.class,
            com.sun.jna.Callback.class,
            io.netty.util.ReferenceCounted.class,
            io.netty.channel.IoOps.class,
            io.netty.channel.unix.FileDescriptor.class,
            io.netty.channel.epoll.Epoll.class
        };
    }

    private static Engine start(byte[] environment, boolean sharedJvm) {
        // Service look-ups go by this loader, and the threads that the engine starts inherit it.
        Thread.currentThread().setContextClassLoader(PluginLifecycle.class.getClassLoader());
        NativeMethods.install();
        requireLibraries();
        Config config = Config.of(parseEnvironment(environment));
        NativeMethods.setLinger(TcpOptions.exitLimit(config).toNanos());
        Engine started = Engines.open(config);
        StringBuilder interfaces = new StringBuilder();
        int index = 0;
        for (Device device : started.devices()) {
            interfaces.append(index == 0 ? "" : ", ").append(device.name());
            interfaces.append(" <").append(device.address().getHostAddress()).append('>');
            NativeMethods.describe(index++, device);
        }
        String tls = started.fixedAddresses().describeTls();
        Log.info("using Braid " + Version.CURRENT + " on " + interfaces + (tls == null ? "" : ", over " + tls)
                + ", with "
                + (sharedJvm ? "the host's " : "") + "Java " + System.getProperty("java.version") + " from "
                + System.getProperty("java.home"));
        String rdmaWarning = RdmaPorts.ncclWarning(config);
        if (rdmaWarning != null) {
            Log.warn(rdmaWarning);
        }
        settings = config;
        return started;
    }
}
