package io.braid.internal.collective.membership;

import java.util.BitSet;

/** Operations on sets of ids that leave their arguments as they are. */
final class IdSets {
    private IdSets() {}

    static BitSet copy(BitSet ids) {
        return (BitSet) ids.clone();
    }

    static BitSet without(BitSet ids, BitSet unwanted) {
        BitSet rest = copy(ids);
        rest.andNot(unwanted);
        return rest;
    }

    static int[] except(BitSet ids, int unwanted) {
        return ids.stream().filter(id -> id != unwanted).toArray();
    }

    static BitSet common(BitSet some, BitSet others) {
        BitSet both = copy(some);
        both.and(others);
        return both;
    }
}
