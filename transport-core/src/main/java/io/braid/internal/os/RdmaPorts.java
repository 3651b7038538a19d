package io.braid.internal.os;

import io.braid.internal.config.Config;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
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
                        leadingNumber(port.getName()),
                        read(port, "state").endsWith(" ACTIVE"),
                        read(port, "link_layer"),
                        read(port, "rate")));
            }
        }
        return ports;
    }

    /** Those of {@code ports} that are active and that NCCL_IB_DISABLE and NCCL_IB_HCA allow. */
    public static List<RdmaPort> usable(List<RdmaPort> ports, Config config) {
        List<RdmaPort> usable = new ArrayList<>();
        for (RdmaPort port : ports) {
            if (port.active() && !isDisabled(config) && isListed(port, config.variable("NCCL_IB_HCA"))) {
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
        return "this node has active RDMA (" + names(usable) + "), and NCCL prefers any plugin to its own InfiniBand"
                + " transport, which has GPUDirect and is faster there: if every node of the job has RDMA, set"
                + " NCCL_NET_PLUGIN=none and unset NCCL_NET; keep Braid on every rank of a mixed job";
    }

    /** The ports' names, as UCX_NET_DEVICES and NCCL_IB_HCA take them. */
    public static String names(List<RdmaPort> ports) {
        return String.join(",", ports.stream().map(RdmaPort::name).toList());
    }

    /** NCCL reads a leading integer in C's notation, and takes any other text for 0. */
    private static boolean isDisabled(Config config) {
        String value = config.variable("NCCL_IB_DISABLE");
        return value != null && value.matches("(?s)\\s*[-+]?(0[xX]0*[1-9a-fA-F]|0+[1-7]|[1-9]).*");
    }

    /** NCCL's syntax: an optional ^ to exclude, an optional = for exact names, then name[:port[:...]] by commas. */
    private static boolean isListed(RdmaPort port, @Nullable String setting) {
        if (setting == null) {
            return true;
        }
        boolean excluding = setting.startsWith("^");
        String list = excluding ? setting.substring(1) : setting;
        boolean exact = list.startsWith("=");
        boolean empty = true;
        for (String entry : (exact ? list.substring(1) : list).split(",", -1)) {
            String[] parts = entry.split(":", -1);
            if (parts[0].isEmpty()) {
                continue;
            }
            empty = false;
            boolean sameDevice =
                    exact ? port.device().equals(parts[0]) : port.device().startsWith(parts[0]);
            if (sameDevice && (parts.length == 1 || parts[1].isEmpty() || leadingNumber(parts[1]) == port.number())) {
                return !excluding;
            }
        }
        return empty != excluding;
    }

    private static int leadingNumber(String text) {
        String digits = text.strip().replaceFirst("(?s)^([0-9]{0,9}).*", "$1");
        return digits.isEmpty() ? 0 : Integer.parseInt(digits);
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
        try {
            return Files.readString(new File(folder, name).toPath()).strip();
        } catch (IOException e) {
            return "unknown";
        }
    }
}
