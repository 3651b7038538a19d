package io.braid.internal.collective.group;

import java.util.List;

/**
 * Who is in a group, as one of its ranks sees it. The lists are by rank.
 *
 * @param previousRanks each member's rank in the group that this one was made from, or {@link #NEW}; in a job's first
 *     group, its rank
 */
public record Membership(int rank, List<byte[]> addresses, List<Integer> previousRanks, GroupConfig config) {
    /** The previous rank of a process that has just joined. */
    public static final int NEW = -1;

    /** For a process that has its number on its host already. */
    public Membership withLocalRank(int localRank) {
        return new Membership(rank, addresses, previousRanks, config.withLocalRank(localRank));
    }
}
