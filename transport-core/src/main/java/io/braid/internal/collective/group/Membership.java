package io.braid.internal.collective.group;

import java.util.List;

/**
 * Who is in a new group, as one of its ranks sees it. The lists are by rank.
 *
 * @param previousRanks each member's rank in the group that this one was split from; in a job's first group, its rank
 */
public record Membership(int rank, List<Member> members, List<Integer> previousRanks, GroupConfig config) {}
