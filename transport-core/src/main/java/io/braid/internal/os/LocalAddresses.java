package io.braid.internal.os;

import io.braid.BraidException;
import io.braid.internal.spi.Device;
import java.io.File;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Asks the system for its addresses and puts them in the order of getifaddrs, which NCCL's rules depend on. */
final class LocalAddresses {
    private static final String SYSFS = "/sys/class/net/";

    private LocalAddresses() {}

    /** Every address of every running interface: all of IPv4, then IPv6 with link-local ones last on each. */
    static List<Device> scan() {
        List<Device> ipv4 = new ArrayList<>();
        List<Device> ipv6 = new ArrayList<>();
        for (NetworkInterface nic : byIndex().values()) {
            if (!isRunning(nic)) {
                continue;
            }
            List<Device> linkLocal = new ArrayList<>();
            // The JDK lists an interface's addresses last to first.
            List<InterfaceAddress> addresses = new ArrayList<>(nic.getInterfaceAddresses());
            Collections.reverse(addresses);
            int speedMbps = speedMbps(nic.getName());
            String pciPath = pciPath(nic.getName());
            for (InterfaceAddress entry : addresses) {
                InetAddress address = withoutNeedlessScope(entry.getAddress());
                Device device =
                        new Device(label(nic, address), address, entry.getNetworkPrefixLength(), speedMbps, pciPath);
                (address instanceof Inet4Address ? ipv4 : address.isLinkLocalAddress() ? linkLocal : ipv6).add(device);
            }
            ipv6.addAll(linkLocal);
        }
        ipv4.addAll(ipv6);
        return List.copyOf(ipv4);
    }

    /** To NCCL, an address with a label such as eth0:1 is an interface of that name. */
    private static String label(NetworkInterface nic, InetAddress address) {
        for (NetworkInterface alias : Collections.list(nic.getSubInterfaces())) {
            if (Collections.list(alias.getInetAddresses()).contains(address)) {
                return alias.getName();
            }
        }
        return nic.getName();
    }

    /** Interfaces that have an address but are down or have no carrier. */
    static List<String> stopped() {
        List<String> names = new ArrayList<>();
        for (NetworkInterface nic : byIndex().values()) {
            if (!isRunning(nic)) {
                names.add(nic.getName());
            }
        }
        return names;
    }

    private static Map<Integer, NetworkInterface> byIndex() {
        Map<Integer, NetworkInterface> sorted = new TreeMap<>();
        try {
            for (NetworkInterface nic : Collections.list(NetworkInterface.getNetworkInterfaces())) {
                sorted.put(nic.getIndex(), nic);
            }
        } catch (SocketException e) {
            throw new BraidException(
                    "cannot list the network interfaces (" + e.getMessage()
                            + "): bring one up, for example with `ip link set lo up`",
                    e);
        }
        return sorted;
    }

    private static boolean isRunning(NetworkInterface nic) {
        try {
            return nic.isUp();
        } catch (SocketException e) {
            // It was removed after the listing, as a container's veth can be at any moment.
            return false;
        }
    }

    /** The JDK gives every IPv6 address a scope; only a link-local one needs it. */
    private static InetAddress withoutNeedlessScope(InetAddress address) {
        try {
            return address.isLinkLocalAddress() ? address : InetAddress.getByAddress(address.getAddress());
        } catch (IOException e) {
            throw new IllegalStateException("an interface's address has 4 or 16 bytes", e);
        }
    }

    private static int speedMbps(String name) {
        // A driver that does not know says -1.
        return (int) ProcFiles.leadingNumber(ProcFiles.read(SYSFS + name + "/speed"), 0);
    }

    private static @Nullable String pciPath(String name) {
        File link = new File(SYSFS + name + "/device");
        try {
            return link.exists() ? link.getCanonicalPath() : null;
        } catch (IOException e) {
            return null;
        }
    }
}
