package io.braid.internal;

import io.braid.internal.backend.Backends;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.RdmaPorts;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.stats.ObservedEngine;
import io.braid.internal.tcp.TcpEngine;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.util.List;

/** Puts an engine together; the one place that knows all of its parts. */
public final class Engines {
    private Engines() {}

    /** Opens an engine on the interfaces that the settings choose. */
    public static Engine open(Config config) {
        return open(config, InterfaceSelector.select(config));
    }

    /** Opens an engine on the given interfaces. */
    public static Engine open(Config config, List<Device> devices) {
        Memory.checkUsable();
        logSettings(config);
        return ObservedEngine.around(Backends.open(config, TcpEngine.open(config, devices), RdmaPorts.ports()), config);
    }

    /** Opens an engine with no other backend and no statistics, which only this host can reach. */
    public static Engine openOnLoopback(Config config) {
        return TcpEngine.open(config, List.of(new Device("lo", InetAddress.getLoopbackAddress(), 8, 0, null)));
    }

    /** As {@link #openForFixedAddresses}, with statistics, for a server that runs for long. */
    public static ObservedEngine openForServing(Config config) {
        logSettings(config);
        return ObservedEngine.around(openForFixedAddresses(config), config);
    }

    /** Opens an engine with no interface, no other backend and no statistics, for fixed addresses alone. */
    public static FixedAddressEngine openForFixedAddresses(Config config) {
        Memory.checkUsable();
        return TcpEngine.open(config, List.of());
    }

    /** Tells what became of the variables that were not simply obeyed, once however many engines a process opens. */
    private static void logSettings(Config config) {
        for (String warning : config.warnings()) {
            Log.once(Level.WARNING, warning);
        }
        for (String remark : config.remarks()) {
            Log.once(Level.INFO, remark);
        }
    }
}
