package io.braid.internal.cli.launch;

import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Lets a subcommand be a rank of a launcher's job, or start its own ranks. */
public final class OwnRanks {
    private OwnRanks() {}

    /** Whether braid run, torchrun, mpirun or srun started this process as a rank. */
    public static boolean isRank(Config config) {
        return config.get(GroupOptions.RANK) != GroupOptions.UNSET;
    }

    /** Runs {@code braid ARGUMENTS} as this node's ranks, and returns the job's status. */
    public static int launch(List<String> arguments, NodeOptions node, int localRanks) throws InterruptedException {
        List<String> command =
                new ArrayList<>(List.of(InstallTree.current().home().resolve("bin/braid").toString()));
        command.addAll(arguments);
        return new Job(command, Map.of(), false, false).run(node, localRanks);
    }
}
