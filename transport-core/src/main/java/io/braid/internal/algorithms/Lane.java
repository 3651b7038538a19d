package io.braid.internal.algorithms;

/** What a link is for. Between two ranks, each lane has at most one link in each direction. */
enum Lane {
    COLLECTIVE,
    TRANSFER,
    /** Notices of failures and departures. */
    WATCH,
    /** The survivors' roll call. */
    REGROUP,
    /** Carries nothing: that it connects shows that the rank is still there. */
    PROBE
}
