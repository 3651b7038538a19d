package io.braid.internal.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Dials and sheds streams until each path has as many as are wanted. */
final class StreamPool {
    /** The first path gets this long to itself before a new link tries the others too. */
    private static final long HEAD_START_NS = 500_000_000;

    private static final int ANY_PATH = -1;

    private final List<OutStream> streams;
    private final ConnectBackoff backoff;
    private final int pathCount;
    private final int fixedStreams;
    private final long startNs;

    StreamPool(List<OutStream> streams, ConnectBackoff backoff, int pathCount, int fixedStreams, long nowNs) {
        this.streams = streams;
        this.backoff = backoff;
        this.pathCount = pathCount;
        this.fixedStreams = fixedStreams;
        this.startNs = nowNs;
    }

    /** Returns whether streams are still missing. */
    boolean maintain(int width, boolean admitted, long nowNs) {
        if (usable(ANY_PATH) == 0) {
            for (int path = 0; path < pathCount; path++) {
                boolean itsTurn = path == 0 || admitted || backoff.isFailing(0) || nowNs - startNs > HEAD_START_NS;
                if (itsTurn && backoff.pending(path) == 0) {
                    backoff.tryDial(path, true, true, nowNs);
                }
            }
            return true;
        }
        if (width == StreamCountController.NARROW || (fixedStreams > 0 && fixedStreams < pathCount)) {
            shed(ANY_PATH, 1);
            return false;
        }
        boolean missing = false;
        for (int path = 0; path < pathCount; path++) {
            int wanted = fixedStreams > 0 ? (fixedStreams + pathCount - 1 - path) / pathCount : width;
            int have = usable(path);
            boolean dialled = true;
            while (dialled && have + backoff.pending(path) < wanted) {
                dialled = backoff.tryDial(path, !hasPrimary() && !backoff.isFailing(path), false, nowNs);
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

    boolean anyUsable() {
        return usable(ANY_PATH) > 0;
    }

    private void shed(int path, int wanted) {
        for (int surplus = usable(path) - wanted; surplus > 0; surplus--) {
            OutStream worst = null;
            for (int i = 0; i < streams.size(); i++) {
                if (matches(streams.get(i), path) && isWorse(streams.get(i), worst)) {
                    worst = streams.get(i);
                }
            }
            if (worst != null) {
                worst.health.leaving = true;
            }
        }
    }

    private static boolean isWorse(OutStream stream, @Nullable OutStream other) {
        if (other == null || stream.isPrimary() != other.isPrimary()) {
            return other == null || other.isPrimary();
        }
        return stream.rate.bytesPerNs() <= other.rate.bytesPerNs();
    }

    private boolean hasPrimary() {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).isUsable() && streams.get(i).isPrimary()) {
                return true;
            }
        }
        return backoff.isPrimaryPending();
    }

    private static boolean matches(OutStream stream, int path) {
        return stream.isUsable() && (path == ANY_PATH || stream.path() == path);
    }
}
