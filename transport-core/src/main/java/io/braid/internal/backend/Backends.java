package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.BackendOptions;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.os.RdmaPort;
import io.braid.internal.os.RdmaPorts;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** Starts the backend that the settings and this node's RDMA ports call for. */
public final class Backends {
    private Backends() {}

    /**
     * Puts the choice of backend in front of {@code tcp}, which the result owns, also if this throws.
     *
     * @param ports every RDMA port of this node
     * @throws BraidException if a backend that was asked for by name cannot start
     */
    public static Engine open(Config config, NegotiatingEngine tcp, List<RdmaPort> ports) {
        Kind kind = config.get(BackendOptions.BACKEND);
        List<RdmaPort> usable = RdmaPorts.usable(ports, config);
        if (kind == Kind.TCP) {
            return tcpOnly(tcp, kind, "BRAID_BACKEND=tcp");
        }
        if (kind != Kind.AUTO && TlsOptions.isOn(config)) {
            tcp.close();
            throw new UsageException("BRAID_BACKEND=" + kind.label() + " cannot encrypt, and TLS is set: use"
                    + " BRAID_BACKEND=tcp, or unset BRAID_TLS_CERT, BRAID_TLS_KEY and BRAID_TLS_CA");
        }
        if (kind == Kind.AUTO && usable.isEmpty()) {
            return tcpOnly(tcp, kind, RdmaPorts.whyNoneIsUsable(ports, config));
        }
        Kind started = kind == Kind.AUTO ? Kind.UCX : kind;
        Backend backend;
        try {
            backend = start(started, config, tcp.devices(), usable);
        } catch (BraidException e) {
            if (kind != Kind.AUTO) {
                tcp.close();
                throw e;
            }
            Log.once(Level.WARNING, "RDMA (" + RdmaPorts.names(usable) + ") stays unused: " + e.getMessage());
            return tcpOnly(tcp, kind, "UCX cannot start: " + e.getMessage());
        }
        Log.info("backend " + started.label() + " because "
                + (kind == Kind.AUTO
                        ? "RDMA is active on " + RdmaPorts.names(usable) + ", for each peer that a round trip reaches"
                        : "BRAID_BACKEND=" + kind.label())
                + ": " + backend.describe());
        return backend.attach(config, tcp);
    }

    /**
     * Starts UCX or Aeron as an engine on {@code devices} would, tells what was loaded, and stops it again.
     *
     * @throws BraidException if it cannot start; the message says what is missing
     */
    public static Backend.Description describe(Kind kind, Config config, List<Device> devices) {
        try (Backend backend = start(kind, config, devices, RdmaPorts.usable(RdmaPorts.ports(), config))) {
            return backend.describe();
        }
    }

    private static Engine tcpOnly(NegotiatingEngine tcp, Kind kind, String reason) {
        Log.info("backend tcp because " + reason);
        tcp.setDefaultResponder(BackendNegotiator.declining(kind, reason));
        return tcp;
    }

    private static Backend start(Kind kind, Config config, List<Device> devices, List<RdmaPort> usable) {
        try {
            // Our own loader, as the plugin and Spark run with context loaders that know nothing of Braid.
            for (BackendProvider provider :
                    ServiceLoader.load(BackendProvider.class, Backends.class.getClassLoader())) {
                if (provider.kind() == kind) {
                    return provider.open(config, devices, usable);
                }
            }
        } catch (LinkageError | ServiceConfigurationError e) {
            throw missingJar(kind, e);
        }
        throw missingJar(kind, null);
    }

    private static UsageException missingJar(Kind kind, @Nullable Throwable cause) {
        return new UsageException("the " + kind.label() + " backend "
                + (cause == null ? "is not on the class path" : "cannot be loaded (" + cause + ")")
                + ": add io.braid:transport-ucx-bridge with its dependencies, or set BRAID_BACKEND=tcp");
    }
}
