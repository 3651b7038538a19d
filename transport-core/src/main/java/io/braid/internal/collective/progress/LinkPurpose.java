package io.braid.internal.collective.progress;

/**
 * What a link within a group carries. Between two peers, each purpose has at most one link in each direction. The
 * order is part of a link's first message.
 */
public enum LinkPurpose {
    COLLECTIVE,
    POINT_TO_POINT,
    /** Failures and departures. */
    MEMBERSHIP,
    /** The survivors of a failed group, finding each other. */
    SHRINK,
    /** Nothing: that it connects shows that the peer is still there. */
    PROBE
}
