package io.braid.internal.rendezvous;

import java.util.ArrayList;
import java.util.List;

/** Names ranks in a message. */
public final class RankRanges {
    private static final int MAX_RANGES = 64;

    private RankRanges() {}

    /** Such as "rank 2" or "ranks 2, 5-7", for ranks in ascending order. */
    public static String describe(List<Integer> ranks) {
        List<String> ranges = new ArrayList<>();
        int first = 0;
        for (int last = 0; last < ranks.size() && ranges.size() <= MAX_RANGES; last++) {
            if (last + 1 == ranks.size() || ranks.get(last + 1) != ranks.get(last) + 1) {
                String range = ranks.get(first) + (first == last ? "" : "-" + ranks.get(last));
                ranges.add(ranges.size() == MAX_RANGES ? "..." : range);
                first = last + 1;
            }
        }
        return (ranks.size() == 1 ? "rank " : "ranks ") + String.join(", ", ranges);
    }
}
