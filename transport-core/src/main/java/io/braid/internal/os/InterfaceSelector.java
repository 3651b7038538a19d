package io.braid.internal.os;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.NcclNameFilter;
import io.braid.internal.config.syntax.Text;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Chooses network interfaces by NCCL's rules, so that Braid's traffic goes where NCCL's own would. */
public final class InterfaceSelector {
    /**
     * The interfaces to use.
     *
     * @param devices at least one, at most 16
     * @param reason why these, as words that can follow "because"
     */
    public record Choice(List<Device> devices, String reason) {}

    private static final String IFNAME = "NCCL_SOCKET_IFNAME";
    private static final String FAMILY = "NCCL_SOCKET_FAMILY";
    private static final String COMM_ID = "NCCL_COMM_ID";
    private static final int MAX_DEVICES = 16;

    private InterfaceSelector() {}

    /** The devices of {@link #choose}. */
    public static List<Device> select(Config config) {
        return choose(config).devices();
    }

    /**
     * Applies the settings to this host's interfaces.
     *
     * @throws UsageException if no interface fits; the message lists those that exist
     */
    public static Choice choose(Config config) {
        return choose(config, addresses());
    }

    /** Whether the user named interfaces. As in NCCL, a value of one character does not count. */
    public static boolean isSetByUser(Config config) {
        return setting(config, IFNAME) != null;
    }

    /** Every running interface, each with its first address. */
    public static List<Device> all() {
        return firstOfEach(addresses());
    }

    /** Every address of every running interface, IPv4 first. */
    public static List<Device> addresses() {
        return LocalAddresses.scan();
    }

    /** The interface that has {@code local} as one of its addresses, with that address; null if none has. */
    public static @Nullable Device withAddress(InetAddress local) {
        for (Device device : addresses()) {
            if (device.address().equals(local) && (scope(local) == 0 || scope(local) == scope(device.address()))) {
                return device;
            }
        }
        return null;
    }

    static Choice choose(Config config, List<Device> addresses) {
        List<Device> usable = ofFamily(config, addresses);
        String names = setting(config, IFNAME);
        if (names != null) {
            return new Choice(named(config, names, usable, addresses), IFNAME + "=" + Text.shown(names));
        }
        usable = withoutIpv6Loopback(usable);
        List<Device> found = matching("ib", usable);
        if (!found.isEmpty()) {
            return new Choice(found, IFNAME + " is not set, and names that start with ib come first");
        }
        String commId = setting(config, COMM_ID);
        Device near = commId == null ? null : inSubnetOf(resolve(commId), addresses);
        if (commId != null && near != null) {
            return new Choice(List.of(near), "it is in the subnet of " + COMM_ID + "=" + Text.shown(commId));
        }
        found = matching("^docker,lo,virbr", usable);
        if (!found.isEmpty()) {
            return new Choice(found, IFNAME + " is not set, which takes all but docker*, lo* and virbr*");
        }
        for (String lastResort : List.of("docker", "lo", "virbr")) {
            found = matching(lastResort, usable);
            if (!found.isEmpty()) {
                return new Choice(found, IFNAME + " is not set, and nothing better than " + lastResort + "* is up");
            }
        }
        throw new UsageException("no network interface is usable" + inventory(config, addresses));
    }

    /** Where NCCL finds something, exactly that. Where it would give up, what the user plainly meant. */
    private static List<Device> named(Config config, String names, List<Device> usable, List<Device> addresses) {
        List<Device> found = matching(names, withoutIpv6Loopback(usable));
        String tidied = Text.clean(names).replace(" ", "");
        if (found.isEmpty() && !tidied.isEmpty()) {
            found = matching(tidied, usable);
        }
        if (found.isEmpty()) {
            throw new UsageException(IFNAME + "=" + Text.shown(names) + " matches no interface"
                    + inventory(config, addresses) + ". Name one that is up, or unset " + IFNAME);
        }
        return found;
    }

    private static List<Device> matching(String names, List<Device> addresses) {
        NcclNameFilter filter = new NcclNameFilter(names);
        List<Device> found = new ArrayList<>();
        for (Device device : firstOfEach(addresses)) {
            if (filter.admitsInterface(device.name()) && found.size() < MAX_DEVICES) {
                found.add(device);
            }
        }
        return List.copyOf(found);
    }

    private static List<Device> firstOfEach(List<Device> addresses) {
        Set<String> seen = new HashSet<>();
        List<Device> first = new ArrayList<>();
        for (Device device : addresses) {
            if (seen.add(device.name())) {
                first.add(device);
            }
        }
        return List.copyOf(first);
    }

    private static List<Device> ofFamily(Config config, List<Device> addresses) {
        String family = config.variable(FAMILY);
        if (!isFamily(family)) {
            if (family != null && !family.isEmpty()) {
                Log.once(
                        Level.WARNING,
                        FAMILY + "=" + Text.shown(family) + " is ignored, as in NCCL: use exactly AF_INET or AF_INET6");
            }
            return addresses;
        }
        List<Device> kept = new ArrayList<>();
        for (Device device : addresses) {
            if ((device.address() instanceof Inet4Address) == "AF_INET".equals(family)) {
                kept.add(device);
            }
        }
        return kept;
    }

    private static boolean isFamily(@Nullable String value) {
        return "AF_INET".equals(value) || "AF_INET6".equals(value);
    }

    private static List<Device> withoutIpv6Loopback(List<Device> addresses) {
        List<Device> kept = new ArrayList<>();
        for (Device device : addresses) {
            if (!(device.address() instanceof Inet6Address && device.address().isLoopbackAddress())) {
                kept.add(device);
            }
        }
        return kept;
    }

    private static @Nullable Device inSubnetOf(InetAddress remote, List<Device> addresses) {
        for (Device device : addresses) {
            if (device.sharesSubnet(remote) && scope(device.address()) == scope(remote)) {
                return device;
            }
        }
        return null;
    }

    /** The same link-local subnet exists on every interface, and only the scope tells them apart. */
    private static int scope(InetAddress address) {
        return address instanceof Inet6Address ipv6 && ipv6.isLinkLocalAddress() ? ipv6.getScopeId() : 0;
    }

    private static InetAddress resolve(String commId) {
        String host = HostPort.hostOf(commId);
        String problem = "has no host, or an IPv6 address without brackets";
        if (host != null) {
            try {
                return InetAddress.getByName(host);
            } catch (UnknownHostException e) {
                problem = "names a host that cannot be resolved";
            }
        }
        throw new UsageException(COMM_ID + "=" + Text.shown(commId) + " " + problem
                + ": use host:port, or [address%interface]:port for IPv6");
    }

    private static @Nullable String setting(Config config, String name) {
        String value = config.variable(name);
        return value != null && value.length() > 1 ? value : null;
    }

    private static String inventory(Config config, List<Device> addresses) {
        List<String> entries = new ArrayList<>();
        for (Device device : firstOfEach(addresses)) {
            entries.add(device.name() + " (" + device.address().getHostAddress() + ")");
        }
        for (String name : LocalAddresses.stopped()) {
            entries.add(name + " (down)");
        }
        String family = config.variable(FAMILY);
        return (isFamily(family) ? " with " + FAMILY + "=" + family : "") + "; this host has "
                + (entries.isEmpty() ? "none with an address" : String.join(", ", entries));
    }
}
