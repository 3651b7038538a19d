package io.braid.internal.protocol.striping;

/** A sender's stream as the policy sees it. A frame is <em>timed</em> if it has a body and is acknowledged at once. */
public interface StripedStream {
    int path();

    /** Whether small messages prefer it, and a polling caller serves it. */
    boolean isPrimary();

    /** Whether it may get new work. */
    boolean isUsable();

    /** Whether it is kept open without work. */
    boolean isStandingBy();

    /** For a stream that is usable or standing by. */
    void setStandingBy(boolean standingBy);

    boolean isDraining();

    boolean isAborted();

    /** Gives it no new work, so that it can be closed once it is idle. */
    void drain(String reason);

    /** Whether every frame is acknowledged. */
    boolean isIdle();

    boolean holdsPayload();

    /** The bodies of the timed frames that are not acknowledged. */
    long backlogBytes();

    /** When an acknowledgement last moved forward. */
    long progressNs();

    /** When the oldest unacknowledged frame was queued; there must be one. */
    long oldestQueuedNs();

    /** Since when the oldest unacknowledged frame has had the stream to itself. */
    long waitingSinceNs();

    /** The size of the oldest unacknowledged frame if it is a timed chunk, and 0 otherwise. */
    int waitingChunkBytes();

    RateMeter rate();

    /** Shared by the streams of a path. */
    RoundTripEstimator roundTrip();

    StreamHealth health();
}
