package io.braid.internal.protocol;

import io.braid.internal.protocol.striping.StreamPool;
import io.braid.internal.wire.ListenerAddress;

/** When each path may be dialled again, and whether refusals have shown the peer to be dead. */
final class ConnectBackoff implements StreamPool.Dialer {
    static final int MAX_PATHS = ListenerAddress.MAX_ENDPOINTS;

    private static final long FIRST_BACKOFF_NS = 5_000_000;
    private static final long MAX_ESSENTIAL_BACKOFF_NS = 160_000_000;
    private static final long MAX_BACKOFF_NS = 1_000_000_000;

    /** A firewall that rejects for a moment looks like a dead peer, so one refusal is not enough. */
    private static final long REFUSED_FOR_NS = 750_000_000;

    private final LinkIo io;
    private final int[] pending = new int[MAX_PATHS];
    private final int[] failures = new int[MAX_PATHS];
    private final long[] failedNs = new long[MAX_PATHS];
    private final boolean[] answered = new boolean[MAX_PATHS];
    private final boolean[] lastRefused = new boolean[MAX_PATHS];
    private int pendingPrimary;
    private int nextStreamId;
    private boolean refusing;
    private long firstRefusalNs;

    ConnectBackoff(LinkIo io) {
        this.io = io;
    }

    @Override
    public int pending(int path) {
        return pending[path];
    }

    @Override
    public boolean isPrimaryPending() {
        return pendingPrimary > 0;
    }

    @Override
    public boolean isFailing(int path) {
        return failures[path] > 0;
    }

    /** A path that fails is tried by one dial at a time. */
    @Override
    public boolean tryDial(int path, boolean primary, boolean essential, long nowNs) {
        if (failures[path] > 0) {
            long backoffNs = Math.min(
                    FIRST_BACKOFF_NS << Math.min(failures[path], 10),
                    essential ? MAX_ESSENTIAL_BACKOFF_NS : MAX_BACKOFF_NS);
            if (pending[path] > 0 || nowNs - failedNs[path] < backoffNs) {
                return false;
            }
        }
        pending[path]++;
        pendingPrimary += primary ? 1 : 0;
        io.dial(new LinkIo.Dial(path, nextStreamId++, primary, essential, failures[path]));
        return true;
    }

    void finished(LinkIo.Dial dial) {
        pending[dial.path()]--;
        pendingPrimary -= dial.primary() ? 1 : 0;
    }

    void succeeded(int path) {
        failures[path] = 0;
        answered[path] = true;
    }

    boolean hasAnswered(int path) {
        return answered[path];
    }

    int failures(int path) {
        return failures[path];
    }

    void setRefusing(int path, boolean refused) {
        lastRefused[path] = refused;
    }

    boolean areAllRefusing(int pathCount) {
        for (int path = 0; path < pathCount; path++) {
            if (!lastRefused[path]) {
                return false;
            }
        }
        return true;
    }

    void failed(int path, long nowNs) {
        failures[path]++;
        failedNs[path] = nowNs;
    }

    /** Notes a refusal, and tells whether they have lasted long enough, with no sign of life, to mean death. */
    boolean refused(long heardNs, long nowNs) {
        if (!refusing || heardNs - firstRefusalNs > 0) {
            refusing = true;
            firstRefusalNs = nowNs;
        }
        return nowNs - firstRefusalNs >= REFUSED_FOR_NS;
    }
}
