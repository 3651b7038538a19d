package io.braid.internal.tcp.connect;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.syntax.PortRange;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Log;
import java.util.ArrayList;
import java.util.List;

/**
 * An engine's listening port on each of its devices. A device that cannot listen, such as one whose IPv6 address is
 * still tentative, fails only those who ask for it, and is tried again then. Thread-safe.
 */
public final class DevicePorts {
    private final List<Device> devices;
    private final PortRange range;
    private final ListeningPort.Shared shared;
    private final List<ListeningPort> open = new ArrayList<>();
    private boolean closed;

    public DevicePorts(List<Device> devices, PortRange range, ListeningPort.Shared shared) {
        this.devices = devices;
        this.range = range;
        this.shared = shared;
    }

    /** Throws only if there are devices and none can listen. */
    public synchronized void openAll() {
        List<BraidException> failures = new ArrayList<>();
        for (int index = 0; index < devices.size(); index++) {
            try {
                get(index);
            } catch (BraidException e) {
                failures.add(e);
            }
        }
        if (open.isEmpty() && !failures.isEmpty()) {
            throw failures.get(0);
        }
        for (BraidException failure : failures) {
            Log.info("an interface is left out until it is needed: " + failure.getMessage());
        }
    }

    public synchronized ListeningPort get(int deviceIndex) {
        if (closed) {
            throw new UsageException("the transport was closed: open a new one");
        }
        if (deviceIndex < 0 || deviceIndex >= devices.size()) {
            throw new UsageException("there is no device " + deviceIndex + ": use 0 to " + (devices.size() - 1));
        }
        for (ListeningPort port : open) {
            if (port.device().equals(devices.get(deviceIndex))) {
                return port;
            }
        }
        ListeningPort port = ListeningPort.open(devices.get(deviceIndex), range, shared);
        port.startAccepting(null);
        open.add(port);
        return port;
    }

    public synchronized List<ListeningPort> all() {
        return List.copyOf(open);
    }

    /** On the main loop's thread. */
    public synchronized void close() {
        closed = true;
        open.forEach(ListeningPort::close);
    }
}
