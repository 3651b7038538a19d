package io.braid.internal.protocol.striping;

/** What the {@link StreamMonitor} has found out about one stream. */
public final class StreamHealth {
    enum Silence {
        NONE,
        /** Silent for too long: it gets no new work, and a replacement is dialled. */
        SUSPECTED,
        /** The peer has been heard on another stream since, so the fault is this stream's. */
        PEER_HEARD_ELSEWHERE
    }

    static final long NOT_SLOW = -1;

    Silence silence = Silence.NONE;
    long silenceChangedNs;

    /** Its busy time when it fell below its siblings. */
    long slowSinceBusyNs = NOT_SLOW;

    /** When the peer was first heard while a chunk on it was late. */
    long peerHeardNs;

    /** It gets no work until it has passed its {@link PathProbation}. */
    boolean probing;

    long probeStartNs;

    public boolean isSuspect() {
        return silence != Silence.NONE || probing;
    }
}
