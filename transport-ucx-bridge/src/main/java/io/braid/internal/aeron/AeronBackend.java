package io.braid.internal.aeron;

import io.aeron.AeronVersion;
import io.aeron.driver.Configuration;
import io.braid.BraidException;
import io.braid.internal.bridge.BridgeEngine;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.config.BackendOptions;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.syntax.PortRange;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.ShutdownHook;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Aeron on an embedded driver: IPC when the ends can see each other's driver, and UDP otherwise. */
final class AeronBackend implements DataPathFactory {
    /** Of IPv6 and UDP. */
    private static final int PACKET_HEADER_BYTES = 48;

    private static final int ETHERNET_MTU_BYTES = 1500;

    private final Config config;
    private final List<Device> devices;
    private final String host = ProcFiles.read("/proc/sys/kernel/random/boot_id");
    private final SecureRandom random = new SecureRandom();
    private final Map<Device, Integer> sharedPorts = new HashMap<>();
    private volatile EmbeddedMediaDriver driver;

    AeronBackend(Config config, List<Device> devices) {
        this.config = config;
        this.devices = devices;
        this.driver = startDriver();
    }

    private EmbeddedMediaDriver startDriver() {
        return new EmbeddedMediaDriver(
                Path.of(config.get(BackendOptions.AERON_DIR)), config.get(TcpOptions.PEER_TIMEOUT));
    }

    /** The running driver. One that was lost takes its links with it, and is replaced for new ones. */
    synchronized EmbeddedMediaDriver driver() {
        if (driver.isLost()) {
            driver.close();
            sharedPorts.clear();
            driver = startDriver();
        }
        return driver;
    }

    @Override
    public Description describe() {
        return new Description(
                driver.folder.driverDirectory().toString(),
                AeronVersion.VERSION,
                config.get(BackendOptions.AERON_IPC) ? List.of("ipc", "udp") : List.of("udp"),
                devices.stream().map(Device::name).toList());
    }

    @Override
    public Engine attach(Config config, NegotiatingEngine tcp) {
        return new BridgeEngine(config, tcp, this);
    }

    @Override
    public BackendOptions.Kind kind() {
        return BackendOptions.Kind.AERON;
    }

    @Override
    public boolean copies() {
        return true;
    }

    @Override
    public DataPath openSender(Device device) {
        EmbeddedMediaDriver running = driver();
        int termBytes = running.folder.nextTermBytes();
        return new AeronSender(
                running,
                device,
                new AeronPathAddress(
                        directoryOf(running), host, device.address(), 0, 0, 0, termBytes, udpMtuBytes(device)));
    }

    @Override
    public DataPath openReceiver(Device device, byte[] senderAddress) {
        AeronPathAddress sender = AeronPathAddress.decode(senderAddress);
        EmbeddedMediaDriver running = driver();
        boolean ipc = !directoryOf(running).isEmpty()
                && !sender.directory().isEmpty()
                && sender.host().equals(host)
                && Files.isWritable(Path.of(sender.directory()));
        // For IPC, only the receiver's driver holds a log.
        int termBytes = Math.min(running.folder.nextTermBytes(), ipc ? Integer.MAX_VALUE : sender.termBytes());
        int mtuBytes = ipc ? Configuration.MAX_UDP_PAYLOAD_LENGTH : Math.min(udpMtuBytes(device), sender.mtuBytes());
        AeronPathAddress pathAddress = new AeronPathAddress(
                directoryOf(running),
                host,
                device.address(),
                ipc ? 0 : udpPort(device),
                random.nextInt(),
                random.nextInt(),
                termBytes,
                Math.min(mtuBytes, termBytes / 8));
        return new AeronReceiver(running, device, pathAddress, ipc);
    }

    private String directoryOf(EmbeddedMediaDriver running) {
        return config.get(BackendOptions.AERON_IPC)
                ? running.folder.driverDirectory().toString()
                : "";
    }

    /** The largest datagram that is not fragmented, and of which the socket holds several. */
    private int udpMtuBytes(Device device) {
        int interfaceBytes;
        try {
            NetworkInterface found = NetworkInterface.getByInetAddress(device.address());
            interfaceBytes = found == null ? ETHERNET_MTU_BYTES : found.getMTU();
        } catch (SocketException e) {
            interfaceBytes = ETHERNET_MTU_BYTES;
        }
        int mtuBytes = Math.min(interfaceBytes - PACKET_HEADER_BYTES, Configuration.MAX_UDP_PAYLOAD_LENGTH);
        return Math.min(mtuBytes, driver.socketBufferBytes / 8) & -32;
    }

    /** 0 gives each link a port and a socket buffer of its own; within BRAID_PORT_RANGE, links share one. */
    private synchronized int udpPort(Device device) {
        PortRange range = config.get(TcpOptions.PORT_RANGE);
        if (range.first() == 0) {
            return 0;
        }
        Integer known = sharedPorts.get(device);
        if (known != null) {
            return known;
        }
        for (int port = range.first(); port <= range.last(); port++) {
            if (driver.reserveChannel(AeronDataPath.udpChannel(device.address(), device, port))) {
                sharedPorts.put(device, port);
                return port;
            }
        }
        throw new BraidException("Aeron finds no free UDP port in BRAID_PORT_RANGE=" + range + " on " + device.name()
                + ": give each process of a host one");
    }

    @Override
    public void tick() {
        EmbeddedMediaDriver running = driver;
        if (running.lock.tryLock()) {
            try {
                running.work();
            } finally {
                running.lock.unlock();
            }
        }
    }

    @Override
    public void removeFiles() {
        if (ShutdownHook.isExiting()) {
            // The program's own hooks may still open links, and the JVM deletes files only after them.
            driver.folder.deleteOnExit();
        } else {
            driver.folder.delete();
        }
    }

    @Override
    public void close() {
        driver.close();
    }
}
