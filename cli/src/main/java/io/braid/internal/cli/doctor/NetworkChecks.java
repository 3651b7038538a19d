package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.NETWORK;

import io.braid.BraidException;
import io.braid.internal.Engines;
import io.braid.internal.cli.doctor.probe.LinkProbe;
import io.braid.internal.cli.text.Units;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.syntax.PortRange;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.SourceAddress;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** The interfaces, and whether the library can pass a message on the chosen one. */
final class NetworkChecks {
    private static final String NAME_ONE = "set NCCL_SOCKET_IFNAME to the interface that reaches the other nodes";

    private NetworkChecks() {}

    static List<Finding> interfaces(Config config, InterfaceSelector.Choice choice) {
        List<Finding> findings = new ArrayList<>();
        List<String> names = choice.devices().stream().map(Device::name).toList();
        String chosen =
                String.join(", ", names) + (names.size() == 1 ? " is" : " are") + " chosen, because " + choice.reason();
        boolean local = names.stream().allMatch(name -> name.matches("(lo|docker|virbr).*"));
        findings.add(
                local && !InterfaceSelector.isSetByUser(config)
                        ? NETWORK.warn(chosen + "; other nodes cannot reach it", "bring a network interface up")
                        : NETWORK.ok(chosen));
        choice.devices().forEach(device -> findings.add(NETWORK.info(describe(device))));
        choice.devices().forEach(device -> bypassed(device).ifPresent(findings::add));
        List<String> others = InterfaceSelector.all().stream()
                .filter(device -> !names.contains(device.name()))
                .map(NetworkChecks::describe)
                .toList();
        others.stream().limit(8).forEach(other -> findings.add(NETWORK.info(other + ", not chosen")));
        if (others.size() > 8) {
            findings.add(NETWORK.info(Units.count(others.size() - 8, "more interface") + " not chosen"));
        }
        boolean anyPhysical = choice.devices().stream().anyMatch(device -> device.pciPath() != null);
        String virtual = choice.devices().stream()
                .filter(device -> device.pciPath() == null)
                .map(Device::name)
                .collect(Collectors.joining(", "));
        if (anyPhysical && !virtual.isEmpty() && !InterfaceSelector.isSetByUser(config)) {
            findings.add(NETWORK.warn("NCCL may also use " + virtual + ", with no adapter behind it", NAME_ONE));
        }
        return findings;
    }

    /** Where two cards lie in one subnet, the kernel sends by the one whose route comes first. */
    private static Optional<Finding> bypassed(Device device) {
        InetAddress own = device.address();
        for (int bits = 1; bits <= 3 && !own.isLoopbackAddress() && !own.isLinkLocalAddress(); bits++) {
            try {
                byte[] bytes = own.getAddress();
                bytes[bytes.length - 1] ^= (byte) bits;
                InetAddress neighbour = InetAddress.getByAddress(bytes);
                if (device.sharesSubnet(neighbour) && InterfaceSelector.withAddress(neighbour) == null) {
                    return Optional.ofNullable(InterfaceSelector.withAddress(SourceAddress.toward(neighbour)))
                            .filter(used -> !used.card().equals(device.card()))
                            .map(used -> NETWORK.warn(
                                    "traffic to the subnet of " + device.name() + " leaves by " + used.name()
                                            + ", unless a rule routes it by its source address",
                                    "give the route of " + device.name() + " the lower metric, or add such a rule"
                                            + " (ip rule add from " + own.getHostAddress() + " table N)"));
                }
            } catch (IOException notAHost) {
                // It is the subnet's broadcast address, so the next one is tried.
            }
        }
        return Optional.empty();
    }

    static Finding noInterface(BraidException cause) {
        return NETWORK.fail(String.valueOf(cause.getMessage()), NAME_ONE);
    }

    /** Takes a port and starts the backend, as a rank would. */
    static Finding selfTest(Config config, List<Device> devices, Duration timeout) {
        PortRange ports = config.get(TcpOptions.PORT_RANGE);
        try (Engine engine = Engines.open(config, devices);
                Acceptor acceptor = engine.listen(0);
                LinkProbe probe = new LinkProbe(engine, acceptor, acceptor.address(), timeout)) {
            probe.selfTest();
            return NETWORK.ok("the Java library passed messages to itself on "
                    + devices.get(0).name() + (ports.equals(PortRange.ANY) ? "" : ", with a port of " + ports));
        } catch (BraidException e) {
            return NETWORK.fail(
                    "the Java library cannot pass a message to itself: " + e.getMessage(),
                    "fix the cause named above, and let this node's firewall admit its own address");
        }
    }

    /** 0 if the system does not tell. */
    static int mtu(Device device) {
        try {
            NetworkInterface found = NetworkInterface.getByName(device.name());
            return found == null ? 0 : found.getMTU();
        } catch (SocketException e) {
            return 0;
        }
    }

    static String speed(Device device) {
        return device.speedMbps() <= 0 ? "speed unknown" : Units.lineRate(device.speedMbps());
    }

    private static String describe(Device device) {
        return device.name() + ": " + device.address().getHostAddress() + "/" + device.prefixBits() + ", "
                + speed(device) + ", MTU " + mtu(device);
    }
}
