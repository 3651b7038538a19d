package io.braid.internal.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.cli.doctor.RankReport.Fact;
import io.braid.internal.cli.doctor.probe.FlowRates;
import io.braid.internal.cli.doctor.probe.PairResult;
import io.braid.internal.cli.text.ArgumentConverter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SpeedChecksTest {
    private static final long MBIT = 125_000;

    @Test
    void shouldNotCallTheNetworkSlowBesidePairsWithinANodeOrForRanksThatShareIt() {
        List<Finding> findings = check("aab", (from, to) -> FlowRates.only((from + to == 1 ? 40_000 : 800) * MBIT));

        assertThat(findings).hasSize(3).noneMatch(Finding::isProblem);
    }

    @ParameterizedTest
    @CsvSource({
        "9400, 9300, 9000, 9,     0, single flows are not capped",
        "9400, 2000, 1900, 200,   0, about 4.7 times as fast",
        "9400, 9300, 900,  0,     1, only by avoiding the slow flows",
        "9400, 9300, 900,  50000, 1, TCP sent 4.8% of its segments again",
        "20,   20,   20,   0,     1, gets 20.0 Mbit/s between interfaces of 10 Gbit/s"
    })
    void shouldGiveOneVerdictForEachKindOfLink(
            long together, long fastest, long slowest, long retransmits, int warnings, String verdict) {
        FlowRates rates = new FlowRates(together * MBIT, fastest * MBIT, slowest * MBIT, 1_448_000_000, retransmits);

        List<Finding> findings = check("ab", (from, to) -> rates);

        assertThat(findings).filteredOn(Finding::isProblem).hasSize(warnings);
        assertThat(findings.toString()).contains(verdict);
    }

    @ParameterizedTest
    @CsvSource({"950, up to 2.1 times", "4700, up to 1.7 times", "9400, gains little or nothing"})
    void shouldSayWhatCompressionCanGainOnALinkOfThatSpeed(long mbit, String words) {
        assertThat(check("ab", (from, to) -> FlowRates.only(mbit * MBIT)).toString())
                .contains(words);
        assertThat(check("aa", (from, to) -> FlowRates.only(mbit * MBIT)).toString())
                .doesNotContain("compression");
    }

    @Test
    void shouldSumUpSlowDirectionsByHostAndNameTheRest() {
        List<Finding> findings = check(
                "aabbccdd",
                (from, to) -> FlowRates.only((to >= 6 ? 2_000 : from == 0 && to == 2 ? 2_500 : 9_000) * MBIT));

        assertThat(findings.get(0).message().lines())
                .satisfiesExactly(
                        line -> assertThat(line).startsWith("12 of 12 directions to d (d), such as: rank 0"),
                        line -> assertThat(line).startsWith("rank 0 (a, a) to rank 2 (b, b) is slow"));
    }

    @Test
    void shouldNameOnlyTheSlowestOfManyBadHosts() {
        List<Finding> findings = check("abcdefghij", (from, to) -> FlowRates.only((from == 5 ? 20 : 30) * MBIT));

        assertThat(findings.get(0).message())
                .hasLineCount(9)
                .startsWith("9 of 9 directions from f (f)")
                .endsWith("and 18 more; --json lists every pair");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"8Gbit/s", "8gbit", " 8 Gbps", "8gbps", "8Gb/s", "8000 Mbits/sec", "1GB/s", "1GBps", "0.001TB/s"
            })
    void shouldReadARateAsPeopleWriteIt(String text) {
        assertThat(new ArgumentConverter.Rate().convert(text)).isEqualTo(1_000_000_000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "8", "8G", "8gb/s", "8GBPS", "8GB", "8GiB/s", "8,5Gbit", "-8Gbit", "99999999999Tbit"})
    void shouldRefuseARateThatCouldBeMisread(String text) {
        assertThatThrownBy(() -> new ArgumentConverter.Rate().convert(text))
                .hasMessageContainingAll("'" + text + "'", "8Gbit/s");
    }

    /** Each letter is the node of one rank. */
    private static List<Finding> check(String nodes, BiFunction<Integer, Integer, FlowRates> rates) {
        Map<String, Fact> facts = Map.of(RankReport.MTU, new Fact("1500"), RankReport.SPEED, new Fact("10000"));
        List<RankReport> reports = Stream.of(nodes.split(""))
                .map(node -> new RankReport(node, node, facts, List.of()))
                .toList();
        List<PairResult> pairs = new ArrayList<>();
        for (int from = 0; from < reports.size(); from++) {
            for (int to = 0; to < reports.size(); to++) {
                if (from != to) {
                    pairs.add(new PairResult(from, to, PairResult.Outcome.WORKS, 1000, rates.apply(from, to), ""));
                }
            }
        }
        return new SpeedChecks(reports, pairs, 0, true).findings();
    }
}
