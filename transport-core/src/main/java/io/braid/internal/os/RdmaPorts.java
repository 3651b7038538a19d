package io.braid.internal.os;

import io.braid.internal.config.Config;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.config.syntax.NcclNameFilter;
import io.braid.internal.config.syntax.NcclNumber;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** This node's RDMA ports, read from sysfs with no native code, and NCCL's rules for which may be used. */
public final class RdmaPorts {
    private RdmaPorts() {}

    /** Every port, active or not. */
    public static List<RdmaPort> ports() {
        return ports(new File("/sys/class/infiniband"));
    }

    static List<RdmaPort> ports(File classFolder) {
        List<RdmaPort> ports = new ArrayList<>();
        for (File device : children(classFolder)) {
            for (File port : children(new File(device, "ports"))) {
                // The state reads like "4: ACTIVE".
                ports.add(new RdmaPort(
                        device.getName(),
                        NcclNumber.decimalPrefix(port.getName()),
                        read(port, "state").endsWith(" ACTIVE"),
                        read(port, "link_layer"),
                        read(port, "rate")));
            }
        }
        return ports;
    }

    /** Those of {@code ports} that are active and that NCCL_IB_DISABLE and NCCL_IB_HCA allow; none with TLS. */
    public static List<RdmaPort> usable(List<RdmaPort> ports, Config config) {
        List<RdmaPort> usable = new ArrayList<>();
        for (RdmaPort port : ports) {
            if (port.active()
                    && !isDisabled(config)
                    && !TlsOptions.isOn(config)
                    && isListed(port, config.variable("NCCL_IB_HCA"))) {
                usable.add(port);
            }
        }
        return usable;
    }

    /** Why none of {@code ports} is {@link #usable}, as words that can follow "because". */
    public static String whyNoneIsUsable(List<RdmaPort> ports, Config config) {
        if (ports.isEmpty()) {
            return "this node has no RDMA device";
        }
        if (TlsOptions.isOn(config)) {
            return "TLS is set, and RDMA cannot encrypt";
        }
        if (isDisabled(config)) {
            return "NCCL_IB_DISABLE=" + config.variable("NCCL_IB_DISABLE") + " turns RDMA off";
        }
        List<RdmaPort> active = ports.stream().filter(RdmaPort::active).toList();
        return active.isEmpty()
                ? "none of the RDMA ports " + names(ports) + " is active"
                : "NCCL_IB_HCA=" + config.variable("NCCL_IB_HCA") + " allows none of the active RDMA ports "
                        + names(active);
    }

    /** What the plugin tells a user whose node could run NCCL's own InfiniBand transport; null on other nodes. */
    public static @Nullable String ncclWarning(Config config) {
        return ncclWarning(ports(), config);
    }

    static @Nullable String ncclWarning(List<RdmaPort> ports, Config config) {
        List<RdmaPort> usable = usable(ports, config);
        if (usable.isEmpty()) {
            return null;
        }
        return "this node has active RDMA (" + names(usable) + "). NCCL prefers any plugin to its own"
                + " InfiniBand transport, which is faster. If every node of the job has RDMA, set NCCL_NET_PLUGIN=none"
                + " and unset NCCL_NET. If only some have, keep Braid on every rank";
    }

    /** The ports' names, as UCX_NET_DEVICES and NCCL_IB_HCA take them. */
    public static String names(List<RdmaPort> ports) {
        return String.join(",", ports.stream().map(RdmaPort::name).toList());
    }

    private static boolean isDisabled(Config config) {
        String value = config.variable("NCCL_IB_DISABLE");
        if (value == null || value.isEmpty()) {
            return false;
        }
        NcclNumber number = NcclNumber.parse(value);
        // A number that overflows is not 0 either.
        return number == null || number.value() != 0;
    }

    private static boolean isListed(RdmaPort port, @Nullable String names) {
        return names == null || new NcclNameFilter(names).admitsRdmaPort(port.device(), port.number());
    }

    private static File[] children(File folder) {
        File[] children = folder.listFiles();
        if (children == null) {
            return new File[0];
        }
        Arrays.sort(children);
        return children;
    }

    private static String read(File folder, String name) {
        String text = ProcFiles.read(folder + "/" + name).strip();
        return text.isEmpty() ? "unknown" : text;
    }
}
