package io.braid.internal.cli.doctor;

import io.braid.internal.cli.doctor.Finding.Area;
import io.braid.internal.cli.doctor.Finding.Level;
import io.braid.internal.cli.doctor.SettingsCheck.Setting;
import io.braid.internal.cli.doctor.probe.FlowRates;
import io.braid.internal.cli.doctor.probe.PairResult;
import io.braid.internal.cli.text.AnsiStyle;
import io.braid.internal.cli.text.Json;
import io.braid.internal.cli.text.Units;
import io.braid.internal.config.Config;
import io.braid.internal.util.Log;
import io.braid.internal.util.Version;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The checks' results, for people or as JSON. */
record DoctorReport(List<Setting> settings, List<Finding> findings, List<RankReport> reports, List<PairResult> pairs) {
    private static final String INDENT = " ".repeat(8);

    boolean passes() {
        return count(Level.FAIL) == 0;
    }

    /** Failures and warnings come first, and the settings last. */
    List<String> lines(boolean withDefaults) {
        List<String> lines = new ArrayList<>();
        addSection(lines, "Failures", lines(finding -> finding.level() == Level.FAIL));
        addSection(lines, "Warnings", lines(finding -> finding.level() == Level.WARN));
        for (Area area : Area.values()) {
            List<String> section = lines(finding -> finding.area() == area && !finding.isProblem());
            if (area == Area.SETTINGS) {
                List<Setting> shown = settings.stream()
                        .filter(setting -> withDefaults || !setting.source().equals(Config.DEFAULT_SOURCE))
                        .toList();
                shown.forEach(setting -> section.add(INDENT + line(setting)));
                if (!withDefaults) {
                    section.add(INDENT + (settings.size() - shown.size()) + " are at their defaults; --all lists them");
                }
            }
            addSection(lines, area.title, section);
        }
        lines.add(summary());
        return lines;
    }

    String summary() {
        String counts = Units.count(count(Level.FAIL), "failure") + ", " + Units.count(count(Level.WARN), "warning");
        return "Braid " + Version.CURRENT + ": " + counts + ". "
                + (passes()
                        ? AnsiStyle.OK.apply("A job would run.")
                        : AnsiStyle.ERROR.apply("Fix the failures before you start a job."));
    }

    Json json() {
        return new Json()
                .put("version", Version.CURRENT)
                .put("ok", passes())
                .put("findings", findings.stream().map(DoctorReport::json).toList())
                .put("settings", settings.stream().map(DoctorReport::json).toList())
                .put(
                        "ranks",
                        IntStream.range(0, reports.size())
                                .mapToObj(this::rankReport)
                                .toList())
                .put("pairs", pairs.stream().map(DoctorReport::json).toList());
    }

    private List<String> lines(Predicate<Finding> wanted) {
        List<String> lines = new ArrayList<>();
        findings.stream().filter(wanted).forEach(finding -> add(lines, finding));
        return lines;
    }

    private static void addSection(List<String> lines, String title, List<String> section) {
        if (!section.isEmpty()) {
            lines.add(AnsiStyle.BOLD.apply(title));
            lines.addAll(section);
            lines.add("");
        }
    }

    private long count(Level level) {
        return findings.stream().filter(finding -> finding.level() == level).count();
    }

    private static String line(Setting setting) {
        String assignment = Log.printable(setting.name() + "=" + setting.value());
        return assignment + " ".repeat(Math.max(2, 42 - assignment.length())) + Log.printable(setting.source());
    }

    private static void add(List<String> lines, Finding finding) {
        String label = switch (finding.level()) {
            case OK -> AnsiStyle.OK.apply("  ok    ");
            case INFO -> INDENT;
            case WARN -> AnsiStyle.WARNING.apply("  WARN  ");
            case FAIL -> AnsiStyle.ERROR.apply("  FAIL  ");
        };
        for (String line : finding.message().lines().toList()) {
            lines.add(label + Log.printable(line));
            label = INDENT + "  ";
        }
        if (!finding.cure().isEmpty()) {
            lines.add(INDENT + "cure: " + Log.printable(finding.cure()));
        }
    }

    private Json rankReport(int rank) {
        RankReport rankReport = reports.get(rank);
        return new Json().put("rank", rank).put("host", rankReport.host()).put("address", rankReport.address());
    }

    private static Json json(Finding finding) {
        return new Json()
                .put("area", Units.word(finding.area()))
                .put("level", Units.word(finding.level()))
                .put("message", finding.message())
                .put("cure", finding.cure().isEmpty() ? null : finding.cure());
    }

    private static Json json(Setting setting) {
        return new Json()
                .put("name", setting.name())
                .put("value", setting.value())
                .put("source", setting.source());
    }

    private static Json json(PairResult pair) {
        boolean works = pair.outcome() == PairResult.Outcome.WORKS;
        FlowRates rates = pair.rates();
        return new Json()
                .put("from", pair.from())
                .put("to", pair.to())
                .put("outcome", Units.word(pair.outcome()))
                .put("round_trip_ns", works ? pair.roundTripNs() : null)
                .put("bytes_per_s", works ? pair.bytesPerSecond() : null)
                .put("fastest_flow_bytes_per_s", rates.wereCompared() ? rates.fastest() : null)
                .put("slowest_flow_bytes_per_s", rates.wereCompared() ? rates.slowest() : null)
                .put("retransmits", rates.wereCompared() ? rates.retransmits() : null);
    }
}
