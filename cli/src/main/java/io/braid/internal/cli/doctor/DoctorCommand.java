package io.braid.internal.cli.doctor;

import io.braid.internal.cli.launch.InstallTree;
import io.braid.internal.cli.launch.NodeOptions;
import io.braid.internal.cli.text.ArgumentConverter;
import io.braid.internal.util.Log;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code braid doctor}. */
@Command(
        name = "doctor",
        description = {
            "Check this node, and tell how to cure what is wrong.",
            "With --nodes, or started by a launcher, it also measures every pair of ranks, compares their settings, and tells whether Braid will gain speed there."
                    + " The status is 1 if any check fails."
        })
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
public final class DoctorCommand implements Callable<Integer> {
    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Option(
            names = {"-a", "--all"},
            description = "Also list the settings that are at their defaults.")
    boolean all;

    @Option(
            names = "--min-rate",
            paramLabel = "RATE",
            converter = ArgumentConverter.Rate.class,
            description = "Fail if any rank sends to another more slowly than this, such as 8Gbit/s.")
    long minRate;

    @Mixin
    NodeOptions node;

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            converter = ArgumentConverter.Time.class,
            description = "How long a connection or a message may take (default: 5s).")
    Duration timeout = Duration.ofSeconds(5);

    @Override
    public Integer call() throws InterruptedException {
        Map<String, String> environment = new HashMap<>(System.getenv());
        if (node.given()) {
            environment.putAll(node.rankVariables(1, environment).get(0));
        }
        // The findings say all that the library would log, with a cure.
        Log.redirect((level, line) -> {});
        CheckRunner checks = new CheckRunner(environment, timeout);
        checks.checkNode(InstallTree.current());
        checks.checkJob(minRate);
        DoctorReport report =
                new DoctorReport(checks.settings.settings(), checks.findings, checks.reports, checks.pairs);
        if (checks.reportedByRankZero) {
            System.err.println(report.summary() + " Rank 0 has the report.");
        } else if (json) {
            System.out.println(report.json());
        } else {
            report.lines(all).forEach(System.out::println);
        }
        return report.passes() ? 0 : 1;
    }
}
