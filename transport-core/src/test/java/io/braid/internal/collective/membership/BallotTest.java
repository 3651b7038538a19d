package io.braid.internal.collective.membership;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.collective.membership.MemberStatus.Phase;
import java.util.BitSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Member 0 of three, which hears the others at the time 10. */
class BallotTest {
    private final View view = View.first(3);
    private final Contacts contacts = new Contacts(Agreement.MIN_SILENCE_NS);
    private final Ballot ballot = new Ballot(0, view, contacts);

    @Test
    void shouldNameASuccessorOnlyOnceAllItsMembersReportTheSame() {
        assertThat(ballot.successorOf(ids(0, 1))).isNull();
        hear(1, 1, ids(0, 1, 2));
        assertThat(ballot.successorOf(ids(0, 1))).isNull();

        hear(1, 1, ids(0, 1));

        assertThat(ballot.successorOf(ids(0, 1))).isEqualTo(new View(1, ids(0, 1)));
    }

    @Test
    void shouldNeedAQuorumOfAnEarlierVoteToo() {
        assertThat(ballot.hasQuorum(ids(0, 1))).isTrue();

        ballot.vote(new View(1, ids(0, 1, 2, 3, 4)));

        assertThat(ballot.hasQuorum(ids(0, 1))).isFalse();
    }

    @Test
    void shouldEvictTheOneWithFewerRoutesOfTwoThatCannotReachEachOther() {
        hear(1, 1, ids(0, 1));
        hear(2, 2, ids(0, 2));
        assertThat(ballot.arbitrate(view.members(), 10)).as("on old reports").isFalse();

        assertThat(ballot.arbitrate(view.members(), 9)).isTrue();

        assertThat(ballot.evicted).isEqualTo(ids(1));
    }

    private void hear(int id, int routes, BitSet reachable) {
        contacts.onStatus(
                id,
                new MemberStatus(Phase.SHRINKING, true, view, null, 0, 0, 0, routes, reachable, ids(), ids(), ids()),
                10);
    }

    private static BitSet ids(int... members) {
        return IntStream.of(members).collect(BitSet::new, BitSet::set, BitSet::or);
    }
}
