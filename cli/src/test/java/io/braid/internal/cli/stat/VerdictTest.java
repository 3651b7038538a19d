package io.braid.internal.cli.stat;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.stats.CounterSnapshot;
import io.braid.internal.stats.ProcessCounter;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VerdictTest {
    @ParameterizedTest
    @CsvSource({
        "0.9 0.2 0.8, rank 1 at n (pid 7) is the straggler: it waits 20% of the time",
        "0.1 0.6, rank 0 at n (pid 7) is the straggler",
        "0.5 0.35 0.55, no straggler among 3 ranks.",
        "0.1 0.1 0.1 0.1 0.1 1, no straggler among 6 ranks.",
        "0.1, waits 10% of the time. To compare"
    })
    void shouldNameTheRankThatWaitsFarLessThanTheOthers(String ratios, String verdict) {
        StringBuilder text = new StringBuilder();
        int rank = 0;
        for (String ratio : ratios.split(" ", -1)) {
            text.append(sample("wait_ratio", rank++, "", ratio));
        }

        assertThat(judge(text.toString())).singleElement().asString().contains(verdict);
    }

    @ParameterizedTest
    @CsvSource({
        "100000, 0.9, the link from p to rank 1 at n (pid 7) is slow: 800 kbit/s",
        "100000, 0.1, nothing to compare",
        "500000, 0.9, nothing to compare"
    })
    void shouldNameASlowLinkOnlyIfItHoldsTheJobUp(String speed, String busy, String verdict) {
        String peer = ",peer=\"p\",direction=\"receive\"";

        assertThat(judge(sample("peer_speed_bytes_per_second", 0, peer, "1000000")
                        + sample("peer_busy_ratio", 0, peer, "0.9")
                        + sample("peer_speed_bytes_per_second", 1, peer, speed)
                        + sample("peer_busy_ratio", 1, peer, busy)))
                .singleElement()
                .asString()
                .contains(verdict);
    }

    @Test
    void shouldNameAFrozenProcessAndNotThoseThatWaitForIt() {
        String waiting = sample("peer_stalled_seconds", 0, ",peer=\"p\",waiting_for=\"peer\"", "40");

        assertThat(judge(waiting)).singleElement().asString().contains("has waited 40.0 s for p");
        assertThat(judge(waiting + sample("snapshot_age_seconds", 1, "", "41")))
                .singleElement()
                .asString()
                .contains("rank 1 at n (pid 7) is frozen");
    }

    @Test
    void shouldKeepJobsApartAndTheirNamesText() {
        String name = "a\",rank=\"9\"} 1 \\ %s";

        List<Verdict> verdicts = Verdict.of(Sample.parse(
                "", PrometheusText.render(List.of(engine(name, 0, 0.9), engine("b", 0, 0.1)), 0)));

        assertThat(verdicts).hasSize(2).noneMatch(Verdict::hasFault);
        assertThat(verdicts.get(0).lines().get(0)).contains(name);
    }

    @Test
    void shouldGiveEachEngineItsOwnSeriesSoThatNoneFallsWhenOneCloses() {
        assertThat(PrometheusText.render(List.of(engine("j", 0, -1), engine("j", 1, -1)), 0))
                .contains("braid_sent_bytes_total{job=\"j\",rank=\"3\",pid=\"7\"} 5\n")
                .contains("braid_sent_bytes_total{job=\"j\",rank=\"3\",pid=\"7\",transport=\"1\"} 5\n");
    }

    private static CounterSnapshot engine(String job, int number, double waitShare) {
        Map<ProcessCounter, Long> totals = Map.of(ProcessCounter.BYTES_SENT, 5L);
        return new CounterSnapshot(
                7, "java", job, 3, number, waitShare, 0, totals, List.of(), 0, List.of(), Map.of(), null);
    }

    private static String sample(String metric, int rank, String labels, String value) {
        return "braid_" + metric + "{job=\"j\",rank=\"" + rank + "\",pid=\"7\"" + labels + "} " + value + "\n";
    }

    private static List<String> judge(String text) {
        return Verdict.of(Sample.parse("n", text)).get(0).lines();
    }
}
