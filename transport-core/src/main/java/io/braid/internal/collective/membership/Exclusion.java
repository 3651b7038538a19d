package io.braid.internal.collective.membership;

import java.util.BitSet;

/**
 * Why a process will be in no further group.
 *
 * @param reachable the members that it could reach, itself included
 * @param silent those that it could not, and did not see die
 */
public record Exclusion(Reason reason, BitSet reachable, BitSet silent) {
    /** Who decided it. */
    public enum Reason {
        /** Its own program. */
        LEFT,
        /** Others have voted for a successor without it. */
        LEFT_OUT,
        /** It and another member cannot reach each other, and the rest can reach both. */
        EVICTED,
        /** Those that it can reach are too few. */
        NO_QUORUM,
        /** It is a newcomer, and the group failed or grew without it. */
        NOT_ADMITTED
    }
}
