package io.braid.internal.cli.doctor.probe;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class AllPairsProbeTest {
    @Test
    void shouldMeetEveryPairExactlyOnce() {
        for (int ranks = 2; ranks <= 33; ranks++) {
            Set<List<Integer>> met = new HashSet<>();
            for (int round = 0; round < AllPairsProbe.rounds(ranks); round++) {
                for (int rank = 0; rank < ranks; rank++) {
                    int peer = AllPairsProbe.partner(rank, round, ranks);
                    assertThat(AllPairsProbe.partner(peer, round, ranks)).isEqualTo(rank);
                    assertThat(peer == rank || met.add(List.of(rank, peer))).isTrue();
                }
            }
            assertThat(met).hasSize(ranks * (ranks - 1));
        }
    }
}
