package io.braid.internal.collective.membership;

import java.util.BitSet;
import java.util.stream.IntStream;

/**
 * The members of one group in a line of shrinks and grows. A process keeps its id throughout, and its rank is its place
 * among the ids.
 *
 * @param epoch higher in each successor
 * @param members never changed
 */
public record View(int epoch, BitSet members) {
    /** Beyond this many ranks, links across the ring shorten the way and lead round ranks that are paused. */
    private static final int MAX_PLAIN_RING = 4;

    public static View first(int size) {
        BitSet members = new BitSet();
        members.set(0, size);
        return new View(0, members);
    }

    public boolean has(int id) {
        return members.get(id);
    }

    public int size() {
        return members.cardinality();
    }

    /** Its place among the members, or -1 if it is none. */
    public int rankOf(int id) {
        return has(id) ? members.get(0, id).cardinality() : -1;
    }

    public int idOf(int rank) {
        return members.stream().skip(rank).findFirst().orElseThrow();
    }

    /** The up to four members that this one stays in touch with while all is well. */
    int[] neighboursOf(int id) {
        int[] ids = members.stream().toArray();
        int rank = rankOf(id);
        return IntStream.of(1, -1, across(), -across())
                .map(distance -> ids[Math.floorMod(rank + distance, ids.length)])
                .filter(other -> other != id)
                .distinct()
                .toArray();
    }

    /** No two members are more steps from neighbour to neighbour apart. */
    int diameter() {
        int across = across();
        return Math.max(1, (size() / 2 + across / 2) / across + across / 2);
    }

    /**
     * Whether {@code group} has more than half of the members that are not dead, or exactly half with the lowest of
     * them. Two groups without a common member cannot both have that, unless one counts the other's members as dead.
     */
    boolean hasQuorum(BitSet group, BitSet dead) {
        BitSet living = IdSets.without(members, dead);
        int surplus = living.cardinality() - 2 * IdSets.without(living, group).cardinality();
        return surplus > 0 || (surplus == 0 && !living.isEmpty() && group.get(living.nextSetBit(0)));
    }

    private int across() {
        return size() > MAX_PLAIN_RING ? (int) Math.sqrt(size()) : 1;
    }
}
