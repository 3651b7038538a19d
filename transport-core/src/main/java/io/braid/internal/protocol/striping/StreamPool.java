package io.braid.internal.protocol.striping;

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
        boolean busySinceTick;

        Path(StreamCount count) {
            this.count = count;
        }
    }

    private final List<? extends StripedStream> streams;
    private final Dialer dialer;
    private final Path[] paths;
    private final long startNs;
    private final RateMeter throughput = new RateMeter(0);

    /** One bit for each path. */
    private int busyPaths;

    private long busyNs;
    private long measuredToNs;

    public StreamPool(List<? extends StripedStream> streams, Dialer dialer, List<StreamCount> counts, long nowNs) {
        this.streams = streams;
        this.dialer = dialer;
        this.paths = new Path[counts.size()];
        for (int path = 0; path < paths.length; path++) {
            paths[path] = new Path(counts.get(path));
        }
        this.startNs = nowNs;
        this.busyNs = nowNs - SINGLE_AFTER_NS;
    }

    public int pathCount() {
        return paths.length;
    }

    public RoundTripEstimator roundTrip(int path) {
        return paths[path].roundTrip;
    }

    /** The link's rate while it is busy, in bytes per nanosecond, or 0 if that is not measured. */
    public double throughput() {
        return throughput.isMeasured() ? throughput.bytesPerNs() : 0;
    }

    /** Comes after every event. Returns whether any stream has a backlog. */
    public boolean updateBusy(boolean payloadInFlight, long nowNs) {
        int backlogged = 0;
        for (int i = 0; i < streams.size(); i++) {
            backlogged |=
                    streams.get(i).backlogBytes() > 0 ? 1 << streams.get(i).path() : 0;
        }
        int busy = payloadInFlight ? backlogged : 0;
        if (busy != busyPaths) {
            onBusyChanged(busy, nowNs);
        }
        return backlogged != 0;
    }

    private void onBusyChanged(int busy, long nowNs) {
        for (int path = 0; path < paths.length; path++) {
            if (((busy ^ busyPaths) >> path & 1) != 0) {
                paths[path].count.onBusyChanged((busy >> path & 1) != 0, nowNs);
                paths[path].busySinceTick = true;
            }
        }
        measuredToNs = busyPaths == 0 ? nowNs : measuredToNs;
        busyPaths = busy;
        busyNs = nowNs;
    }

    /** See {@link StreamCount#onAcknowledged}. */
    public void onAcknowledged(int path, long bytes, long peerTotalBytes, long nowNs) {
        if (isBusy(path)) {
            paths[path].count.onAcknowledged(bytes, peerTotalBytes, nowNs);
            throughput.add(bytes, nowNs - measuredToNs, paths[path].roundTrip.ns());
            measuredToNs = nowNs;
        }
    }

    /** See {@link StreamCount#onStreamGivenUp}. */
    public void onStreamGivenUp(int path) {
        paths[path].count.onStreamGivenUp();
    }

    /** Comes before {@link #maintain} in each tick. */
    public void tick(long nowNs) {
        busyNs = busyPaths != 0 ? nowNs : busyNs;
        boolean used = false;
        for (int path = 0; path < paths.length; path++) {
            used |= paths[path].busySinceTick || isBusy(path);
        }
        for (int index = 0; index < paths.length; index++) {
            Path path = paths[index];
            if (path.busySinceTick || isBusy(index)) {
                path.count.onTick(isSettled(index, nowNs), path.roundTrip.leastEverNs(), nowNs);
            }
            path.busySinceTick = false;
            // A link without data takes no part in a trial of more streams.
            int wanted = used ? path.count.streams() : Math.min(path.wanted, path.count.openStreams());
            if (wanted != path.wanted) {
                path.wanted = wanted;
                path.wantedSinceNs = nowNs;
            }
        }
    }

    private boolean isSettled(int path, long nowNs) {
        long sinceNs = paths[path].wantedSinceNs;
        boolean settled = dialer.pending(path) == 0;
        for (int i = 0; i < streams.size(); i++) {
            StripedStream stream = streams.get(i);
            settled &= stream.path() != path || stream.backlogBytes() == 0 || stream.oldestQueuedNs() - sinceNs >= 0;
        }
        return paths[path].wanted == paths[path].count.streams() && (settled || nowNs - sinceNs > MAX_SETTLING_NS);
    }

    /** Returns whether streams are still missing. */
    public boolean maintain(boolean admitted, long nowNs) {
        if (!anyUsable() && !resumeOne(ANY_PATH)) {
            for (int path = 0; path < paths.length; path++) {
                boolean itsTurn = path == 0 || admitted || dialer.isFailing(0) || nowNs - startNs > HEAD_START_NS;
                if (itsTurn && dialer.pending(path) == 0) {
                    dialer.tryDial(path, true, true, nowNs);
                }
            }
            return true;
        }
        // With a path that gets none, the one stream that there is may be on any, so that it can fail over.
        if (nowNs - busyNs >= SINGLE_AFTER_NS || paths[paths.length - 1].wanted == 0) {
            shed(ANY_PATH, 1, 1);
            return false;
        }
        boolean missing = false;
        for (int path = 0; path < paths.length; path++) {
            missing |= fill(path, paths[path].wanted, nowNs);
            shed(path, paths[path].wanted, Math.max(paths[path].wanted, paths[path].count.openStreams()));
        }
        return missing;
    }

    public boolean anyUsable() {
        return usable(ANY_PATH) > 0;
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

    private boolean resumeOne(int path) {
        for (int i = 0; i < streams.size(); i++) {
            StripedStream stream = streams.get(i);
            if (isOn(stream, path) && stream.isStandingBy() && !stream.health().isSuspect()) {
                stream.setStandingBy(false);
                return true;
            }
        }
        return false;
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

    private boolean isBusy(int path) {
        return (busyPaths >> path & 1) != 0;
    }

    private static boolean isOn(StripedStream stream, int path) {
        return path == ANY_PATH || stream.path() == path;
    }
}
