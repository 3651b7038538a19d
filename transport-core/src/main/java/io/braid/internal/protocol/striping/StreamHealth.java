package io.braid.internal.protocol.striping;

/** What the {@link StreamMonitor} has found out about one stream. */
public final class StreamHealth {
    final Suspicion slow = new Suspicion();

    /** While this is raised, the stream gets no new work and a replacement is dialled. */
    final Suspicion silent = new Suspicion();

    /** It gets no work until it has passed its {@link PathProbation}. */
    boolean probing;

    /** It works on only until another stream can take its place. */
    public boolean expiring;

    public boolean isSuspect() {
        return silent.isRaised() || probing;
    }
}
