package io.braid.internal.config;

import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import java.time.Duration;
import java.util.List;

/** The settings of jobs and their collectives. */
public final class GroupOptions {
    /** The most ranks in a group. */
    public static final int MAX_RANKS = 65_536;

    /** The most reduction servers of a group. */
    public static final int MAX_REDUCERS = 256;

    /** What a rank or a number of ranks reads as when it is left to the launcher. */
    public static final int UNSET = -1;

    public static final Option<Integer> RANK = new Option<>(
            "BRAID_RANK",
            new OrAuto(OptionTypes.integer(0, MAX_RANKS - 1)),
            "auto",
            "This process's rank, as braid run sets it. With auto, torchrun's, Open MPI's, MPICH's or Slurm's variable.");

    public static final Option<Integer> WORLD_SIZE = new Option<>(
            "BRAID_WORLD_SIZE",
            new OrAuto(OptionTypes.integer(1, MAX_RANKS)),
            "auto",
            "The number of ranks in the job. It goes with BRAID_RANK.");

    public static final Option<Integer> LOCAL_RANK = new Option<>(
            "BRAID_LOCAL_RANK",
            new OrAuto(OptionTypes.integer(0, MAX_RANKS - 1)),
            "auto",
            "This rank's number on its node. braid run sets it.");

    public static final Option<Integer> LOCAL_SIZE = new Option<>(
            "BRAID_LOCAL_SIZE",
            new OrAuto(OptionTypes.integer(1, MAX_RANKS)),
            "auto",
            "The number of ranks that share this node's cores. With auto, the launcher's variable.");

    public static final Option<String> RENDEZVOUS = new Option<>(
            "BRAID_RENDEZVOUS",
            OptionTypes.text(),
            "",
            "The host:port where rank 0 listens while the ranks meet. If unset, it follows from the launcher's"
                    + " variables.");

    public static final Option<String> JOB_SECRET = new Option<>(
            "BRAID_JOB_SECRET",
            OptionTypes.secret(),
            "",
            "Long random text that all ranks share, and that keeps strangers out of the rendezvous and of reduction"
                    + " servers. A job on several hosts needs this, TLS or Open MPI's key.");

    public static final Option<String> JOB_SECRET_FILE = new Option<>(
            "BRAID_JOB_SECRET_FILE",
            OptionTypes.path(),
            "",
            "A file that holds the job's secret, in place of BRAID_JOB_SECRET.");

    public static final Option<Boolean> JOIN = new Option<>(
            "BRAID_JOIN",
            OptionTypes.flag(),
            "off",
            "Makes this process join a job that is running, at its next call of grow(). braid run sets it for a rank"
                    + " that it restarts.");

    public static final Option<String> JOIN_HOSTS = new Option<>(
            "BRAID_JOIN_HOSTS",
            OptionTypes.text(),
            "",
            "More hosts, separated by commas, on which a joining process looks for rank 0, at the port of"
                    + " BRAID_RENDEZVOUS. braid run adds the job's hosts for a rank that it restarts.");

    public static final Option<String> HOSTS_FILE = new Option<>(
            "BRAID_HOSTS_FILE",
            OptionTypes.path(),
            "",
            "A file into which a rank writes the job's hosts whenever the group forms or changes. braid run sets it"
                    + " with --max-restarts, to learn which ranks have joined and where the job is.");

    public static final Option<Integer> MIN_RANKS = new Option<>(
            "BRAID_MIN_RANKS",
            OptionTypes.integerOrAuto(1, MAX_RANKS),
            "auto",
            "Lets shrink() go on with this many ranks, even if they are no majority of those that may be alive. If the"
                    + " silent ranks do live, the job can then split in two. It must be the same on all ranks.");

    public static final Option<Duration> JOIN_TIMEOUT = new Option<>(
            "BRAID_JOIN_TIMEOUT",
            OptionTypes.durationOrNever(Duration.ofMillis(100), Duration.ofDays(7)),
            "5min",
            "How long a rank waits for the others when a group forms.");

    public static final Option<Duration> OPERATION_TIMEOUT = new Option<>(
            "BRAID_OPERATION_TIMEOUT",
            OptionTypes.durationOrNever(Duration.ofMillis(1), Duration.ofDays(7)),
            "0",
            "How long a blocking collective, send or receive may take before the communicator fails.");

    public static final Option<Long> SEGMENT_BYTES = new Option<>(
            "BRAID_SEGMENT_BYTES",
            OptionTypes.size(4096, 16 << 20),
            "512KiB",
            "The size of the segments into which a large collective is cut. It must be the same on all ranks.");

    public static final Option<Integer> SEGMENTS = new Option<>(
            "BRAID_SEGMENTS",
            OptionTypes.integerOrAuto(1, 64),
            "auto",
            "How many segments a large collective keeps in flight. With auto, 8, or 2 when all ranks are on"
                    + " one host. It must be the same on all ranks.");

    public static final Option<List<HostPort>> REDUCERS = new Option<>(
            "BRAID_REDUCERS",
            new ServerList(MAX_REDUCERS),
            "",
            "The reduction servers that sum large allreduces, in Java and under NCCL. The same on all ranks.");

    public static final Option<Integer> REDUCERS_MIN = new Option<>(
            "BRAID_REDUCERS_MIN",
            OptionTypes.integerOrAuto(1, MAX_REDUCERS),
            "auto",
            "Use the reduction servers only if there are at least this many. With auto, as many as it takes"
                    + " to beat the ring when all links are equally fast. Lower it if the servers' links are faster."
                    + " A number also sets aside the rules on cards, NCCL's release and tuners."
                    + " It must be the same on all ranks.");

    public static final List<Option<?>> ALL = List.of(
            RANK,
            WORLD_SIZE,
            LOCAL_RANK,
            LOCAL_SIZE,
            RENDEZVOUS,
            JOB_SECRET,
            JOB_SECRET_FILE,
            JOIN,
            JOIN_HOSTS,
            HOSTS_FILE,
            MIN_RANKS,
            JOIN_TIMEOUT,
            OPERATION_TIMEOUT,
            SEGMENT_BYTES,
            SEGMENTS,
            REDUCERS,
            REDUCERS_MIN);

    private GroupOptions() {}

    /**
     * The job's secret, from its variable or its file; empty if there is none.
     *
     * @throws UsageException if both are set, or the file is unreadable or empty
     */
    public static String jobSecret(Config config) {
        if (!config.isSet(JOB_SECRET_FILE)) {
            return config.get(JOB_SECRET);
        }
        if (config.isSet(JOB_SECRET)) {
            throw SettingFiles.unusable(config, JOB_SECRET_FILE, "and BRAID_JOB_SECRET are both set: unset one");
        }
        String secret = Text.clean(SettingFiles.read(config, JOB_SECRET_FILE));
        if (secret.isEmpty()) {
            throw SettingFiles.unusable(config, JOB_SECRET_FILE, "is empty: write the job's secret into it");
        }
        return secret;
    }

    /** Rank 0 is a value here, so {@link OptionTypes#AUTO} cannot stand for "auto". */
    private record OrAuto(Option.Type<Integer> number) implements Option.Type<Integer> {
        @Override
        public Integer parse(String text) {
            return text.equalsIgnoreCase("auto") ? UNSET : number.parse(text);
        }

        @Override
        public String allowed() {
            return "auto, or " + number.allowed();
        }
    }
}
