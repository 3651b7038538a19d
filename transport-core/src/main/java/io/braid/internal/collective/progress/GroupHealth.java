package io.braid.internal.collective.progress;

import org.jspecify.annotations.Nullable;

/**
 * What the {@link ProgressDriver} needs of failure detection. A new failure or departure is followed by a signal to the
 * driver's wake-up. Thread-safe.
 */
public interface GroupHealth {
    /** Why the group has ended, or null while it works. */
    @Nullable
    GroupFailure failure();

    /** Ends the group on all ranks, unless it has failed before. */
    void fail(GroupFailure failure);

    /** Reports a link of the calling thread, if it is broken. */
    void reportIfBroken(PeerLink link);

    /** The loss of a rank that left before the collective with this index, counted from 0; or null if none did. */
    @Nullable
    GroupFailure departureBefore(long collectiveIndex);
}
