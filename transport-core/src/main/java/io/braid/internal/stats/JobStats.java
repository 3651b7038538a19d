package io.braid.internal.stats;

import io.braid.internal.config.Config;
import io.braid.internal.config.StatsOptions;
import io.braid.internal.config.launcher.Launcher;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.spi.ServerLoad;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What an engine's links cannot tell: the job and rank that it serves, and the times of its groups. Thread-safe. */
final class JobStats {
    private static final long NO_RANK = -1;

    final OperationTimes operations = new OperationTimes();
    volatile @Nullable Supplier<ServerLoad> server;

    private final Config config;
    private @Nullable OperationTimes namingGroup;
    private long groupRank = NO_RANK;

    JobStats(Config config) {
        this.config = config;
    }

    /** The first group gives the rank, so that a split does not rename the process. */
    synchronized void onGroup(int rank, OperationTimes group) {
        onSuccessor(null, rank, group);
        group.alsoCountIn(operations);
    }

    /** After a shrink or a grow the peers know this process by its new rank, and a newcomer may have its old one. */
    synchronized void onSuccessor(@Nullable OperationTimes predecessor, int rank, OperationTimes group) {
        if (namingGroup == predecessor) {
            namingGroup = group;
            groupRank = rank;
        }
    }

    /** Negative until a group has formed. */
    synchronized long groupRank() {
        return groupRank;
    }

    /** Never a launcher's id of the job, which may serve as its secret. */
    String jobName() {
        String name = config.get(StatsOptions.JOB_NAME);
        name = name.isEmpty() ? System.getenv().getOrDefault("SLURM_JOB_NAME", "") : name;
        return name.isEmpty() ? program() : name;
    }

    /** Negative if no launcher has given one. */
    static long launcherRank() {
        for (Launcher launcher : Launcher.values()) {
            String rank =
                    System.getenv().getOrDefault(launcher.rankVariable, "").strip();
            if (rank.matches("[0-9]{1,9}")) {
                return Long.parseLong(rank);
            }
        }
        return NO_RANK;
    }

    /** For example "python3". The arguments are left out, as they may hold secrets. */
    static String program() {
        String name = ProcFiles.read("/proc/self/comm").strip();
        return name.isEmpty() ? "java" : name;
    }
}
