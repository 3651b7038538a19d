package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.collective.membership.Exclusion;
import io.braid.internal.collective.membership.View;
import io.braid.internal.collective.progress.GroupFailure;
import java.util.BitSet;
import java.util.List;

/** Tells a rank why it is in no successor. */
final class ExclusionText {
    private static final int MAX_LISTED = 32;

    private ExclusionText() {}

    /** Not a {@code RankLostException}, to which a program would answer with another shrink. */
    static BraidException toException(Exclusion exclusion, ViewHealth health) {
        String left = "shrink failed: the others go on without rank " + health.rank + ", as ";
        String cure = ". End this process; a new one can join with BRAID_JOIN=on";
        GroupFailure failure = health.failure();
        int reachable = exclusion.reachable().cardinality();
        return new BraidException(
                switch (exclusion.reason()) {
                    case LEFT -> left + (failure == null ? "it has left" : failure.reason());
                    case LEFT_OUT, NOT_ADMITTED ->
                        left + "it was paused or unreachable for longer than BRAID_PEER_TIMEOUT" + cure;
                    case EVICTED -> left + "it and some of them cannot reach each other" + cure;
                    case NO_QUORUM ->
                        "shrink failed: rank " + health.rank + " is left out, as it reaches only " + reachable + " of "
                                + health.view.size() + " ranks, which is no majority. Ranks "
                                + ranks(exclusion.silent(), health.view) + " fell silent, and may have gone on without"
                                + " it. If silent ranks are sure to be gone for good, BRAID_MIN_RANKS=" + reachable
                                + " lets so few go on";
                });
    }

    /** Such as {@code [2, 5]}. */
    static String ranks(BitSet ids, View view) {
        List<Integer> ranks =
                ids.stream().filter(view::has).mapToObj(view::rankOf).toList();
        return ranks.size() <= MAX_LISTED
                ? ranks.toString()
                : ranks.subList(0, MAX_LISTED) + " and " + (ranks.size() - MAX_LISTED) + " more";
    }
}
