package io.braid.internal.os;

import java.util.concurrent.atomic.AtomicInteger;

/** The process-wide budget for outgoing connections that only add speed, each of which takes a local port. */
public final class LocalPortBudget {
    /** Linux's default. */
    private static final int ASSUMED_PORTS = 28_232;

    /** All of a node's ranks, and NCCL's own sockets, draw on the same range. */
    private static final int SHARE_DIVISOR = 16;

    private static final AtomicInteger reserved = new AtomicInteger();
    private static volatile int ports = ASSUMED_PORTS;

    private LocalPortBudget() {}

    /** Reads the range, which a host may have changed since the last time. */
    public static void refresh() {
        String range = ProcFiles.read("/proc/sys/net/ipv4/ip_local_port_range");
        long first = ProcFiles.leadingNumber(range, 0);
        long last = ProcFiles.leadingNumber(range.substring(range.indexOf('\t') + 1), 0);
        ports = first > 0 ? (int) (last - first + 1) : ASSUMED_PORTS;
    }

    public static boolean tryReserve() {
        if (reserved.incrementAndGet() > ports / SHARE_DIVISOR) {
            release();
            return false;
        }
        return true;
    }

    public static void release() {
        reserved.decrementAndGet();
    }

    /** Why the kernel has found no local address and port for a connection. */
    public static String exhausted() {
        return "all " + ports + " local ports are in use, so widen net.ipv4.ip_local_port_range; or the interface has"
                + " lost its address";
    }
}
