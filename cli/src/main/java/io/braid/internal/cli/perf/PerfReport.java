package io.braid.internal.cli.perf;

import io.braid.internal.cli.perf.CaseResult.Timing;
import io.braid.internal.cli.text.Json;
import io.braid.internal.cli.text.Units;
import io.braid.internal.util.Version;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The results: as a table in the layout of nccl-tests, which scripts already parse, or as JSON. */
record PerfReport(int ranks, String backend) {
    private static final String CASE_COLUMNS = "%11s  %12s  %8s  %6s  %6s";
    private static final String TIMING_COLUMNS = "  %7s  %6s  %6s  %6s";

    String header(Workload workload) {
        return String.join(
                "\n",
                "# Braid " + Version.CURRENT + ": " + Units.word(workload) + " on " + Units.count(ranks, "rank")
                        + ", backend " + backend + ", compression off",
                "#",
                "#" + " ".repeat(63) + "out-of-place" + " ".repeat(23) + "in-place",
                "#" + format(CASE_COLUMNS, "size", "count", "type", "redop", "root")
                        + format(TIMING_COLUMNS, "time", "algbw", "busbw", "#wrong")
                                .repeat(2),
                "#" + format(CASE_COLUMNS, "(B)", "(elements)", "", "", "")
                        + format(TIMING_COLUMNS, "(us)", "(GB/s)", "(GB/s)", "")
                                .repeat(2)
                                .stripTrailing());
    }

    String line(CaseResult row) {
        BenchmarkCase benchmark = row.benchmark();
        return " "
                + format(
                        CASE_COLUMNS,
                        benchmark.sizeBytes(),
                        benchmark.count(),
                        NcclTestsNames.of(benchmark.type()),
                        op(benchmark),
                        root(benchmark))
                + cells(row.outOfPlace())
                + cells(row.inPlace());
    }

    String footer(List<CaseResult> rows) {
        long wrong = rows.stream().mapToLong(CaseResult::wrong).sum();
        boolean checked = rows.stream().flatMap(CaseResult::timings).allMatch(timing -> timing.wrong() != null);
        double meanBus = rows.stream()
                .flatMap(CaseResult::timings)
                .mapToDouble(Timing::busGbPerS)
                .average()
                .orElse(0);
        return "# Out of bounds values : " + (!checked ? "not checked" : wrong + (wrong == 0 ? " OK" : " FAILED"))
                + format("\n# Avg bus bandwidth    : %.4f\n#", meanBus);
    }

    Json json(List<CaseResult> rows) {
        return new Json()
                .put("version", Version.CURRENT)
                .put("ranks", ranks)
                .put("backend", backend)
                .put("wrong", rows.stream().mapToLong(CaseResult::wrong).sum())
                .put("results", rows.stream().map(PerfReport::json).toList());
    }

    private static Json json(CaseResult row) {
        BenchmarkCase benchmark = row.benchmark();
        return new Json()
                .put("operation", Units.word(benchmark.workload()))
                .put("size_bytes", benchmark.sizeBytes())
                .put("count", benchmark.count())
                .put("type", NcclTestsNames.of(benchmark.type()))
                .put("redop", op(benchmark))
                .put("root", root(benchmark))
                .put("out_of_place", json(row.outOfPlace()))
                .put("in_place", json(row.inPlace()));
    }

    private static @Nullable Json json(@Nullable Timing timing) {
        return timing == null
                ? null
                : new Json()
                        .put("iterations", timing.iterations())
                        .put("time_us", timing.meanUs())
                        .put("median_us", timing.medianUs())
                        .put("p99_us", timing.p99Us())
                        .put("algbw_gb_per_s", timing.algorithmGbPerS())
                        .put("busbw_gb_per_s", timing.busGbPerS())
                        .put("wrong", timing.wrong());
    }

    private static String cells(@Nullable Timing timing) {
        if (timing == null) {
            return format(TIMING_COLUMNS, "N/A", "N/A", "N/A", "N/A");
        }
        return format(
                TIMING_COLUMNS,
                format(timing.meanUs() >= 10_000 ? "%.0f" : timing.meanUs() >= 100 ? "%.1f" : "%.2f", timing.meanUs()),
                format("%.2f", timing.algorithmGbPerS()),
                format("%.2f", timing.busGbPerS()),
                Objects.toString(timing.wrong(), "N/A"));
    }

    private static String op(BenchmarkCase benchmark) {
        return benchmark.workload().reduces() ? NcclTestsNames.of(benchmark.op()) : "none";
    }

    private static int root(BenchmarkCase benchmark) {
        return benchmark.workload().hasRoot() ? benchmark.root() : -1;
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a new dependency.
    private static String format(String layout, Object... cells) {
        return String.format(Locale.ROOT, layout, cells);
    }
}
