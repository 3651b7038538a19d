package io.braid.internal.ucx;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.bridge.BridgeEngine;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.config.BackendOptions;
import io.braid.internal.config.Config;
import io.braid.internal.os.RdmaPort;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.Memory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One UCX context, with the memory that is registered in it. Each path has a worker of its own. */
final class UcxBackend implements DataPathFactory {
    private record Range(long address, long sizeBytes) {}

    private record Registration(long handle, int users) {}

    private final UcxLibrary library;
    private final UcxContext context;
    private final Map<Range, Registration> registrations = new HashMap<>();

    UcxBackend(Config config, List<Device> devices, List<RdmaPort> rdmaPorts) {
        library = UcxLibrary.load(config.get(BackendOptions.UCX_HOME));
        Map<String, String> settings = new HashMap<>();
        String transports = config.variable("UCX_TLS");
        if (transports != null && !transports.isBlank()) {
            settings.put("TLS", transports.strip());
        }
        List<String> existing;
        List<String> existingTransports;
        try (UcxContext everything = new UcxContext(Map.of("TLS", "all", "NET_DEVICES", "all"))) {
            existing = everything.networkDevices();
            existingTransports = everything.transports();
        }
        settings.put("NET_DEVICES", chooseDevices(config, devices, rdmaPorts, existing));
        try {
            context = new UcxContext(settings);
        } catch (BraidException e) {
            throw new UsageException(e.getMessage() + "; UCX_TLS is " + settings.getOrDefault("TLS", "unset")
                    + ", the devices are " + settings.get("NET_DEVICES") + ", and " + this + " has the transports "
                    + String.join(",", existingTransports));
        }
    }

    /** The user's UCX_NET_DEVICES; else the allowed RDMA ports and, unless auto is choosing, Braid's interfaces. */
    private String chooseDevices(Config config, List<Device> devices, List<RdmaPort> rdmaPorts, List<String> existing) {
        String setting = config.variable("UCX_NET_DEVICES");
        String known = this + " has the devices " + String.join(",", existing);
        if (setting != null && !setting.isBlank()) {
            String named = setting.replaceAll("\\s", "");
            // UCX's syntax grows from release to release, so it is asked what the setting selects.
            try (UcxContext selected =
                    new UcxContext(Map.of("TLS", "all", "NET_DEVICES", named, "WARN_INVALID_CONFIG", "n"))) {
                if (selected.networkDevices().isEmpty() && !named.equals("all") && !named.startsWith("^")) {
                    throw new UsageException("UCX_NET_DEVICES=" + setting + " selects no device, and " + known
                            + ": name some of those, or unset it");
                }
            }
            return named;
        }
        List<String> wanted = new ArrayList<>();
        rdmaPorts.forEach(port -> wanted.add(port.name()));
        if (config.get(BackendOptions.BACKEND) != BackendOptions.Kind.AUTO || wanted.isEmpty()) {
            devices.forEach(device -> wanted.add(device.card()));
        }
        List<String> found = wanted.stream().filter(existing::contains).toList();
        if (found.isEmpty()) {
            throw new UsageException("UCX cannot use " + String.join(",", wanted) + ", as " + known
                    + ": install a UCX with support for them, or name others in UCX_NET_DEVICES");
        }
        return String.join(",", found);
    }

    @Override
    public Description describe() {
        return new Description(
                library.file().toString(), library.version(), context.transports(), context.networkDevices());
    }

    @Override
    public Engine attach(Config config, NegotiatingEngine tcp) {
        return new BridgeEngine(config, tcp, this);
    }

    @Override
    public BackendOptions.Kind kind() {
        return BackendOptions.Kind.UCX;
    }

    @Override
    public boolean copies() {
        return false;
    }

    @Override
    public DataPath openSender(Device device) {
        return new UcxDataPath(new UcxWorker(context, library.release()), true);
    }

    @Override
    public DataPath openReceiver(Device device, byte[] senderAddress) {
        UcxDataPath path = new UcxDataPath(new UcxWorker(context, library.release()), false);
        try {
            path.connect(senderAddress);
            return path;
        } catch (BraidException e) {
            path.close();
            throw e;
        }
    }

    @Override
    public synchronized long register(long address, long sizeBytes) {
        Range range = new Range(address, sizeBytes);
        Registration known = registrations.get(range);
        Registration now =
                known == null ? new Registration(map(range), 1) : new Registration(known.handle(), known.users() + 1);
        registrations.put(range, now);
        return now.handle();
    }

    private long map(Range range) {
        try (NativeStruct params = new NativeStruct(Ucp.MapParams.FIELDS)) {
            Memory.putLong(params.struct + Ucp.MapParams.ADDRESS, range.address());
            Memory.putLong(params.struct + Ucp.MapParams.LENGTH, range.sizeBytes());
            Ucp.check(
                    Ucp.ucp_mem_map(context.handle, params.struct, params.out),
                    "register " + range.sizeBytes() + " bytes",
                    "raise the limit on locked memory (ulimit -l)");
            return params.result();
        }
    }

    @Override
    public synchronized void deregister(long address, long sizeBytes) {
        Range range = new Range(address, sizeBytes);
        Registration known = registrations.remove(range);
        if (known != null && known.users() > 1) {
            registrations.put(range, new Registration(known.handle(), known.users() - 1));
        } else if (known != null) {
            Ucp.ucp_mem_unmap(context.handle, known.handle());
        }
    }

    /** How many ranges UCX has registered. */
    synchronized int registrationCount() {
        return registrations.size();
    }

    @Override
    public void close() {
        context.close();
    }

    @Override
    public String toString() {
        return "UCX " + library.version() + " (" + library.file() + ")";
    }
}
