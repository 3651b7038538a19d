package io.braid.internal.rendezvous;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.config.launcher.Launcher;
import io.braid.internal.config.launcher.LauncherVariables;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.dial.Hosts;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** This process's place in a job, as its launcher's variables tell it. */
public final class Job {
    /** Ports that follow from a job's id lie below those that Linux gives to outgoing connections. */
    private static final int FIRST_DERIVED_PORT = 20_000;

    private static final int DERIVED_PORTS = 9_000;

    private static final String LOOPBACK = "127.0.0.1";
    private static final String NEW_SECRET = "export BRAID_JOB_SECRET=$(openssl rand -hex 32)";
    private static final Pattern HOST_RANGE = Pattern.compile("\\[([0-9]+)[^\\]]*]");

    private final Config config;
    private final LauncherVariables variables;
    private final Launcher launcher;
    private final int rank;
    private final int size;

    private Job(Config config, Launcher launcher, int rank, int size) {
        if (rank >= size) {
            throw new UsageException(launcher.rankVariable + "=" + rank + " does not fit " + launcher.sizeVariable + "="
                    + size + ": ranks count from 0 to " + (size - 1));
        }
        this.config = config;
        this.variables = new LauncherVariables(config);
        this.launcher = launcher;
        this.rank = rank;
        this.size = size;
    }

    /**
     * The job that this process belongs to; empty if no launcher started it.
     *
     * @throws UsageException if the variables are there and make no sense, or contradict each other
     */
    public static Optional<Job> find(Config config) {
        int rank = config.get(GroupOptions.RANK);
        int size = config.get(GroupOptions.WORLD_SIZE);
        if ((rank == GroupOptions.UNSET) != (size == GroupOptions.UNSET)) {
            throw new UsageException("only one of BRAID_RANK and BRAID_WORLD_SIZE is set: set both, or neither");
        }
        if (rank != GroupOptions.UNSET) {
            Job job = new Job(config, Launcher.BRAID, rank, size);
            job.signOfOtherRanks()
                    .ifPresent(sign -> Log.once(
                            Level.WARNING,
                            "BRAID_WORLD_SIZE=1 makes this process a job of its own, although " + sign
                                    + " says that it is one of several"));
            return Optional.of(job);
        }
        LauncherVariables variables = new LauncherVariables(config);
        List<Launcher> present = Stream.of(Launcher.values())
                .filter(launcher -> launcher != Launcher.BRAID && launcher.hasSetItsVariables(variables))
                .toList();
        if (present.isEmpty()) {
            return Optional.empty();
        }
        Launcher innermost = present.get(0);
        Job job = new Job(
                config,
                innermost,
                variables.number(innermost.rankVariable, 0, GroupOptions.MAX_RANKS - 1),
                variables.number(innermost.sizeVariable, 1, GroupOptions.MAX_RANKS));
        Optional<String> contradiction = present.stream()
                .skip(1)
                .filter(outer -> !job.fitsInside(outer))
                .map(outer -> variables.shown(outer.rankVariable) + " of " + variables.shown(outer.sizeVariable))
                .findFirst()
                .or(job::signOfOtherRanks);
        if (contradiction.isPresent()) {
            throw new UsageException("the launchers' variables contradict each other: " + innermost.rankVariable + "="
                    + job.rank + " of " + job.sizeSource() + ", but " + contradiction.get()
                    + ". Unset those that are left over, or set BRAID_RANK and BRAID_WORLD_SIZE");
        }
        return Optional.of(job);
    }

    public static Job require(Config config) {
        return find(config)
                .orElseThrow(() -> new UsageException("this process is not part of a job: start it with"
                        + " `braid run -n N -- COMMAND`, torchrun, mpirun, mpiexec or srun, or set BRAID_RANK,"
                        + " BRAID_WORLD_SIZE and BRAID_RENDEZVOUS"));
    }

    /** Whether a process that {@code outer} started can have started this job's ranks. */
    private boolean fitsInside(Launcher outer) {
        int outerSize = variables.number(outer.sizeVariable);
        boolean agrees = outerSize == size && variables.number(outer.rankVariable) == rank;
        if (agrees || outerSize <= 1 || outer == Launcher.SLURM_JOB) {
            return true;
        }
        if (launcher.isMpi()) {
            return outer.isSlurm();
        }
        // torchrun numbers its ranks as it likes. Without it, the variables may be left over from a shell or an image.
        return size > outerSize || (variables.has(Launcher.TORCH_RUN_ID) && (outer.isSlurm() || size == outerSize));
    }

    /** In a job of one rank, a variable by which this process is one of several. */
    private Optional<String> signOfOtherRanks() {
        return size == 1 ? Launcher.signOfSeveral(variables) : Optional.empty();
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return size;
    }

    /** Where the number of ranks comes from, such as {@code SLURM_NTASKS=4}. */
    String sizeSource() {
        return launcher.sizeVariable + "=" + size;
    }

    /** Throws now what {@link #address} would throw when the ranks meet. */
    public void checkRendezvous() {
        address();
    }

    /**
     * Where the ranks meet. Unless TLS or a real secret keeps strangers out, that is loopback alone. All ranks come to
     * the same verdict by themselves, so none waits for one that has refused.
     *
     * @throws UsageException if nothing says where, or if strangers on other hosts could join there
     */
    RendezvousAddress address() {
        // Only the innermost launcher's id is sure to be the same on all ranks.
        String id = launcher.jobId(variables);
        String givenSecret = GroupOptions.jobSecret(config);
        RendezvousAddress address = locate(id, givenSecret.isEmpty() ? id : givenSecret);
        if (!givenSecret.isEmpty() || TlsOptions.isOn(config) || launcher.hasKey(variables)) {
            return address;
        }
        if (Hosts.isLoopback(address.first())) {
            return address.onlyAt(address.first().host());
        }
        if (isOnOneNode() && !config.isSet(GroupOptions.RENDEZVOUS)) {
            return address.onlyAt(LOOPBACK);
        }
        throw new UsageException("any host that reaches the rendezvous " + address + " could join this job, which has"
                + " neither a secret nor TLS: "
                + switch (launcher) {
                    case OPEN_MPI -> "run `" + NEW_SECRET + "`, and then mpirun -x BRAID_JOB_SECRET";
                    case MPICH -> "run `" + NEW_SECRET + "` before mpiexec";
                    case SLURM_STEP, SLURM_JOB -> "run `" + NEW_SECRET + "` before srun";
                    case BRAID, TORCH -> "run `" + NEW_SECRET + "` once, and give every node that same value";
                });
    }

    private boolean isOnOneNode() {
        return variables.number(launcher.localSizeVariable) == size;
    }

    private RendezvousAddress locate(String id, String secret) {
        String given = config.get(GroupOptions.RENDEZVOUS);
        if (!given.isEmpty()) {
            return new RendezvousAddress(HostPort.parse(GroupOptions.RENDEZVOUS.name(), given), secret, false, false);
        }
        int derivedPort = FIRST_DERIVED_PORT + Math.floorMod(id.hashCode(), DERIVED_PORTS);
        if (variables.has("MASTER_ADDR")) {
            // torchrun's own store holds MASTER_PORT.
            int port = variables.has("MASTER_PORT") ? variables.number("MASTER_PORT", 1, 65_534) + 1 : derivedPort;
            String host = variables.text("MASTER_ADDR").replaceAll("^\\[|]$", "");
            return new RendezvousAddress(new HostPort(host, port), secret, true, !isOnOneNode());
        }
        // Two jobs with neither an id nor a secret would draw the same port, and mix their ranks.
        if (launcher.isMpi() && isOnOneNode() && !secret.isEmpty()) {
            return new RendezvousAddress(new HostPort(LOOPBACK, derivedPort), secret, true, false);
        }
        // Under an MPI launcher the step is that of its daemons, which may leave out the first node.
        String nodes = variables.text(launcher.isMpi() ? "SLURM_JOB_NODELIST" : "SLURM_STEP_NODELIST");
        if (!nodes.isEmpty() && (launcher.isMpi() || launcher.isSlurm())) {
            return new RendezvousAddress(new HostPort(firstHost(nodes), derivedPort), secret, true, false);
        }
        throw new UsageException(sizeSource() + ", and nothing says where rank 0 is: set BRAID_RENDEZVOUS to its"
                + " host:port on every rank"
                + switch (launcher) {
                    case OPEN_MPI -> " (mpirun -x BRAID_RENDEZVOUS=node1:29400)";
                    case MPICH -> " (mpiexec -genv BRAID_RENDEZVOUS node1:29400)";
                    case SLURM_STEP, SLURM_JOB -> ", or start the ranks with srun";
                    default -> "";
                });
    }

    /** The first name in a Slurm host list such as {@code rack[2-3]-gpu[07,09-12],login}. */
    static String firstHost(String hostList) {
        Matcher ranges = HOST_RANGE.matcher(hostList);
        return ranges.replaceAll("$1").split(",", -1)[0];
    }
}
