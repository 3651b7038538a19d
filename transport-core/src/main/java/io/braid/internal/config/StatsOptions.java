package io.braid.internal.config;

import java.util.List;

/** The settings of the counters that {@code braid stat} reads. */
public final class StatsOptions {
    public static final Option<Boolean> STATS = new Option<>(
            "BRAID_STATS",
            OptionTypes.flag(),
            "on",
            "Publishes counters in a file, for `braid stat`, and lets processes agree on their streams.");

    public static final Option<String> STATS_DIR = new Option<>(
            "BRAID_STATS_DIR", OptionTypes.text(), "", "Where those files go. Unset, /dev/shm or else /tmp.");

    public static final Option<String> JOB_NAME = new Option<>(
            "BRAID_JOB_NAME",
            OptionTypes.text(),
            "",
            "The metrics' label `job`. Unset, Slurm's job name or else the program's.");

    public static final List<Option<?>> ALL = List.of(STATS, STATS_DIR, JOB_NAME);

    private StatsOptions() {}
}
