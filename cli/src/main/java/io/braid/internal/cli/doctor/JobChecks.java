package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.JOB;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.braid.internal.cli.doctor.RankReport.Fact;
import io.braid.internal.cli.doctor.probe.PairResult;
import io.braid.internal.cli.doctor.probe.PairResult.Outcome;
import io.braid.internal.rendezvous.RankRanges;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Turns what all ranks reported into findings, as {@code ownRank} should see them beside its own. */
record JobChecks(List<RankReport> reports, List<PairResult> pairs, int ownRank) {
    /** Ranks that differ in one of these cannot work together. */
    private static final Set<String> MUST_AGREE =
            Set.of("NCCL_NET", "BRAID_SEGMENT_BYTES", "BRAID_SEGMENTS", "BRAID_REDUCERS", "BRAID_REDUCERS_MIN");

    private static final Fact UNSET = new Fact("unset");

    List<Finding> findings() {
        List<Finding> findings = new ArrayList<>(othersProblems());
        findings.addAll(differences());
        findings.addAll(failures(
                Outcome.NO_CONNECTION,
                " cannot connect to ",
                "let the firewall admit those ports (BRAID_PORT_RANGE fixes them), and check the route and"
                        + " NCCL_SOCKET_IFNAME on both"));
        findings.addAll(failures(
                Outcome.BREAKS,
                " connects, but cannot exchange data with ",
                "check that the path carries packets of the interfaces' MTU, or raise --timeout for a very slow one"));
        return findings;
    }

    private List<Finding> othersProblems() {
        Map<Finding, List<Integer>> ranksByProblem = new LinkedHashMap<>();
        for (int rank = 0; rank < reports.size(); rank++) {
            for (Finding problem :
                    rank == ownRank ? List.<Finding>of() : reports.get(rank).problems()) {
                ranksByProblem.computeIfAbsent(problem, p -> new ArrayList<>()).add(rank);
            }
        }
        List<Finding> findings = new ArrayList<>();
        ranksByProblem.forEach((problem, ranks) -> findings.add(
                new Finding(JOB, problem.level(), name(ranks) + ": " + problem.message(), problem.cure())));
        return findings;
    }

    private List<Finding> differences() {
        Set<String> names = new TreeSet<>();
        reports.forEach(rankReport -> names.addAll(rankReport.facts().keySet()));
        List<Finding> findings = new ArrayList<>();
        for (String name : names) {
            Function<Integer, Fact> factOf = rank -> reports.get(rank).facts().getOrDefault(name, UNSET);
            Map<String, List<Integer>> ranksByValue = IntStream.range(0, reports.size())
                    .boxed()
                    .collect(groupingBy(rank -> factOf.apply(rank).meaning(), LinkedHashMap::new, toList()));
            if (ranksByValue.size() > 1) {
                String message = ranksByValue.values().stream()
                        .map(ranks -> factOf.apply(ranks.get(0)).text() + " on " + name(ranks))
                        .collect(joining("; ", name + " differs: ", ""));
                String cure = "make it the same on every node";
                findings.add(MUST_AGREE.contains(name) ? JOB.fail(message, cure) : JOB.warn(message, cure));
            }
        }
        return findings.isEmpty()
                ? List.of(JOB.ok("all " + reports.size() + " ranks have the same versions and settings"))
                : findings;
    }

    /** One finding for each rank that is not reached, as a firewall usually blocks all peers alike. */
    private List<Finding> failures(Outcome outcome, String verb, String cure) {
        return pairs.stream()
                .filter(pair -> pair.outcome() == outcome && (outcome != Outcome.BREAKS || pair.from() < pair.to()))
                .collect(groupingBy(PairResult::to, LinkedHashMap::new, toList()))
                .values()
                .stream()
                .map(group -> JOB.fail(
                        name(group.stream().map(PairResult::from).toList()) + verb
                                + name(List.of(group.get(0).to())) + ": "
                                + group.get(0).detail(),
                        cure))
                .toList();
    }

    /** One rank with its host, or several in ranges, such as "ranks 0-3, 6". */
    private String name(List<Integer> ranks) {
        if (ranks.size() == 1) {
            return reports.get(ranks.get(0)).name(ranks.get(0));
        }
        return RankRanges.describe(ranks);
    }
}
