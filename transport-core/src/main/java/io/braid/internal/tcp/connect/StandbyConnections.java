package io.braid.internal.tcp.connect;

import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Secret;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Connections that clients of a fixed address have opened for this side's next dial to them, so that they need no way
 * in. Each gets keep-alives: they hold a NAT's mapping, let the client notice a connection that is cut, and fail once
 * the client has gone. For the main loop's thread only.
 */
public final class StandbyConnections extends EventLoop.Handler {
    private static final long KEEP_ALIVE_NS = 2_000_000_000;

    /** A client that hears nothing on its standby for this long opens another. */
    static final long SILENCE_NS = 3 * KEEP_ALIVE_NS;

    private record Standby(Secret client, Connection connection) {}

    /** By process id, newest first. A process has a client for each of its groups, and any one's standby serves all. */
    private final Map<Long, Deque<Standby>> standbys = new HashMap<>();

    private final EventLoop loop;

    StandbyConnections(EventLoop loop) {
        this.loop = loop;
    }

    /** Takes the connection that has brought this hello over, in place of any earlier one from the same client. */
    public void add(Greeting.Hello hello, Connection connection) {
        if (standbys.isEmpty()) {
            loop.scheduleAt(this, System.nanoTime() + KEEP_ALIVE_NS);
        }
        Deque<Standby> ofProcess = standbys.computeIfAbsent(hello.ownProcessId(), id -> new ArrayDeque<>(1));
        drop(ofProcess, standby -> standby.client.equals(hello.token()));
        ofProcess.addFirst(new Standby(hello.token(), connection));
    }

    @Override
    protected void run() {
        dropAll(standby -> !keepAlive(standby));
        if (!standbys.isEmpty()) {
            loop.scheduleAt(this, System.nanoTime() + KEEP_ALIVE_NS);
        }
    }

    public void closeAll() {
        dropAll(standby -> true);
    }

    @Nullable
    PeerSocket take(OutboundHandshakes.DialListener dial) {
        Greeting.Hello hello = standbys.isEmpty() ? null : dial.hello();
        // A check that is not essential asks whether the peer's own port can be reached.
        if (hello == null || (hello.kind() == Greeting.Kind.CHECK && !hello.essential())) {
            return null;
        }
        Deque<Standby> ofProcess = standbys.get(hello.targetProcessId());
        if (ofProcess == null) {
            return null;
        }
        Standby standby = ofProcess.removeFirst();
        if (ofProcess.isEmpty()) {
            standbys.remove(hello.targetProcessId());
        }
        dial.onStandbyTaken();
        return standby.connection.peer();
    }

    private static boolean keepAlive(Standby standby) {
        try {
            standby.connection.peer().sendGreeting(Greeting.keepAlive());
            return true;
        } catch (IOException clientHasGone) {
            return false;
        }
    }

    private void dropAll(Predicate<Standby> chosen) {
        standbys.values().forEach(ofProcess -> drop(ofProcess, chosen));
        standbys.values().removeIf(Deque::isEmpty);
    }

    private static void drop(Deque<Standby> ofProcess, Predicate<Standby> chosen) {
        for (Standby standby : ofProcess.stream().filter(chosen).toList()) {
            ofProcess.remove(standby);
            standby.connection.close(true);
        }
    }
}
