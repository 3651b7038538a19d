package io.braid.spark;

import io.braid.Settings;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.spi.Device;
import java.net.InetAddress;
import java.net.UnknownHostException;

/** Executors reach each other at the addresses that Spark advertises, so those interfaces are known to work. */
final class ExecutorInterface {
    private ExecutorInterface() {}

    /**
     * Names the executor's interface in settings that name none. They stay as they are, and Braid's usual rules apply,
     * if no interface has the address: behind NAT, or with a host name that resolves to 127.0.1.1.
     *
     * @param executorAddress host and port, as in {@code BarrierTaskInfo}
     */
    static Settings chosenIn(Settings settings, String executorAddress) {
        if (InterfaceSelector.isSetByUser(Config.of(settings.toMap()))) {
            return settings;
        }
        try {
            Device device =
                    InterfaceSelector.withAddress(InetAddress.getByName(executorAddress.replaceFirst(":\\d+$", "")));
            return device == null ? settings : settings.with("NCCL_SOCKET_IFNAME", "=" + device.name());
        } catch (UnknownHostException e) {
            return settings;
        }
    }
}
