package io.braid.internal.aeron;

import io.braid.internal.backend.Backend;
import io.braid.internal.backend.BackendProvider;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.os.RdmaPort;
import io.braid.internal.spi.Device;
import java.util.List;

/** Offers the aeron backend to the service loader. */
public final class AeronProvider implements BackendProvider {
    @Override
    public Kind kind() {
        return Kind.AERON;
    }

    @Override
    public Backend open(Config config, List<Device> devices, List<RdmaPort> rdmaPorts) {
        return new AeronBackend(config, devices);
    }
}
