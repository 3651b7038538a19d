package io.braid.internal.cli.stat;

import io.braid.internal.util.Log;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One line of {@link PrometheusText}, read back.
 *
 * @param host whose exporter gave it; empty for this node
 */
record Sample(String host, String metric, Map<String, String> labels, double value) {
    private static final Pattern LINE = Pattern.compile("(braid_\\w+)(\\{.*})? (\\d+(?:\\.\\d+)?)");
    private static final Pattern LABEL = Pattern.compile("[{,](\\w+)=\"((?:[^\"\\\\]++|\\\\.)*+)\"");

    /** Passes over comments, and whatever else is not a sample of Braid's. */
    static List<Sample> parse(String host, String text) {
        List<Sample> samples = new ArrayList<>();
        text.lines().map(LINE::matcher).filter(Matcher::matches).forEach(line -> {
            Map<String, String> labels = new HashMap<>();
            LABEL.matcher(line.group())
                    .results()
                    .forEach(label -> labels.put(
                            label.group(1), Log.printable(label.group(2).replaceAll("\\\\(.)", "$1"))));
            samples.add(new Sample(host, line.group(1), labels, Double.parseDouble(line.group(3))));
        });
        return samples;
    }

    boolean is(PrometheusText.Metric wanted) {
        return metric.equals(wanted.fullName());
    }

    String label(String name) {
        return labels.getOrDefault(name, "");
    }

    /** For example "rank 3 at node7 (pid 4711)". */
    String process() {
        String pid = "pid " + label("pid");
        String place = host.isEmpty() ? "" : " at " + host;
        return label("rank").isEmpty() ? pid + place : "rank " + label("rank") + place + " (" + pid + ")";
    }

    /** For example "from rank 2 at node6 to rank 3 at node7 (pid 4711)". */
    String link() {
        return label("direction").equals("send")
                ? "from " + process() + " to " + label("peer")
                : "from " + label("peer") + " to " + process();
    }
}
