package io.braid.internal.protocol.striping;

import io.braid.internal.protocol.striping.StreamHealth.Silence;
import java.util.List;
import java.util.function.IntConsumer;

/**
 * Keeps a link's data off a path that passes greetings and little else, as with an MTU mismatch or heavy loss. Once a
 * path has gone silent, or is the only one that keeps stalling, it is dialled by one stream at a time and ever more rarely, and that stream gets
 * payload only after it has carried padding in time. A link with one path has no choice, and is left alone.
 */
public final class PathProbation<S extends StripedStream> implements StreamPool.Dialer {
    private static final int PADDING_BYTES = 128 << 10;

    /** Below TCP's shortest retransmission timeout, so that a chunk or a probe which needs one is late. */
    private static final long LATE_NS = 150_000_000;

    private static final int LATE_ROUND_TRIPS = 16;

    /** So many late chunks fail a path, if each follows the last within the window. */
    private static final int MAX_STALLS = 3;

    private static final long STALL_WINDOW_NS = 2_000_000_000;
    private static final long FIRST_PAUSE_NS = 250_000_000;
    private static final int MAX_DOUBLINGS = 5;

    /** A path that has worked for this long starts afresh. */
    private static final long FAILURES_KEPT_NS = 20_000_000_000L;

    /** One failure may come from a busy host. */
    private static final int REPORT_AT_FAILURES = 2;

    private static final int NO_PATH = -1;

    private static final class Path {
        boolean onProbation;
        int failures;
        long failedNs;
        int stalls;
        long stalledNs;

        boolean hasFailedLately(long nowNs) {
            return failures > 0 && nowNs - failedNs < FAILURES_KEPT_NS;
        }

        boolean isStalling(long nowNs) {
            return stalls > 0 && nowNs - stalledNs < STALL_WINDOW_NS;
        }
    }

    private final List<S> streams;
    private final StreamPool.Dialer dialer;
    private final StreamMonitor.Actions<S> actions;
    private final IntConsumer onImpaired;
    private final Path[] paths;

    public PathProbation(
            List<S> streams,
            int pathCount,
            StreamPool.Dialer dialer,
            StreamMonitor.Actions<S> actions,
            IntConsumer onImpaired) {
        this.streams = streams;
        this.dialer = dialer;
        this.actions = actions;
        this.onImpaired = onImpaired;
        this.paths = new Path[pathCount];
        for (int path = 0; path < pathCount; path++) {
            paths[path] = new Path();
        }
    }

    public void onNewStream(S stream, long nowNs) {
        if (paths[stream.path()].onProbation) {
            stream.health().probing = true;
            stream.health().probeStartNs = nowNs;
            actions.pad(stream, PADDING_BYTES, nowNs);
        }
    }

    public void onProgress(S stream) {
        if (stream.health().probing && stream.isIdle()) {
            stream.health().probing = false;
            paths[stream.path()].onProbation = false;
        }
    }

    /**
     * Comes after the {@link StreamMonitor}'s check, and before the pool dials.
     *
     * @param heardNs when the peer was last heard on any stream; a path is not blamed for a peer's pause
     */
    public void check(long heardNs, long nowNs) {
        for (int i = 0; paths.length > 1 && i < streams.size(); i++) {
            S stream = streams.get(i);
            long lateNs = LATE_NS + LATE_ROUND_TRIPS * stream.roundTrip().ns();
            boolean judged = !stream.isAborted() && !paths[stream.path()].onProbation;
            if (isProbing(stream)) {
                checkProbe(stream, stream.health().probeStartNs + lateNs, heardNs, nowNs);
            } else if (judged && stream.health().silence != Silence.NONE && !hasProvenStream(stream.path())) {
                // The peer may only have paused, which the probe will show.
                paths[stream.path()].onProbation = true;
            } else if (judged && stream.backlogBytes() > 0) {
                checkChunk(stream, stream.waitingSinceNs() + lateNs, heardNs, nowNs);
            }
        }
    }

    private void checkProbe(S stream, long deadlineNs, long heardNs, long nowNs) {
        if (nowNs - deadlineNs > 0 && !anyUsableBesides(NO_PATH)) {
            // A poor path is better than none.
            stream.health().probing = false;
        } else if (heardNs - deadlineNs > 0) {
            fail(stream.path(), nowNs);
            actions.abort(stream, "its path did not carry padding in time");
        }
    }

    private void checkChunk(S stream, long deadlineNs, long heardNs, long nowNs) {
        Path path = paths[stream.path()];
        if (nowNs - deadlineNs < 0 || (path.stalls > 0 && stream.waitingSinceNs() - path.stalledNs < 0)) {
            return;
        }
        if (heardNs - deadlineNs < 0) {
            actions.pingOneIdleStream(nowNs);
            return;
        }
        path.stalls = path.isStalling(nowNs) ? path.stalls + 1 : 1;
        path.stalledNs = nowNs;
        boolean leave = (path.stalls >= MAX_STALLS || path.hasFailedLately(nowNs)) && anyUsableBesides(stream.path());
        for (int other = 0; other < paths.length; other++) {
            leave &= other == stream.path() || !paths[other].isStalling(nowNs);
        }
        if (leave) {
            fail(stream.path(), nowNs);
            for (int i = 0; i < streams.size(); i++) {
                if (streams.get(i).path() == stream.path()) {
                    actions.abort(streams.get(i), "its path keeps stalling");
                }
            }
        }
    }

    private boolean hasProvenStream(int path) {
        for (int i = 0; i < streams.size(); i++) {
            S stream = streams.get(i);
            if (stream.path() == path && stream.isUsable() && stream.rate().isMeasured()) {
                return true;
            }
        }
        return false;
    }

    private void fail(int index, long nowNs) {
        Path path = paths[index];
        path.failures = path.hasFailedLately(nowNs) ? path.failures + 1 : 1;
        path.failedNs = nowNs;
        path.onProbation = true;
        if (path.failures == REPORT_AT_FAILURES) {
            onImpaired.accept(index);
        }
    }

    private boolean anyUsableBesides(int path) {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).isUsable() && streams.get(i).path() != path) {
                return true;
            }
        }
        return false;
    }

    private static boolean isProbing(StripedStream stream) {
        return stream.health().probing && !stream.isAborted();
    }

    @Override
    public boolean tryDial(int index, boolean primary, boolean essential, long nowNs) {
        Path path = paths[index];
        long pauseNs = essential || !path.hasFailedLately(nowNs)
                ? 0
                : FIRST_PAUSE_NS << Math.min(path.failures, MAX_DOUBLINGS);
        boolean wait = path.onProbation && (pending(index) > 0 || (pauseNs > 0 && nowNs - path.failedNs < pauseNs));
        return !wait && dialer.tryDial(index, primary, essential, nowNs);
    }

    /** A probe counts as the last step of its dial. */
    @Override
    public int pending(int path) {
        int count = dialer.pending(path);
        for (int i = 0; paths[path].onProbation && i < streams.size(); i++) {
            count += streams.get(i).path() == path && isProbing(streams.get(i)) ? 1 : 0;
        }
        return count;
    }

    @Override
    public boolean isPrimaryPending() {
        return dialer.isPrimaryPending();
    }

    @Override
    public boolean isFailing(int path) {
        return paths[path].onProbation || dialer.isFailing(path);
    }
}
