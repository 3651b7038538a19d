package io.braid.internal.protocol.striping;

import java.util.List;
import java.util.function.IntConsumer;

/**
 * Keeps a link's data off a path that passes greetings and little else, as with an MTU mismatch or heavy loss. Once a
 * stream has gone silent, its path is dialled by one stream at a time and ever more rarely, and that stream gets payload
 * only after it has carried padding. A link with one path has no choice, and is left alone.
 */
public final class PathProbation<S extends StripedStream> implements StreamPool.Dialer {
    // A path that recovers is soon used again, and one that does not costs a dial every few seconds.
    private static final long FIRST_PAUSE_NS = 500_000_000;
    private static final long MAX_PAUSE_NS = 8_000_000_000L;

    private static final class Path {
        boolean onProbation;

        /** How long it is not dialled after its latest failure; 0 if it has had none. */
        long pauseNs;

        long failedNs;
        boolean reported;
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
            actions.pad(stream, nowNs);
        }
    }

    /** A poor path is better than none, so any answer will do for a link that has no other stream. */
    void onProgress(S stream) {
        if (stream.health().probing && (stream.isIdle() || !hasUsableStreamBesides(stream.path()))) {
            stream.health().probing = false;
            paths[stream.path()].onProbation = false;
        }
    }

    /** The peer may only have paused, which the padding on the stream's replacement will show. */
    void onSuspected(S stream) {
        paths[stream.path()].onProbation = paths.length > 1;
    }

    void onGivenUp(S stream, long nowNs) {
        Path path = paths[stream.path()];
        if (!hasUsableStreamBesides(stream.path())) {
            return;
        }
        // Streams that were lost together are one failure, and a path that has worked for a while starts afresh.
        if (path.pauseNs == 0 || nowNs - path.failedNs > 2 * MAX_PAUSE_NS) {
            path.pauseNs = FIRST_PAUSE_NS;
            path.reported = false;
        } else if (nowNs - path.failedNs >= path.pauseNs) {
            path.pauseNs = Math.min(2 * path.pauseNs, MAX_PAUSE_NS);
            if (!path.reported) {
                path.reported = true;
                onImpaired.accept(stream.path());
            }
        }
        path.failedNs = nowNs;
        path.onProbation = true;
    }

    boolean hasUsableStreamBesides(int path) {
        for (int i = 0; paths.length > 1 && i < streams.size(); i++) {
            if (streams.get(i).isUsable() && streams.get(i).path() != path) {
                return true;
            }
        }
        return false;
    }

    @Override
    public boolean tryDial(int index, boolean primary, boolean essential, long nowNs) {
        Path path = paths[index];
        boolean pausing = !essential && path.pauseNs > 0 && nowNs - path.failedNs < path.pauseNs;
        return !(path.onProbation && (pausing || pending(index) > 0))
                && dialer.tryDial(index, primary, essential, nowNs);
    }

    /** The padding counts as the last step of a dial. */
    @Override
    public int pending(int path) {
        int count = dialer.pending(path);
        for (int i = 0; paths[path].onProbation && i < streams.size(); i++) {
            S stream = streams.get(i);
            boolean awaited = stream.health().probing && !stream.health().silent.isRaised() && !stream.isAborted();
            count += stream.path() == path && awaited ? 1 : 0;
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
