package io.braid.internal.cli.launch;

import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.rendezvous.Job;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Lets a subcommand be a rank of a launcher's job, or start its own ranks. */
public final class SelfLauncher {
    private SelfLauncher() {}

    /** Whether a launcher started this process as a rank. A job of one is more likely a shell that srun opened. */
    public static boolean isRank(Config config) {
        return Job.find(config)
                .filter(job -> job.size() > 1 || config.isSet(GroupOptions.RANK))
                .isPresent();
    }

    /** Runs {@code braid ARGUMENTS} as this node's ranks, and returns the job's status. */
    public static int launch(List<String> arguments, NodeOptions node, int localRanks) throws InterruptedException {
        List<String> command = new ArrayList<>(
                List.of(InstallTree.current().home().resolve("bin/braid").toString()));
        command.addAll(arguments);
        return new RankLauncher(command, Map.of(), new SupervisionOptions(), false).run(node, localRanks);
    }
}
