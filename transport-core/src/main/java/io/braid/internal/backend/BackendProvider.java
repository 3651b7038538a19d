package io.braid.internal.backend;

import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.os.RdmaPort;
import io.braid.internal.spi.Device;
import java.util.List;

/** How {@link java.util.ServiceLoader} finds a backend. Creating a provider loads nothing of its library. */
public interface BackendProvider {
    Kind kind();

    /**
     * Starts the backend for one engine.
     *
     * @param devices the engine's interfaces
     * @param rdmaPorts the RDMA ports that may be used
     * @throws io.braid.BraidException if it cannot start; the message says what is missing
     */
    Backend open(Config config, List<Device> devices, List<RdmaPort> rdmaPorts);
}
