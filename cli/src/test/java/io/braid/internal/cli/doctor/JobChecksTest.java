package io.braid.internal.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.cli.doctor.Member.Fact;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class JobChecksTest {
    @Test
    void shouldMeetEveryPairExactlyOnce() {
        for (int ranks = 2; ranks <= 33; ranks++) {
            Set<List<Integer>> met = new HashSet<>();
            for (int round = 0; round < PairTrials.rounds(ranks); round++) {
                for (int rank = 0; rank < ranks; rank++) {
                    int peer = PairTrials.partner(rank, round, ranks);
                    assertThat(PairTrials.partner(peer, round, ranks)).isEqualTo(rank);
                    assertThat(peer == rank || met.add(List.of(rank, peer))).isTrue();
                }
            }
            assertThat(met).hasSize(ranks * (ranks - 1));
        }
    }

    @Test
    void shouldNotCallTheNetworkSlowBesidePairsWithinANode() {
        List<Member> members = List.of(member("a", "Braid"), member("a", "Braid"), member("b", "Braid"));
        List<Pair> pairs = new ArrayList<>();
        for (int[] ends : new int[][] {{0, 1}, {1, 0}, {0, 2}, {2, 0}, {1, 2}, {2, 1}}) {
            long rate = ends[0] + ends[1] == 1 ? 5_000_000_000L : 100_000_000;
            pairs.add(new Pair(ends[0], ends[1], Pair.Outcome.WORKS, 1000, rate, ""));
        }

        assertThat(new JobVerdict(members, pairs, 0).findings()).hasSize(3).noneMatch(Finding::isProblem);
    }

    @Test
    void shouldFailAJobWhoseRanksWouldUseDifferentNetworks() {
        List<Member> members = IntStream.range(0, 6)
                .mapToObj(rank -> member("h" + rank, rank == 3 ? "Socket" : "Braid"))
                .toList();

        assertThat(new JobVerdict(members, List.of(), 0).findings())
                .containsExactly(Finding.Area.JOB.fail(
                        "NCCL_NET differs: Braid on ranks 0-2, 4-5; Socket on rank 3 (h3, h3)",
                        "make it the same on every node"));
    }

    @Test
    void shouldFitTheRendezvousWhateverANodeHasToSay() {
        List<Finding> problems = IntStream.range(0, 500)
                .mapToObj(i -> Finding.Area.NCCL.fail("\u20ac".repeat(5000), "\u20ac".repeat(5000)))
                .toList();

        String text = new Member("h", "a", Map.of(), problems).encode();

        assertThat(text.length()).isLessThan(64 << 10);
        assertThat(Member.decode(text).problems()).isNotEmpty();
    }

    private static Member member(String node, String network) {
        return Member.decode(new Member(node, node, Map.of("NCCL_NET", new Fact(network)), List.of()).encode());
    }
}
