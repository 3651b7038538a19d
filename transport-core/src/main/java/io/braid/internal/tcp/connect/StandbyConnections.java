package io.braid.internal.tcp.connect;

import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.wire.Greeting;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Connections that clients of a fixed address have opened for this side's next dial to them, so that they need no way
 * in. For the main loop's thread only.
 */
public final class StandbyConnections extends EventLoop.Handler {
    /** A client gives its standby up when no hello comes in time, and opens another if it still lives. */
    private static final long KEPT_NS = 2 * InboundHandshakes.HELLO_TIMEOUT_NS;

    private record Standby(Connection connection, long expiryNs) {}

    /** By the client's process id, oldest first. */
    private final Map<Long, Standby> standbys = new LinkedHashMap<>();

    private final EventLoop loop;

    StandbyConnections(EventLoop loop) {
        this.loop = loop;
    }

    /** Takes the connection over, in place of any earlier one from that process. */
    public void add(long processId, Connection connection) {
        drop(processId);
        standbys.put(processId, new Standby(connection, System.nanoTime() + KEPT_NS));
        run();
    }

    /** Closes those that have expired. Nobody reads a standby, so nothing else would notice that its client has gone. */
    @Override
    protected void run() {
        while (!standbys.isEmpty()) {
            Map.Entry<Long, Standby> oldest = standbys.entrySet().iterator().next();
            if (oldest.getValue().expiryNs - System.nanoTime() > 0) {
                loop.scheduleAt(this, oldest.getValue().expiryNs);
                return;
            }
            drop(oldest.getKey());
        }
    }

    public void closeAll() {
        standbys.values().forEach(standby -> standby.connection.close(true));
        standbys.clear();
    }

    @Nullable
    PeerSocket take(OutboundHandshakes.DialListener dial) {
        Greeting.Hello hello = standbys.isEmpty() ? null : dial.hello();
        // A check that is not essential asks whether the peer's own port can be reached.
        if (hello == null || (hello.kind() == Greeting.Kind.CHECK && !hello.essential())) {
            return null;
        }
        Standby standby = standbys.remove(hello.targetProcessId());
        if (standby == null) {
            return null;
        }
        dial.onStandbyTaken();
        return standby.connection.peer();
    }

    private void drop(long processId) {
        Standby standby = standbys.remove(processId);
        if (standby != null) {
            standby.connection.close(true);
        }
    }
}
