package io.braid.internal.collective.membership;

import io.braid.internal.collective.membership.MemberStatus.Phase;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One member's votes for a successor of one view, and the rules for casting and counting them. It goes by the latest
 * status of each other member, and the {@link Agreement} says when.
 */
final class Ballot {
    /** Who must leave so that the rest can all reach each other. */
    final BitSet evicted = new BitSet();

    private final int self;
    private final View view;
    private final Contacts contacts;
    private final List<View> votes = new ArrayList<>();

    Ballot(int self, View view, Contacts contacts) {
        this.self = self;
        this.view = view;
        this.contacts = contacts;
    }

    void vote(View successor) {
        votes.add(successor);
    }

    @Nullable
    View lastVote() {
        return votes.isEmpty() ? null : votes.get(votes.size() - 1);
    }

    /** The last vote, or else the view. */
    View latest() {
        return Objects.requireNonNullElse(lastVote(), view);
    }

    /** Whether these are a quorum of the view, and of every successor that this member has voted for. */
    boolean hasQuorum(BitSet reachable) {
        return view.hasQuorum(reachable, contacts.dead)
                && votes.stream().allMatch(vote -> vote.hasQuorum(reachable, contacts.dead));
    }

    /** The successor of exactly these members, once they all want one and report the same; else null. */
    @Nullable
    View successorOf(BitSet reachable) {
        int epoch = Math.max(view.epoch() + 1, latest().epoch());
        for (int id : IdSets.except(reachable, self)) {
            MemberStatus status = contacts.status(id);
            if (status == null
                    || status.phase() != Phase.SHRINKING
                    || !status.reachable().equals(reachable)) {
                return null;
            }
            epoch = Math.max(
                    epoch, Math.max(status.view().epoch() + 1, status.latest().epoch()));
        }
        return new View(epoch, reachable);
    }

    /**
     * Of two members that this one has heard since {@code sinceNs} and that cannot reach each other, the one with fewer
     * routes must leave. Returns whether it has evicted any.
     */
    boolean arbitrate(BitSet reachable, long sinceNs) {
        int before = evicted.cardinality();
        for (int id : IdSets.except(reachable, self)) {
            MemberStatus status = contacts.status(id);
            if (status == null || contacts.heardNs(id) <= sinceNs) {
                continue;
            }
            for (int other : IdSets.except(IdSets.without(reachable, status.reachable()), self)) {
                if (contacts.heardNs(other) > sinceNs && !evicted.get(id) && !evicted.get(other)) {
                    evicted.set(wins(id, status, other) ? other : id);
                }
            }
        }
        return evicted.cardinality() > before;
    }

    /** Newcomers have no vote. */
    boolean allVotedFor(View vote) {
        for (int id : IdSets.except(IdSets.common(vote.members(), view.members()), self)) {
            MemberStatus status = contacts.status(id);
            if (status == null || !vote.equals(status.vote())) {
                return false;
            }
        }
        return true;
    }

    private boolean wins(int id, MemberStatus status, int other) {
        MemberStatus theirs = contacts.status(other);
        int lead = status.routes() - (theirs == null ? 0 : theirs.routes());
        return !status.latest().has(other)
                || ((theirs == null || theirs.latest().has(id)) && (lead > 0 || (lead == 0 && id < other)));
    }
}
