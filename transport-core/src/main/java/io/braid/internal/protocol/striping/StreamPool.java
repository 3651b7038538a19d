package io.braid.internal.protocol.striping;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Dials and sheds streams until each path has as many as are wanted. */
public final class StreamPool {
    /** Makes new streams, at the pace that a failing path allows. */
    public interface Dialer {
        /** Starts a dial, unless the path is backing off. */
        boolean tryDial(int path, boolean primary, boolean essential, long nowNs);

        /** The dials on this path that have not finished. */
        int pending(int path);

        boolean isPrimaryPending();

        /** Whether the last dial on this path failed. */
        boolean isFailing(int path);
    }

    /** The first path gets this long to itself before a new link tries the others too. */
    private static final long HEAD_START_NS = 500_000_000;

    private static final int ANY_PATH = -1;

    private final List<? extends StripedStream> streams;
    private final Dialer dialer;
    private final int pathCount;
    private final int fixedStreams;
    private final long startNs;

    public StreamPool(
            List<? extends StripedStream> streams, Dialer dialer, int pathCount, int fixedStreams, long nowNs) {
        this.streams = streams;
        this.dialer = dialer;
        this.pathCount = pathCount;
        this.fixedStreams = fixedStreams;
        this.startNs = nowNs;
    }

    /** Returns whether streams are still missing. */
    public boolean maintain(int streamsPerPath, boolean admitted, long nowNs) {
        if (usable(ANY_PATH) == 0) {
            for (int path = 0; path < pathCount; path++) {
                boolean itsTurn = path == 0 || admitted || dialer.isFailing(0) || nowNs - startNs > HEAD_START_NS;
                if (itsTurn && dialer.pending(path) == 0) {
                    dialer.tryDial(path, true, true, nowNs);
                }
            }
            return true;
        }
        if (streamsPerPath == StreamCountController.SINGLE || (fixedStreams > 0 && fixedStreams < pathCount)) {
            shed(ANY_PATH, 1);
            return false;
        }
        boolean missing = false;
        for (int path = 0; path < pathCount; path++) {
            int wanted = fixedStreams > 0 ? (fixedStreams + pathCount - 1 - path) / pathCount : streamsPerPath;
            int have = usable(path);
            boolean dialled = true;
            while (dialled && have + dialer.pending(path) < wanted) {
                dialled = dialer.tryDial(path, !hasPrimary() && !dialer.isFailing(path), false, nowNs);
            }
            missing |= have < wanted;
            shed(path, wanted);
        }
        return missing;
    }

    int usable(int path) {
        int count = 0;
        for (int i = 0; i < streams.size(); i++) {
            count += matches(streams.get(i), path) ? 1 : 0;
        }
        return count;
    }

    public boolean anyUsable() {
        return usable(ANY_PATH) > 0;
    }

    private void shed(int path, int wanted) {
        for (int surplus = usable(path) - wanted; surplus > 0; surplus--) {
            StripedStream worst = null;
            for (int i = 0; i < streams.size(); i++) {
                if (matches(streams.get(i), path) && isWorse(streams.get(i), worst)) {
                    worst = streams.get(i);
                }
            }
            if (worst != null) {
                worst.drain("no longer needed");
            }
        }
    }

    private static boolean isWorse(StripedStream stream, @Nullable StripedStream other) {
        if (other == null || stream.isPrimary() != other.isPrimary()) {
            return other == null || other.isPrimary();
        }
        return stream.rate().bytesPerNs() <= other.rate().bytesPerNs();
    }

    private boolean hasPrimary() {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).isUsable() && streams.get(i).isPrimary()) {
                return true;
            }
        }
        return dialer.isPrimaryPending();
    }

    private static boolean matches(StripedStream stream, int path) {
        return stream.isUsable() && (path == ANY_PATH || stream.path() == path);
    }
}
