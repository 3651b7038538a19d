package io.braid.internal.rendezvous;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This process's place in a job, as its launcher's variables tell it. */
public final class Job {
    /** @param sizes the variables that may hold the number of ranks, the best first */
    private record Launcher(String rank, List<String> sizes) {}

    /** From the innermost outwards: torchrun under srun sees the variables of both. */
    private static final List<Launcher> LAUNCHERS = List.of(
            new Launcher("RANK", List.of("WORLD_SIZE")),
            new Launcher("OMPI_COMM_WORLD_RANK", List.of("OMPI_COMM_WORLD_SIZE")),
            new Launcher("SLURM_PROCID", List.of("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS")));

    /** Open MPI 4 draws the first at random for each job. */
    private static final List<String> MPI_IDS = List.of("OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE");

    private static final List<String> SLURM_IDS = List.of("SLURM_JOB_ID", "SLURM_STEP_ID");
    private static final List<String> TORCH_IDS = List.of("TORCHELASTIC_RUN_ID");

    /** Ports that follow from a job's id lie below those that Linux gives to outgoing connections. */
    private static final int FIRST_DERIVED_PORT = 20_000;

    private static final int DERIVED_PORTS = 9_000;

    private static final Pattern HOST_RANGE = Pattern.compile("\\[([0-9]+)[^\\]]*]");

    private final Config config;
    private final int rank;
    private final int size;
    private final String rankVariable;
    private final String sizeVariable;

    private Job(Config config, String rankVariable, int rank, String sizeVariable, int size) {
        if (rank >= size) {
            throw new UsageException(rankVariable + "=" + rank + " does not fit " + sizeVariable + "=" + size
                    + ": ranks count from 0 to " + (size - 1));
        }
        this.config = config;
        this.rank = rank;
        this.size = size;
        this.rankVariable = rankVariable;
        this.sizeVariable = sizeVariable;
    }

    /**
     * The job that this process belongs to; empty if no launcher started it.
     *
     * @throws UsageException if the variables are there and make no sense
     */
    public static Optional<Job> find(Config config) {
        int rank = config.get(GroupOptions.RANK);
        int size = config.get(GroupOptions.WORLD_SIZE);
        if ((rank == GroupOptions.UNSET) != (size == GroupOptions.UNSET)) {
            throw new UsageException("only one of BRAID_RANK and BRAID_WORLD_SIZE is set: set both, or neither");
        }
        if (rank != GroupOptions.UNSET) {
            return Optional.of(new Job(config, GroupOptions.RANK.name(), rank, GroupOptions.WORLD_SIZE.name(), size));
        }
        for (Launcher launcher : LAUNCHERS) {
            for (String sizeVariable : launcher.sizes) {
                if (value(config, launcher.rank) != null && value(config, sizeVariable) != null) {
                    return Optional.of(new Job(
                            config,
                            launcher.rank,
                            number(config, launcher.rank, 0, GroupOptions.MAX_RANKS - 1),
                            sizeVariable,
                            number(config, sizeVariable, 1, GroupOptions.MAX_RANKS)));
                }
            }
        }
        return Optional.empty();
    }

    static Job require(Config config) {
        return find(config)
                .orElseThrow(() -> new UsageException("this process is not part of a job: start it with"
                        + " `braid run -n N -- COMMAND`, torchrun, mpirun or srun, or set BRAID_RANK, BRAID_WORLD_SIZE and"
                        + " BRAID_RENDEZVOUS"));
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return size;
    }

    /** Where the number of ranks comes from, such as {@code SLURM_NTASKS=4}. */
    String sizeSource() {
        return sizeVariable + "=" + size;
    }

    HostPort endpoint() {
        String given = config.get(GroupOptions.RENDEZVOUS);
        if (!given.isEmpty()) {
            return HostPort.parse(GroupOptions.RENDEZVOUS.name(), given);
        }
        int derivedPort = FIRST_DERIVED_PORT + Math.floorMod(launcherId().hashCode(), DERIVED_PORTS);
        String master = value(config, "MASTER_ADDR");
        if (master != null) {
            // torchrun's own store holds MASTER_PORT.
            int port =
                    value(config, "MASTER_PORT") == null ? derivedPort : number(config, "MASTER_PORT", 1, 65_534) + 1;
            return new HostPort(master.replaceAll("^\\[|]$", ""), port);
        }
        if (isMpi() && String.valueOf(size).equals(value(config, "OMPI_COMM_WORLD_LOCAL_SIZE"))) {
            return new HostPort("127.0.0.1", derivedPort);
        }
        // Under mpirun the step is that of its daemons, which leaves out the first node.
        String nodes = value(config, isMpi() ? "SLURM_JOB_NODELIST" : "SLURM_STEP_NODELIST");
        if (nodes != null && (isMpi() || isSlurm())) {
            return new HostPort(firstHost(nodes), derivedPort);
        }
        throw new UsageException(sizeSource() + ", and nothing says where rank 0 is: set BRAID_RENDEZVOUS to its"
                + " host:port on every rank" + (isMpi() ? " (mpirun -x BRAID_RENDEZVOUS=node1:29400)" : "")
                + (isSlurm() ? ", or start the ranks with srun" : ""));
    }

    String secret() {
        String given = config.get(GroupOptions.JOB_SECRET);
        return given.isEmpty() ? launcherId() : given;
    }

    private boolean isMpi() {
        return rankVariable.startsWith("OMPI");
    }

    private boolean isSlurm() {
        return rankVariable.startsWith("SLURM");
    }

    /** Only the innermost launcher's id is sure to be the same on all ranks. */
    private String launcherId() {
        List<String> ids =
                isMpi() ? MPI_IDS : isSlurm() ? SLURM_IDS : rankVariable.equals("RANK") ? TORCH_IDS : List.of();
        return ids.stream()
                .flatMap(name -> Stream.ofNullable(value(config, name)))
                .collect(Collectors.joining("/"));
    }

    /** The first name in a Slurm host list such as {@code rack[2-3]-gpu[07,09-12],login}. */
    static String firstHost(String hostList) {
        Matcher ranges = HOST_RANGE.matcher(hostList);
        return ranges.replaceAll("$1").split(",", -1)[0];
    }

    private static @Nullable String value(Config config, String name) {
        String given = config.variable(name);
        return given == null || Text.clean(given).isEmpty() ? null : Text.clean(given);
    }

    private static int number(Config config, String name, int min, int max) {
        String text = String.valueOf(value(config, name));
        int number = text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : -1;
        if (number < min || number > max) {
            throw new UsageException(name + "=" + Text.shown(text) + " is not allowed: use " + min + " to " + max);
        }
        return number;
    }
}
