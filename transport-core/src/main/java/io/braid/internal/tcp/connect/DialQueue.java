package io.braid.internal.tcp.connect;

import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the dials in flight, as a listener drops the handshakes that it has no room for. Ports take turns, so one that
 * does not answer holds up no other. For one thread.
 */
final class DialQueue<D> {
    /** All the streams of a path can be dialled at once. */
    static final int MAX_PER_PORT = 64;

    static final int MAX_IN_ALL = 512;

    private final class Port {
        final Deque<D> waiting = new ArrayDeque<>(1);
        int inFlight;
    }

    private final Map<InetSocketAddress, Port> ports = new HashMap<>();

    /** The ports that have a dial waiting and room for it, in the order of their turns. */
    private final Set<Port> ready = new LinkedHashSet<>();

    private int inFlight;

    /** @param urgent it goes before the port's other dials */
    void add(InetSocketAddress remote, D dial, boolean urgent) {
        Port port = ports.computeIfAbsent(remote, unused -> new Port());
        if (urgent) {
            port.waiting.addFirst(dial);
        } else {
            port.waiting.addLast(dial);
        }
        updateReady(port);
    }

    /** The next dial that may start, which is in flight until {@link #onFinished}; or null. */
    @Nullable
    D poll() {
        if (inFlight == MAX_IN_ALL || ready.isEmpty()) {
            return null;
        }
        Port port = ready.iterator().next();
        D dial = port.waiting.removeFirst();
        port.inFlight++;
        inFlight++;
        ready.remove(port);
        updateReady(port);
        return dial;
    }

    void onFinished(InetSocketAddress remote) {
        Port port = Objects.requireNonNull(ports.get(remote));
        port.inFlight--;
        inFlight--;
        updateReady(port);
        if (isUnused(port)) {
            ports.remove(remote);
        }
    }

    /** Takes out the chosen ones among those that wait. */
    List<D> remove(Predicate<D> chosen) {
        List<D> removed = new ArrayList<>();
        for (Port port : ports.values()) {
            port.waiting.stream().filter(chosen).forEach(removed::add);
            port.waiting.removeIf(chosen);
            updateReady(port);
        }
        ports.values().removeIf(this::isUnused);
        return removed;
    }

    private boolean isUnused(Port port) {
        return port.inFlight == 0 && port.waiting.isEmpty();
    }

    private void updateReady(Port port) {
        if (port.inFlight < MAX_PER_PORT && !port.waiting.isEmpty()) {
            ready.add(port);
        } else {
            ready.remove(port);
        }
    }
}
