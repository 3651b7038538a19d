package io.braid.internal.collective.progress;

/** What a link is for. Between two ranks, each purpose has at most one link in each direction. */
public enum LinkPurpose {
    COLLECTIVE,
    POINT_TO_POINT,
    /** Notices of failures and departures. */
    MEMBERSHIP,
    /** The survivors' roll call. */
    SHRINK,
    /** Carries nothing: that it connects shows that the rank is still there. */
    PROBE
}
