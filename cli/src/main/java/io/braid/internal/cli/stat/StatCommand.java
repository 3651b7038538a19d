package io.braid.internal.cli.stat;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.cli.text.ArgumentConverter;
import io.braid.internal.cli.text.Units;
import io.braid.internal.config.Config;
import io.braid.internal.config.StatsOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.stats.CounterSnapshot;
import io.braid.internal.stats.StatsFolder;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code braid stat}. */
@Command(name = "stat", description = "Say who is slow in your running jobs, and show their links.")
public final class StatCommand implements Callable<Integer> {
    @Parameters(paramLabel = "PID", description = "Only these processes, with their links.")
    List<Long> pids = new ArrayList<>();

    @Option(
            names = {"-w", "--watch"},
            description = "Keep showing them, until Ctrl-C.")
    boolean watch;

    @Option(
            names = {"-i", "--interval"},
            paramLabel = "TIME",
            converter = ArgumentConverter.Time.class,
            description = "The pause between two views with --watch (default: 1s).")
    Duration interval = Duration.ofSeconds(1);

    @Option(
            names = {"-l", "--links"},
            description = "Show the table of links even if nothing is wrong.")
    boolean links;

    @Option(
            names = "--from",
            paramLabel = "HOST[:PORT]",
            split = ",",
            description =
                    "Judge by these nodes' 'braid stat --listen', on port 9477 unless given, and not by this node.")
    List<String> from = new ArrayList<>();

    @Option(
            names = {"-a", "--all"},
            description = "Show that table with the idle links too.")
    boolean all;

    @Option(names = "--json", description = "Print one line of JSON for each view, with every link.")
    boolean json;

    @Option(names = "--prometheus", description = "Print the metrics once, in Prometheus' text format.")
    boolean prometheus;

    @Option(
            names = "--listen",
            paramLabel = "[HOST:]PORT",
            description = "Serve those metrics at /metrics, until Ctrl-C. With no host, on loopback only.")
    @Nullable
    String listen;

    /** Whether the latest reading passed over a running process, as it does one of another release. */
    private boolean skippedProcess;

    @Override
    public Integer call() throws InterruptedException {
        // No other setting matters here, so a wrong one must not keep the user from looking.
        String name = StatsOptions.STATS_DIR.name();
        List<StatsFolder> folders =
                StatsFolder.candidates(Config.of(Map.of(name, System.getenv().getOrDefault(name, ""))));
        if ((prometheus || listen != null) && (json || watch)) {
            throw new UsageException(
                    (json ? "--json" : "--watch") + " does not go with --prometheus or --listen: leave one out");
        }
        if (!from.isEmpty()) {
            return judgeOtherNodes();
        }
        if (listen != null) {
            HostPort address = MetricsServer.parseAddress(listen);
            MetricsServer.start(address, () -> PrometheusText.render(read(folders), System.currentTimeMillis()));
            System.err.println("braid: serving http://" + address + "/metrics");
            new CountDownLatch(1).await();
        }
        ViewPrinter printer = new ViewPrinter(watch && !json);
        while (true) {
            List<CounterSnapshot> processes = read(folders);
            long nowMs = System.currentTimeMillis();
            if (processes.isEmpty() && !pids.isEmpty() && !watch) {
                throw new BraidException(String.join("\n", nothingFound(folders)));
            }
            if (prometheus) {
                System.out.print(PrometheusText.render(processes, nowMs));
                System.out.flush();
            } else if (json) {
                System.out.println(StatJson.render(processes, nowMs));
            } else {
                printer.show(processes.isEmpty() ? nothingFound(folders) : view(processes, nowMs));
            }
            if (!watch || System.out.checkError()) {
                return 0;
            }
            Thread.sleep(interval.toMillis());
        }
    }

    private List<String> view(List<CounterSnapshot> processes, long nowMs) {
        List<Verdict> verdicts = Verdict.of(Sample.parse("", PrometheusText.render(processes, nowMs)));
        List<String> lines = new ArrayList<>();
        verdicts.forEach(verdict -> lines.addAll(verdict.lines()));
        long marked = StatTable.markedLinks(processes);
        if (marked > 0) {
            lines.add("See the marks on " + Units.count(marked, "link") + " below.");
        }
        if (links || all || !pids.isEmpty() || marked > 0 || verdicts.stream().anyMatch(Verdict::hasFault)) {
            lines.add("");
            lines.addAll(StatTable.render(processes, all, nowMs));
        }
        return lines;
    }

    /** Fails if a node is left out, as the verdict may then miss the culprit. */
    private int judgeOtherNodes() throws InterruptedException {
        if (json || prometheus || listen != null || links || all || !pids.isEmpty()) {
            throw new UsageException("--from gives only the verdict, and goes only with --watch and --interval:"
                    + " for the rest, run 'braid stat' on the node");
        }
        Exporters exporters = new Exporters(from);
        ViewPrinter printer = new ViewPrinter(watch);
        while (true) {
            Exporters.Reading reading = exporters.read();
            List<String> lines = new ArrayList<>();
            Verdict.of(reading.samples()).forEach(verdict -> lines.addAll(verdict.lines()));
            lines.addAll(reading.failures());
            printer.show(lines.isEmpty() ? List.of("No running process has counters on those nodes.") : lines);
            if (!watch || System.out.checkError()) {
                return reading.failures().isEmpty() ? 0 : 1;
            }
            Thread.sleep(interval.toMillis());
        }
    }

    private List<CounterSnapshot> read(List<StatsFolder> folders) {
        List<CounterSnapshot> processes = new ArrayList<>();
        skippedProcess = false;
        for (StatsFolder folder : folders) {
            try {
                for (Path file : folder.liveFiles()) {
                    try {
                        processes.add(CounterSnapshot.read(file));
                    } catch (IOException e) {
                        skippedProcess |= skip(file, e);
                    }
                }
            } catch (IOException e) {
                skip(folder.path(), e);
            }
        }
        processes.removeIf(process -> !pids.isEmpty() && !pids.contains(process.pid()));
        return processes;
    }

    /** Warns and returns true, unless the path is simply gone. */
    private static boolean skip(Path path, IOException reason) {
        if (reason instanceof NoSuchFileException) {
            return false;
        }
        Log.once(Level.WARNING, "skipping " + path + ": " + reason.getMessage());
        return true;
    }

    private List<String> nothingFound(List<StatsFolder> folders) {
        String which = pids.isEmpty()
                ? ""
                : pids.stream().map(String::valueOf).collect(Collectors.joining(" or ", " with pid ", ""));
        String where = folders.stream().map(f -> f.path().toString()).collect(Collectors.joining(" or "));
        return skippedProcess
                ? List.of(
                        "No process" + which + " has counters in " + where + " that this command can read.",
                        "Use the braid command of the release that the job runs on.")
                : List.of(
                        "No running process" + which + " has counters in " + where + ".",
                        "Run this as the job's user, in its container, with its BRAID_STATS_DIR.");
    }
}
