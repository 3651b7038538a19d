package io.braid.internal.cli.perf;

import com.sun.management.OperatingSystemMXBean;
import io.braid.BraidException;
import io.braid.Settings;
import io.braid.UsageException;
import io.braid.collective.Communicator;
import io.braid.internal.cli.launch.NodeOptions;
import io.braid.internal.cli.launch.SelfLauncher;
import io.braid.internal.cli.text.Units;
import io.braid.internal.config.Config;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** What {@code braid perf} and {@code braid allreduce} both do: start the ranks, or be one of them. */
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
abstract class BenchmarkCommand implements Callable<Integer> {
    private static final String AS_RANK = "--as-rank";
    private static final String BACKEND = "BRAID_BACKEND";

    @Spec
    CommandSpec spec;

    @Mixin
    SweepOptions sweep;

    @Option(
            names = {"-g", "--ranks"},
            paramLabel = "COUNT",
            description = "Processes to start here (default: 2 to 4, by the cores; with --nodes, 1).")
    @Nullable
    Integer localRanks;

    @Mixin
    NodeOptions node;

    @Option(names = "--backend", paramLabel = "NAME", description = "auto, tcp, ucx or aeron, as in BRAID_BACKEND.")
    @Nullable
    String backend;

    @Option(names = "--json", description = "Print one JSON object at the end, with percentiles too.")
    boolean json;

    @Option(names = AS_RANK, hidden = true)
    boolean asRank;

    abstract List<Workload> workloads();

    @Override
    public Integer call() throws InterruptedException {
        Config config = Config.of(System.getenv());
        // Exact results take small whole numbers, which would shrink far more than real data does.
        Settings uncompressed = Settings.fromEnvironment().with("BRAID_COMPRESSION", "off");
        Settings settings = backend == null ? uncompressed : uncompressed.with(BACKEND, backend);
        if (asRank || (!node.given() && (localRanks == null || localRanks == 1) && SelfLauncher.isRank(config))) {
            try (ProgressReporter progress = new ProgressReporter();
                    Communicator world = Communicator.fromSettings(settings)) {
                String chosen = settings.toMap().getOrDefault(BACKEND, "auto");
                measure(world, new PerfReport(world.size(), chosen.strip().toLowerCase(Locale.ROOT)), progress);
            }
            return 0;
        }
        int cores = Runtime.getRuntime().availableProcessors();
        int count = localRanks != null ? localRanks : node.nodes() > 1 ? 1 : Math.max(2, Math.min(cores, 4));
        // One refusal here is easier to read than one from every rank.
        node.check(count);
        checkMemory(sweep.cases(workloads(), node.nodes() * count), count);
        List<String> arguments =
                new ArrayList<>(spec.commandLine().getParseResult().originalArgs());
        arguments.add(1, AS_RANK);
        return SelfLauncher.launch(arguments, node, count);
    }

    /** Each JVM has a limit, but together they could still wake the kernel's out-of-memory killer. */
    private static void checkMemory(List<BenchmarkCase> cases, int localRanks) {
        long neededBytes = 2 * largestBytes(cases) * localRanks;
        long totalBytes =
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
        if (neededBytes > totalBytes) {
            throw new UsageException("no memory for two buffers on each of " + Units.count(localRanks, "rank") + ", "
                    + Units.bytes(neededBytes) + " where this node has " + Units.bytes(totalBytes)
                    + ": lower -e or --ranks");
        }
    }

    private static long largestBytes(List<BenchmarkCase> cases) {
        return cases.stream().mapToLong(BenchmarkCase::sizeBytes).max().orElseThrow();
    }

    private void measure(Communicator world, PerfReport report, ProgressReporter progress) {
        boolean printsResults = world.rank() == 0;
        if (!printsResults) {
            progress.close();
        }
        progress.stage("setting up");
        List<BenchmarkCase> cases = sweep.cases(workloads(), world.size());
        BenchmarkRunner runner = new BenchmarkRunner(world, sweep, largestBytes(cases), progress);
        List<CaseResult> rows = new ArrayList<>();
        int tableStart = 0;
        for (int i = 0; i < cases.size(); i++) {
            BenchmarkCase benchmark = cases.get(i);
            progress.stage("row " + (i + 1) + " of " + cases.size() + ": " + Units.word(benchmark.workload()) + " of "
                    + benchmark.sizeBytes() + " bytes");
            if (i == tableStart) {
                print(printsResults, progress, report.header(benchmark.workload()));
            }
            if (i == 0 || !benchmark.sameSeries(cases.get(i - 1))) {
                runner.warmUp(cases.stream().filter(benchmark::sameSeries).toList());
            }
            rows.add(runner.measure(benchmark));
            print(printsResults, progress, report.line(rows.get(i)));
            if (i + 1 == cases.size() || cases.get(i + 1).workload() != benchmark.workload()) {
                print(printsResults, progress, report.footer(rows.subList(tableStart, i + 1)));
                tableStart = i + 1;
            }
        }
        if (printsResults && json) {
            System.out.println(report.json(rows));
        }
        long wrong = rows.stream().mapToLong(CaseResult::wrong).sum();
        if (wrong > 0) {
            throw new BraidException(Units.count(wrong, "element") + " came out wrong: do not train on this set-up;"
                    + " try --backend tcp with BRAID_ZERO_COPY=off, and report it");
        }
    }

    private void print(boolean printsResults, ProgressReporter progress, String text) {
        if (printsResults && !json) {
            System.out.println(text);
            progress.printed();
            if (System.out.checkError()) {
                throw new BraidException("standard output is closed, so the measurement stops");
            }
        }
    }
}
