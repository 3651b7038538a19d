package io.braid.internal.protocol.striping;

import io.braid.internal.protocol.count.StreamCount;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Dials and sheds streams until each path has as many as its {@link StreamCount} wants, and reports to that. */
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

    /** A link that has had no bulk data for this long goes back to one stream in all. */
    private static final long SINGLE_AFTER_NS = 60_000_000_000L;

    /** A path that has not settled by then never will, and must not keep the others from being measured. */
    private static final long MAX_SETTLING_NS = 1_000_000_000;

    private static final int ANY_PATH = -1;

    private static final class Path {
        final StreamCount count;
        final RoundTripEstimator roundTrip = new RoundTripEstimator();
        int wanted;
        long wantedSinceNs;
        boolean usedSinceTick;
        boolean loaded;

        Path(StreamCount count) {
            this.count = count;
        }
    }

    private final List<? extends StripedStream> streams;
    private final Dialer dialer;
    private final Path[] paths;
    private final long startNs;
    private long usedNs;

    public StreamPool(List<? extends StripedStream> streams, Dialer dialer, List<StreamCount> counts, long nowNs) {
        this.streams = streams;
        this.dialer = dialer;
        this.paths = new Path[counts.size()];
        for (int path = 0; path < paths.length; path++) {
            paths[path] = new Path(counts.get(path));
        }
        this.startNs = nowNs;
        this.usedNs = nowNs - SINGLE_AFTER_NS;
    }

    public int pathCount() {
        return paths.length;
    }

    public RoundTripEstimator roundTrip(int path) {
        return paths[path].roundTrip;
    }

    /** Comes after every event. Returns whether any stream has a backlog. */
    public boolean updateLoad(boolean payloadInFlight, long nowNs) {
        boolean any = false;
        for (int index = 0; index < paths.length; index++) {
            int usable = 0;
            int backlogged = 0;
            for (int i = 0; i < streams.size(); i++) {
                StripedStream stream = streams.get(i);
                usable += stream.path() == index && stream.isUsable() ? 1 : 0;
                backlogged += stream.path() == index && stream.backlogBytes() > 0 ? 1 : 0;
            }
            Path path = paths[index];
            any |= backlogged > 0;
            boolean used = payloadInFlight && backlogged > 0;
            path.usedSinceTick |= used;
            if (path.loaded != (used && 2 * backlogged >= usable)) {
                path.loaded = !path.loaded;
                path.count.onLoadChanged(path.loaded, nowNs);
            }
        }
        return any;
    }

    /** Whether the path is loaded, and spreads its data over several streams. */
    public boolean isStriping(int path) {
        return paths[path].loaded && paths[path].wanted > 1;
    }

    /** See {@link StreamCount#onAcknowledged}. */
    public void onAcknowledged(int path, long bytes, long peerTotalBytes) {
        if (paths[path].loaded) {
            paths[path].count.onAcknowledged(bytes, peerTotalBytes);
        }
    }

    public void onCompressed(int path) {
        paths[path].count.onCompressed();
    }

    public void onReplaced(int path) {
        paths[path].count.onReplaced();
    }

    /** Comes before {@link #maintain} in each tick. */
    public void tick(long nowNs) {
        for (Path path : paths) {
            usedNs = path.usedSinceTick ? nowNs : usedNs;
        }
        for (int index = 0; index < paths.length; index++) {
            Path path = paths[index];
            if (path.usedSinceTick) {
                path.count.onTick(isSettled(index, nowNs), path.roundTrip.leastEverNs(), nowNs);
            }
            path.usedSinceTick = false;
            // A link without data takes no part in a trial of more streams.
            int wanted = usedNs == nowNs ? path.count.streams() : Math.min(path.wanted, path.count.openStreams());
            if (wanted != path.wanted) {
                path.wanted = wanted;
                path.wantedSinceNs = nowNs;
            }
        }
    }

    private boolean isSettled(int index, long nowNs) {
        Path path = paths[index];
        boolean changing = dialer.pending(index) > 0 && usable(index) < path.wanted;
        for (int i = 0; i < streams.size(); i++) {
            StripedStream stream = streams.get(i);
            changing |= stream.path() == index && stream.isStandingBy() && stream.backlogBytes() > 0;
        }
        return path.wanted == path.count.streams() && (!changing || nowNs - path.wantedSinceNs > MAX_SETTLING_NS);
    }

    /** Returns whether streams are still missing. */
    public boolean maintain(boolean admitted, long nowNs) {
        if (!anyLasting() && !resumeOne(ANY_PATH)) {
            for (int path = 0; path < paths.length; path++) {
                boolean itsTurn = path == 0 || admitted || dialer.isFailing(0) || nowNs - startNs > HEAD_START_NS;
                if (itsTurn && dialer.pending(path) == 0) {
                    dialer.tryDial(path, true, true, nowNs);
                }
            }
            return true;
        }
        for (int i = 0; i < streams.size(); i++) {
            StripedStream stream = streams.get(i);
            if (stream.health().expiring && (stream.isUsable() || stream.isStandingBy())) {
                stream.drain("its successor has come");
            }
        }
        if (nowNs - usedNs >= SINGLE_AFTER_NS) {
            return spread(1, nowNs);
        }
        if (paths[paths.length - 1].wanted == 0) {
            int total = 0;
            for (Path path : paths) {
                total += path.wanted;
            }
            return spread(Math.max(1, total), nowNs);
        }
        boolean missing = false;
        for (int path = 0; path < paths.length; path++) {
            missing |= fill(path, paths[path].wanted, nowNs);
            shed(path, paths[path].wanted, Math.max(paths[path].wanted, paths[path].count.openStreams()));
        }
        return missing;
    }

    /** With fewer streams than paths, each may be on any path that has no other, so that it can fail over. */
    private boolean spread(int wanted, long nowNs) {
        int missing = wanted - usable(ANY_PATH);
        int expected = 0;
        for (int path = 0; path < paths.length; path++) {
            expected += dialer.isFailing(path) ? 0 : dialer.pending(path);
        }
        for (int path = 0; expected < missing && path < paths.length; path++) {
            boolean free = usable(path) == 0 && dialer.pending(path) == 0;
            if (free && dialer.tryDial(path, needsPrimary(path), false, nowNs) && !dialer.isFailing(path)) {
                expected++;
            }
        }
        shed(ANY_PATH, wanted, wanted);
        return missing > 0;
    }

    public boolean anyUsable() {
        return usable(ANY_PATH) > 0;
    }

    private boolean anyLasting() {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).isUsable() && !streams.get(i).health().expiring) {
                return true;
            }
        }
        return false;
    }

    private boolean fill(int path, int wanted, long nowNs) {
        int have = usable(path);
        while (have < wanted && resumeOne(path)) {
            have++;
        }
        boolean dialled = true;
        while (dialled && (have + dialer.pending(path) < wanted || needsPrimary(path))) {
            dialled = dialer.tryDial(path, needsPrimary(path), false, nowNs);
        }
        return have < wanted;
    }

    /** The primary comes back first, and then the fastest. */
    private boolean resumeOne(int path) {
        StripedStream best = null;
        for (int i = 0; i < streams.size(); i++) {
            StripedStream stream = streams.get(i);
            boolean fit = stream.isStandingBy() && !stream.health().isSuspect() && !stream.health().expiring;
            best = isOn(stream, path) && fit && (best == null || isWorse(best, stream)) ? stream : best;
        }
        if (best != null) {
            best.setStandingBy(false);
        }
        return best != null;
    }

    /** The slowest go first, and the primary last. */
    private void shed(int path, int wanted, int open) {
        for (int surplus = usable(path) - wanted; surplus > 0; surplus--) {
            StripedStream worst = null;
            for (int i = 0; i < streams.size(); i++) {
                StripedStream stream = streams.get(i);
                worst = isOn(stream, path) && stream.isUsable() && isWorse(stream, worst) ? stream : worst;
            }
            Objects.requireNonNull(worst).setStandingBy(true);
        }
        int room = open - wanted;
        for (int i = 0; i < streams.size(); i++) {
            if (isOn(streams.get(i), path) && streams.get(i).isStandingBy() && room-- <= 0) {
                streams.get(i).drain("no longer needed");
            }
        }
    }

    private int usable(int path) {
        int count = 0;
        for (int i = 0; i < streams.size(); i++) {
            count += isOn(streams.get(i), path) && streams.get(i).isUsable() ? 1 : 0;
        }
        return count;
    }

    private static boolean isWorse(StripedStream stream, @Nullable StripedStream other) {
        if (other == null || stream.isPrimary() != other.isPrimary()) {
            return other == null || other.isPrimary();
        }
        return stream.rate().bytesPerNs() <= other.rate().bytesPerNs();
    }

    private boolean needsPrimary(int path) {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).isUsable() && streams.get(i).isPrimary()) {
                return false;
            }
        }
        return !dialer.isPrimaryPending() && !dialer.isFailing(path);
    }

    private static boolean isOn(StripedStream stream, int path) {
        return path == ANY_PATH || stream.path() == path;
    }
}
