package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.JOB;

import io.braid.internal.cli.doctor.Finding.Level;
import io.braid.internal.cli.doctor.probe.FlowRates;
import io.braid.internal.cli.doctor.probe.PairResult;
import io.braid.internal.cli.text.Units;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/**
 * Judges the rates of the pairs that work.
 *
 * @param minRate in bytes per second; 0 if the user asks for none
 * @param compresses whether the settings let links compress
 */
record SpeedChecks(List<RankReport> reports, List<PairResult> pairs, long minRate, boolean compresses) {
    private static final int MAX_NAMED = 8;
    private static final int LINE_RATE_FACTOR = 10;

    /** The probe is too small a program to fill faster interfaces. */
    private static final long MAX_EXPECTED_MBPS = 25_000;

    private static final double MAX_LOSS = 0.01;
    private static final int MIN_RETRANSMITS = 10;
    private static final int HEADER_BYTES = 52;
    private static final double CAPPED_GAIN = 1.5;
    private static final double LEAST_GAIN = 1.1;

    /** What a rank with spare cores can code and decode in a second, under NCCL on a Xeon. */
    private static final double CODED_BYTES_PER_SECOND = 1e9;

    private static final String BAD_LINK = "look for a bad cable, a busy node, a rate limit or a congested path";

    private record Fault(Level level, Predicate<PairResult> test, Function<PairResult, String> text, String cure) {}

    /** The directions from one host, or those to it. */
    private record Side(String name, Predicate<PairResult> has) {}

    List<Finding> findings() {
        List<Finding> findings = new ArrayList<>();
        // A network is always slow beside the pairs within a node.
        for (boolean sameNode : List.of(false, true)) {
            List<PairResult> group = pairs.stream()
                    .filter(pair -> pair.outcome() == PairResult.Outcome.WORKS && sharesNode(pair) == sameNode)
                    .sorted(Comparator.comparing(PairResult::bytesPerSecond))
                    .toList();
            if (!group.isEmpty()) {
                findings.addAll(judge(group, sameNode));
            }
        }
        return findings;
    }

    private List<Finding> judge(List<PairResult> group, boolean sameNode) {
        // The upper quartile, since one bad node of three spoils more than half of the pairs.
        long usual = group.get(group.size() * 3 / 4).bytesPerSecond();
        List<Finding> findings = new ArrayList<>();
        List<Fault> faults = List.of(
                new Fault(
                        Level.FAIL,
                        pair -> pair.bytesPerSecond() < minRate,
                        pair -> gets(pair) + ", below --min-rate " + Units.bitRate(minRate),
                        BAD_LINK),
                new Fault(
                        Level.WARN,
                        pair -> FlowRates.isFarBelow(pair.bytesPerSecond(), usual),
                        pair -> "is slow: it " + gets(pair) + ", where others get " + Units.bitRate(usual),
                        BAD_LINK),
                new Fault(
                        Level.WARN,
                        pair -> !sameNode && isFarBelowLineRate(pair),
                        pair -> gets(pair) + " between interfaces of " + Units.lineRate(lineRateMbps(pair)),
                        BAD_LINK),
                new Fault(
                        Level.WARN,
                        this::isLossy,
                        pair -> "loses packets: TCP sent " + tenths(100 * loss(pair)) + "% of its segments again",
                        "look at the error and drop counters of both interfaces and of the switch ports"),
                new Fault(
                        Level.WARN,
                        this::hasSlowFlow,
                        pair -> "has slow flows: one TCP connection gets "
                                + Units.bitRate(pair.rates().slowest()) + ", and another "
                                + Units.bitRate(pair.rates().fastest()),
                        "look for a congested path, or a bad member of a bond or ECMP group; Braid avoids slow flows"));
        faults.forEach(fault -> find(group, fault).ifPresent(findings::add));
        findings.add(JOB.ok(Units.count(group.size() / 2, "pair") + (sameNode ? " within a node" : " across nodes")
                + " passed data both ways: " + span(group, PairResult::bytesPerSecond, Units::bitRate)
                + ", round trip " + span(group, PairResult::roundTripNs, Units::time)));
        gain(group).ifPresent(findings::add);
        if (!sameNode) {
            findings.add(JOB.info(compression(group.get(group.size() / 2).bytesPerSecond())));
        }
        return findings;
    }

    /** The median direction speaks for all. Loss slows a single flow too, but the cure for that is not more flows. */
    private Optional<Finding> gain(List<PairResult> group) {
        List<FlowRates> compared = group.stream()
                .filter(pair -> pair.rates().wereCompared() && !isLossy(pair))
                .map(PairResult::rates)
                .sorted(Comparator.comparingDouble(SpeedChecks::gain))
                .toList();
        if (compared.isEmpty()) {
            return Optional.empty();
        }
        FlowRates median = compared.get(compared.size() / 2);
        String figures = "one TCP connection gets " + Units.bitRate(median.fastest()) + ", and " + FlowRates.FLOWS
                + " together get " + Units.bitRate(median.together()) + "\n";
        if (gain(median) >= CAPPED_GAIN) {
            return Optional.of(JOB.info("single flows are capped: " + figures
                    + "Braid can move large messages about " + tenths(gain(median))
                    + " times as fast as one connection does"));
        }
        return Optional.of(JOB.info("single flows are not capped: " + figures
                + (group.stream().anyMatch(this::hasSlowFlow)
                        ? "Braid gains speed here only by avoiding the slow flows"
                        : "more streams gain nothing on this interface")));
    }

    private String compression(long linkBytesPerSecond) {
        double most = CODED_BYTES_PER_SECOND / linkBytesPerSecond;
        String link = "at " + Units.bitRate(linkBytesPerSecond) + ", compression ";
        if (most < LEAST_GAIN) {
            return link + "gains little or nothing, as the link is about as fast as the codec";
        }
        return link + (compresses ? "can" : "is off, but with BRAID_COMPRESSION=on it could") + " make gradients up to "
                + tenths(Math.min(most, 2.1)) + " times as fast under bfloat16 autocast,\n"
                + tenths(Math.min(most, 1.45)) + " times in bfloat16 and " + tenths(Math.min(most, 1.19))
                + " times in float32, if the ranks have time to spare";
    }

    private static double gain(FlowRates rates) {
        return (double) rates.together() / rates.fastest();
    }

    private static String tenths(double value) {
        return String.format(Locale.ROOT, "%.1f", value);
    }

    /** Names the slowest few. Where most directions from a host or to it have the fault, they share one line. */
    private Optional<Finding> find(List<PairResult> group, Fault fault) {
        List<PairResult> faulty =
                new ArrayList<>(group.stream().filter(fault.test).toList());
        if (faulty.isEmpty()) {
            return Optional.empty();
        }
        List<String> lines = new ArrayList<>();
        while (!faulty.isEmpty() && lines.size() < MAX_NAMED) {
            PairResult slowest = faulty.get(0);
            List<PairResult> named = List.of(slowest);
            String sum = "";
            for (Side side : sidesOf(slowest)) {
                List<PairResult> alike = faulty.stream().filter(side.has).toList();
                long all = group.stream().filter(side.has).count();
                if (alike.size() > named.size() && alike.size() * 2L > all) {
                    named = alike;
                    sum = alike.size() + " of " + all + " directions " + side.name + ", such as: ";
                }
            }
            lines.add(sum + reports.get(slowest.from()).name(slowest.from()) + " to "
                    + reports.get(slowest.to()).name(slowest.to()) + " " + fault.text.apply(slowest));
            faulty.removeAll(new HashSet<>(named));
        }
        if (!faulty.isEmpty()) {
            lines.add("and " + faulty.size() + " more; --json lists every pair");
        }
        return Optional.of(new Finding(JOB, fault.level, String.join("\n", lines), fault.cure));
    }

    private List<Side> sidesOf(PairResult pair) {
        return List.of(
                new Side("from " + host(pair.from()), other -> onOneNode(pair.from(), other.from())),
                new Side("to " + host(pair.to()), other -> onOneNode(pair.to(), other.to())));
    }

    private boolean onOneNode(int rank, int other) {
        return reports.get(rank).sharesNodeWith(reports.get(other));
    }

    private String host(int rank) {
        return reports.get(rank).host() + " (" + reports.get(rank).address() + ")";
    }

    private static String gets(PairResult pair) {
        return "gets " + Units.bitRate(pair.bytesPerSecond());
    }

    /** All ranks of a node send at once, so each can expect only its share. */
    private boolean isFarBelowLineRate(PairResult pair) {
        long sharing = Math.max(ranksOnNodeOf(pair.from()), ranksOnNodeOf(pair.to()));
        return pair.bytesPerSecond() * sharing * LINE_RATE_FACTOR
                < Math.min(lineRateMbps(pair), MAX_EXPECTED_MBPS) * 125_000;
    }

    private long lineRateMbps(PairResult pair) {
        return Math.min(
                reports.get(pair.from()).number(RankReport.SPEED),
                reports.get(pair.to()).number(RankReport.SPEED));
    }

    private boolean isLossy(PairResult pair) {
        return pair.rates().retransmits() >= MIN_RETRANSMITS && loss(pair) > MAX_LOSS;
    }

    private double loss(PairResult pair) {
        long mtu = Math.min(
                reports.get(pair.from()).number(RankReport.MTU),
                reports.get(pair.to()).number(RankReport.MTU));
        double segments = (double) pair.rates().aloneBytes() / ((mtu > HEADER_BYTES ? mtu : 1500) - HEADER_BYTES);
        return pair.rates().retransmits() / (segments + pair.rates().retransmits());
    }

    private boolean hasSlowFlow(PairResult pair) {
        return FlowRates.isFarBelow(pair.rates().slowest(), pair.rates().fastest()) && !isLossy(pair);
    }

    private long ranksOnNodeOf(int rank) {
        return reports.stream().filter(reports.get(rank)::sharesNodeWith).count();
    }

    private boolean sharesNode(PairResult pair) {
        return onOneNode(pair.from(), pair.to());
    }

    private static String span(List<PairResult> pairs, ToLongFunction<PairResult> figure, LongFunction<String> unit) {
        LongSummaryStatistics figures = pairs.stream().mapToLong(figure).summaryStatistics();
        String least = unit.apply(figures.getMin());
        String most = unit.apply(figures.getMax());
        return least.equals(most) ? least : least + " to " + most;
    }
}
