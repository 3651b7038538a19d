package io.braid.internal.cli.reducer;

import io.braid.UsageException;
import io.braid.internal.Engines;
import io.braid.internal.cli.text.ArgumentConverter;
import io.braid.internal.config.Config;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.dial.Hosts;
import io.braid.internal.os.Cgroups;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.reduction.ReductionServer;
import io.braid.internal.stats.ObservedEngine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.ShutdownHook;
import io.braid.internal.util.Wakeup;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code braid reducer}. */
@Command(
        name = "reducer",
        description = {
            "Run a reduction server, which sums the large allreduces of any number of jobs.",
            "It needs BRAID_JOB_SECRET, the BRAID_TLS_* settings or both, and admits the jobs that match them. They"
                    + " name it in BRAID_REDUCERS."
        })
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
public final class ReducerCommand implements Runnable {
    private static final long MIN_MEMORY_BYTES = 1 << 20;
    private static final Duration SECRET_FILE_INTERVAL = Duration.ofSeconds(1);

    @Spec
    CommandSpec spec;

    @Option(
            names = "--listen",
            required = true,
            paramLabel = "HOST:PORT",
            description = "Where to listen. 0.0.0.0, or a name of this host, stands for all of its addresses.")
    String listen;

    @Option(
            names = "--memory",
            paramLabel = "SIZE",
            converter = ArgumentConverter.Size.class,
            description = "The most that all groups together may hold (default: a quarter of the machine's or"
                    + " container's memory).")
    @Nullable
    Long memoryBytes;

    @Option(
            names = "--group-memory",
            paramLabel = "SIZE",
            converter = ArgumentConverter.Size.class,
            description = "The most that one group may hold (default: half of --memory).")
    @Nullable
    Long groupMemoryBytes;

    @Override
    public void run() {
        HostPort address = HostPort.parse("--listen", listen);
        long totalBytes = checked("--memory", memoryBytes == null ? defaultMemoryBytes() : memoryBytes);
        ReductionServer.Limits limits = new ReductionServer.Limits(
                totalBytes, groupMemoryBytes == null ? totalBytes / 2 : checked("--group-memory", groupMemoryBytes));
        Config config = ReductionServer.engineConfig(Config.of(System.getenv()));
        InetSocketAddress local = toListenOn(address);
        Log.redirect(ReducerCommand::log);
        try (ObservedEngine engine = Engines.openForServing(config);
                ReductionServer server = ReductionServer.start(engine.fixedAddresses(), local, config, limits)) {
            engine.observeServer(server::load);
            new ShutdownHook(ShutdownHook.Phase.GROUPS, server::close).register();
            spec.commandLine().getOut().println("listening at " + address);
            Wakeup timer = new Wakeup();
            while (true) {
                timer.awaitUninterruptibly(Deadline.after(SECRET_FILE_INTERVAL));
                server.reloadSecret();
            }
        } catch (BindException e) {
            throw new UsageException("cannot listen at " + address + " (" + e.getMessage() + "): give a free port");
        }
    }

    /** The JVM's limit on its heap is a quarter of the memory that it knows of. */
    private static long defaultMemoryBytes() {
        return Math.min(Runtime.getRuntime().maxMemory(), Cgroups.memoryBytes() / 4);
    }

    private static InetSocketAddress toListenOn(HostPort address) {
        String reason = "no interface has that address";
        try {
            if (Hosts.lookUp(address.host()).stream().anyMatch(ReducerCommand::isOfThisHost)) {
                return Hosts.toListenOn(address);
            }
        } catch (UnknownHostException e) {
            reason = "the name does not resolve";
        }
        throw new UsageException(
                "cannot listen at " + address + ", as " + reason + ": give an address of this host, or 0.0.0.0");
    }

    private static boolean isOfThisHost(InetAddress address) {
        return address.isAnyLocalAddress()
                || address.isLoopbackAddress()
                || InterfaceSelector.withAddress(address) != null;
    }

    private static long checked(String flag, long sizeBytes) {
        if (sizeBytes < MIN_MEMORY_BYTES) {
            throw new UsageException(
                    flag + " has " + sizeBytes + " bytes, which no group fits: give a size such as 4G");
        }
        return sizeBytes;
    }

    /** A server's operator also wants to see groups come and go. */
    private static void log(Level level, String line) {
        if (level.getSeverity() >= Level.INFO.getSeverity()) {
            System.err.println("braid: " + line);
        }
    }
}
