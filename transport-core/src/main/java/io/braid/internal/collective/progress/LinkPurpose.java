package io.braid.internal.collective.progress;

/**
 * What a link within a group carries. Between two peers, each purpose has at most one link in each direction. The
 * order is part of a link's first message.
 */
public enum LinkPurpose {
    COLLECTIVE,
    POINT_TO_POINT,
    /** Statuses, for all groups at the address. A new link replaces the one before. */
    MEMBERSHIP,
    /** Nothing: that it connects shows that the peer is still there. */
    PROBE
}
