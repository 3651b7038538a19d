package io.braid.internal.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.cli.doctor.RankReport.Fact;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class JobChecksTest {
    @Test
    void shouldFailAJobWhoseRanksWouldUseDifferentNetworks() {
        List<RankReport> reports = IntStream.range(0, 6)
                .mapToObj(rank -> rankReport("h" + rank, rank == 3 ? "Socket" : "Braid"))
                .toList();

        assertThat(new JobChecks(reports, List.of(), 0).findings())
                .containsExactly(Finding.Area.JOB.fail(
                        "NCCL_NET differs: Braid on ranks 0-2, 4-5; Socket on rank 3 (h3, h3)",
                        "make it the same on every node"));
    }

    @Test
    void shouldFitTheRendezvousWhateverANodeHasToSay() {
        List<Finding> problems = IntStream.range(0, 500)
                .mapToObj(i -> Finding.Area.NCCL.fail("\u20ac".repeat(5000), "\u20ac".repeat(5000)))
                .toList();

        String text = new RankReport("h", "a", Map.of(), problems).encode();

        assertThat(text.length()).isLessThan(64 << 10);
        assertThat(RankReport.decode(text).problems()).isNotEmpty();
    }

    private static RankReport rankReport(String node, String network) {
        return RankReport.decode(new RankReport(node, node, Map.of("NCCL_NET", new Fact(network)), List.of()).encode());
    }
}
