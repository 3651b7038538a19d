package io.braid.internal.cli.launch;

import io.braid.UsageException;
import io.braid.internal.cli.text.ArgumentConverter;
import java.time.Duration;
import picocli.CommandLine.Option;

/** What a launcher does when a rank fails or the job is stopped. */
final class SupervisionOptions {
    @Option(names = "--keep-going", description = "Let the other ranks run on when one fails, not just for 10 s.")
    boolean keepGoing;

    @Option(
            names = "--max-restarts",
            paramLabel = "COUNT",
            description = "Start a failed rank again with BRAID_JOIN=on, this often in all (default: 0). If no rank is"
                    + " left to join, the job starts afresh. Implies --keep-going.")
    int maxRestarts;

    @Option(
            names = "--allow-failures",
            description = "Report success if any rank of this node succeeds. Implies --keep-going.")
    boolean allowFailures;

    @Option(
            names = "--grace-period",
            paramLabel = "TIME",
            converter = ArgumentConverter.Time.class,
            description = "From the signal that stops the ranks until SIGKILL (default: 5s).")
    Duration gracePeriod = Duration.ofSeconds(5);

    void check() {
        if (maxRestarts < 0) {
            throw new UsageException("--max-restarts " + maxRestarts + " is not allowed: use 0 or more");
        }
    }

    boolean survivorsGoOn() {
        return keepGoing || allowFailures || maxRestarts > 0;
    }
}
