package io.braid.internal.cli.doctor;

import io.braid.internal.cli.doctor.Finding.Area;
import io.braid.internal.cli.doctor.Finding.Level;
import io.braid.internal.cli.doctor.SettingsCheck.Setting;
import io.braid.internal.cli.doctor.probe.PairResult;
import io.braid.internal.cli.text.AnsiStyle;
import io.braid.internal.cli.text.Json;
import io.braid.internal.cli.text.Units;
import io.braid.internal.util.Log;
import io.braid.internal.util.Version;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The checks' results, for people or as JSON. */
record DoctorReport(List<Setting> settings, List<Finding> findings, List<RankReport> reports, List<PairResult> pairs) {
    private static final String INDENT = " ".repeat(8);

    boolean passes() {
        return count(Level.FAIL) == 0;
    }

    List<String> lines() {
        List<String> lines = new ArrayList<>();
        for (Area area : Area.values()) {
            List<String> section = new ArrayList<>();
            if (area == Area.SETTINGS) {
                settings.forEach(setting -> section.add(INDENT + line(setting)));
            }
            findings.stream().filter(finding -> finding.area() == area).forEach(finding -> add(section, finding));
            if (!section.isEmpty()) {
                lines.add(AnsiStyle.BOLD.apply(area.title));
                lines.addAll(section);
                lines.add("");
            }
        }
        lines.add(summary());
        return lines;
    }

    String summary() {
        String counts = Units.count(count(Level.FAIL), "failure") + ", " + Units.count(count(Level.WARN), "warning");
        return "Braid " + Version.CURRENT + ": " + counts + ". "
                + (passes()
                        ? AnsiStyle.OK.apply("A job would run.")
                        : AnsiStyle.ERROR.apply("A job on Braid would fail."));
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
        return new Json()
                .put("from", pair.from())
                .put("to", pair.to())
                .put("outcome", Units.word(pair.outcome()))
                .put("round_trip_ns", works ? pair.roundTripNs() : null)
                .put("bytes_per_s", works ? pair.bytesPerSecond() : null);
    }
}
