package io.braid.internal.cli.stat;

import static java.util.Comparator.comparingDouble;

import io.braid.internal.cli.stat.PrometheusText.Metric;
import io.braid.internal.cli.text.AnsiStyle;
import io.braid.internal.cli.text.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Who is slow in one job. It judges by the metrics, so one node and many are treated alike, and by the same thresholds
 * as deploy/prometheus/alerts.yml.
 */
final class Verdict {
    private static final double STRAGGLER_GAP = 0.25;
    private static final int SLOW_FACTOR = 3;

    /** A link that is idle for more of the time does not hold the job up, however slow it is. */
    private static final double MIN_BUSY_RATIO = 0.25;

    private static final double STALL_SECONDS = 15;

    private final String job;
    private final List<Sample> samples;
    private final List<String> faults;

    private Verdict(String job, List<Sample> samples) {
        this.job = job;
        this.samples = samples;
        faults = Stream.of(frozen(), stalled(), straggler(), slowLink(), late())
                .flatMap(Optional::stream)
                .toList();
    }

    /** One for each job, by name. */
    static List<Verdict> of(List<Sample> samples) {
        List<Verdict> verdicts = new ArrayList<>();
        samples.stream()
                .filter(sample -> !sample.is(Metric.PROCESSES))
                .collect(Collectors.groupingBy(sample -> sample.label("job"), TreeMap::new, Collectors.toList()))
                .forEach((job, own) -> verdicts.add(new Verdict(job, own)));
        return verdicts;
    }

    boolean hasFault() {
        return !faults.isEmpty();
    }

    List<String> lines() {
        String title = AnsiStyle.BOLD.apply(job) + ": ";
        List<String> lines = new ArrayList<>(findings(title));
        long sentBytes = sum(Metric.SENT_BYTES_TOTAL);
        if (sentBytes > 0) {
            lines.add(title + "sent " + Units.carried(sentBytes, sum(Metric.SENT_WIRE_BYTES_TOTAL)) + ".");
        }
        return lines;
    }

    private long sum(Metric metric) {
        return (long) all(metric).stream().mapToDouble(Sample::value).sum();
    }

    private List<String> findings(String title) {
        if (hasFault()) {
            return faults.stream()
                    .map(fault -> title + AnsiStyle.ERROR.apply(fault))
                    .toList();
        }
        int ranks = all(Metric.WAIT_RATIO).size();
        int links = all(Metric.PEER_SPEED_BYTES_PER_SECOND).size();
        if (ranks == 0) {
            return List.of(title + "nothing to compare, as no rank has had 10 s of traffic. --links shows the links.");
        }
        if (ranks == 1) {
            Sample only = all(Metric.WAIT_RATIO).get(0);
            return List.of(title + only.process() + " waits " + Math.round(100 * only.value())
                    + "% of the time. To compare it with other ranks, name their nodes with --from.");
        }
        return List.of(title + "no straggler among " + ranks + " ranks"
                + (links < 2 ? "." : ", and no slow link among " + links + "."));
    }

    private Optional<String> frozen() {
        return all(Metric.SNAPSHOT_AGE_SECONDS).stream()
                .filter(age -> age.value() * 1000 >= SymptomDetector.STALE_MS)
                .max(comparingDouble(Sample::value))
                .map(age -> age.process() + " is frozen: no sign of life for " + time(age) + ".");
    }

    private Optional<String> stalled() {
        return longestStall("network|connection")
                .map(stall -> "the link " + stall.link() + " has moved nothing for " + time(stall) + ".");
    }

    /** In a ring every rank ends up waiting, so this names the culprit only where the straggler is not known. */
    private Optional<String> late() {
        return longestStall("peer")
                .filter(stall -> straggler().isEmpty() && frozen().isEmpty())
                .map(stall -> stall.process() + " has waited " + time(stall) + " for " + stall.label("peer") + ".");
    }

    private Optional<Sample> longestStall(String causes) {
        return all(Metric.PEER_STALLED_SECONDS).stream()
                .filter(stall -> stall.value() > STALL_SECONDS
                        && stall.label("waiting_for").matches(causes))
                .max(comparingDouble(Sample::value));
    }

    private Optional<String> straggler() {
        List<Sample> waits = all(Metric.WAIT_RATIO);
        return waits.stream()
                .min(comparingDouble(Sample::value))
                .filter(least -> upperQuartile(waits) - least.value() > STRAGGLER_GAP)
                .map(least -> least.process() + " is the straggler: it waits " + Math.round(100 * least.value())
                        + "% of the time, and the others " + Math.round(100 * upperQuartile(waits)) + "%.");
    }

    private Optional<String> slowLink() {
        List<Sample> speeds = all(Metric.PEER_SPEED_BYTES_PER_SECOND);
        if (speeds.isEmpty()) {
            return Optional.empty();
        }
        double usual = upperQuartile(speeds);
        List<Sample> busy = all(Metric.PEER_BUSY_RATIO).stream()
                .filter(ratio -> ratio.value() > MIN_BUSY_RATIO)
                .toList();
        List<Sample> slow = speeds.stream()
                .filter(speed -> speed.value() * SLOW_FACTOR < usual)
                .filter(speed -> busy.stream()
                        .anyMatch(ratio -> ratio.host().equals(speed.host())
                                && ratio.labels().equals(speed.labels())))
                .toList();
        return slow.stream()
                .min(comparingDouble(Sample::value))
                .map(least -> "the link " + least.link() + " is slow: " + Units.bitRate((long) least.value())
                        + ", where others get " + Units.bitRate((long) usual) + "."
                        + (slow.size() > 1 ? " It is the slowest of " + slow.size() + " slow links." : ""));
    }

    private List<Sample> all(Metric metric) {
        return samples.stream().filter(sample -> sample.is(metric)).toList();
    }

    /** Interpolated as by PromQL's quantile. Not the median, since one bad host of three spoils two links of a ring. */
    private static double upperQuartile(List<Sample> samples) {
        double[] values = samples.stream().mapToDouble(Sample::value).sorted().toArray();
        double position = 0.75 * (values.length - 1);
        double below = values[(int) position];
        return below + (values[(int) Math.ceil(position)] - below) * (position % 1);
    }

    private static String time(Sample seconds) {
        return Units.time((long) (seconds.value() * 1e9));
    }
}
