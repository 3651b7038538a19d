package io.braid.internal.tcp.connect;

import io.braid.internal.util.BoundedMap;
import java.net.InetSocketAddress;
import java.util.Map;

/**
 * How long a connection to each port may take: twice as long as the last one did, or was given. A queue on the way can
 * make the round trip long at any time. For one thread.
 */
final class ConnectTimeouts {
    /** Long enough for TCP to repeat a lost first packet. */
    static final long LEAST_NS = 1_500_000_000L;

    /** TCP repeats ever more rarely, so a longer wait would be slow to notice that a path is back. */
    static final long MOST_NS = 6_000_000_000L;

    private static final int MAX_PORTS = 65_536;

    /** Only those above the least. */
    private final Map<InetSocketAddress, Long> timeoutsNs = new BoundedMap<>(MAX_PORTS);

    long timeoutNs(InetSocketAddress remote) {
        return timeoutsNs.getOrDefault(remote, LEAST_NS);
    }

    /** A connection was made, or given up, after this long. */
    void onWaited(InetSocketAddress remote, long waitedNs) {
        if (2 * waitedNs <= LEAST_NS) {
            timeoutsNs.remove(remote);
        } else {
            timeoutsNs.put(remote, Math.min(2 * waitedNs, MOST_NS));
        }
    }
}
