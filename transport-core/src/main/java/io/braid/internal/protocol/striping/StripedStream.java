package io.braid.internal.protocol.striping;

/** A sender's stream as the policy sees it. A frame is <em>timed</em> if it has a body and is acknowledged at once. */
public interface StripedStream {
    /** An acknowledgement can be this late on any stream, as a thread at either end waits for a core. */
    long JITTER_NS = 6_000_000;

    int path();

    /** Whether small messages prefer it, and a polling caller serves it. */
    boolean isPrimary();

    /** Whether it may get new work. */
    boolean isUsable();

    /** Whether it is kept open without work. */
    boolean isStandingBy();

    /** For a stream that is usable or standing by. */
    void setStandingBy(boolean standingBy);

    boolean isAborted();

    /** Gives it no new work, so that it can be closed once it is idle. */
    void drain(String reason);

    /** Whether every frame is acknowledged. */
    boolean isIdle();

    boolean holdsPayload();

    /** The bodies of the timed frames that are not acknowledged. */
    long backlogBytes();

    /** When the latest acknowledged frame was queued. */
    long answeredNs();

    /** When the oldest unacknowledged frame was queued; there must be one. */
    long oldestQueuedNs();

    /** Since when the oldest unacknowledged frame has had the stream to itself. */
    long waitingSinceNs();

    /** The size of the oldest unacknowledged frame if it is a timed chunk, and 0 otherwise. */
    int waitingChunkBytes();

    RateMeter rate();

    /**
     * The one model of a stream, in bytes per nanosecond: its measured rate, or less if the chunk that it is sending is
     * already later than that. Chunks are sized, streams passed over and streams replaced by it.
     */
    default double expectedRate(long nowNs) {
        int chunkBytes = waitingChunkBytes();
        long sendingNs =
                chunkBytes == 0 ? 0 : nowNs - waitingSinceNs() - roundTrip().ns() - JITTER_NS;
        return sendingNs <= 0 ? rate().bytesPerNs() : Math.min(rate().bytesPerNs(), (double) chunkBytes / sendingNs);
    }

    /** Shared by the streams of a path. */
    RoundTripEstimator roundTrip();

    StreamHealth health();
}
