package io.braid.internal.config.launcher;

import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The programs that start ranks, from the innermost outwards: torchrun under srun sees the variables of both. */
public enum Launcher {
    BRAID("BRAID_RANK", "BRAID_WORLD_SIZE", "BRAID_LOCAL_SIZE"),
    /** Also whatever imitates it, such as a Kubernetes operator. */
    TORCH("RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"),
    OPEN_MPI("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    /** MPICH's mpiexec, and others that speak its process management interface. */
    MPICH("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    SLURM_STEP("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"),
    /** A batch script has these too, where they tell only how many tasks were asked for. */
    SLURM_JOB("SLURM_PROCID", "SLURM_NTASKS", "SLURM_NTASKS_PER_NODE");

    public static final String TORCH_RUN_ID = "TORCHELASTIC_RUN_ID";

    /** 128 bits that Open MPI 4 draws at random for each job. */
    private static final String OPEN_MPI_KEY = "OMPI_MCA_orte_precondition_transports";

    /** What launchers that Braid cannot follow call the number of processes, and a process's own number. */
    private static final List<String> OTHER_COUNTS = List.of("MV2_COMM_WORLD_SIZE");

    private static final List<String> OTHER_INDEXES = List.of("PMI_ID", "PMIX_RANK", "PALS_RANKID");

    public final String rankVariable;
    public final String sizeVariable;
    public final String localSizeVariable;

    Launcher(String rankVariable, String sizeVariable, String localSizeVariable) {
        this.rankVariable = rankVariable;
        this.sizeVariable = sizeVariable;
        this.localSizeVariable = localSizeVariable;
    }

    public boolean isMpi() {
        return this == OPEN_MPI || this == MPICH;
    }

    public boolean isSlurm() {
        return this == SLURM_STEP || this == SLURM_JOB;
    }

    public boolean hasSetItsVariables(LauncherVariables variables) {
        return variables.has(rankVariable) && variables.has(sizeVariable) && !(this == MPICH && isSrunsPmi(variables));
    }

    /** What tells this job from others, the same on all its ranks; empty if nothing does. */
    public String jobId(LauncherVariables variables) {
        return switch (this) {
            case BRAID -> "";
            // torchrun's default, which every job has that was given no --rdzv-id.
            case TORCH -> "none".equals(variables.text(TORCH_RUN_ID)) ? "" : join(variables, TORCH_RUN_ID);
            case OPEN_MPI -> join(variables, OPEN_MPI_KEY, "PMIX_NAMESPACE");
            case MPICH -> mpiexecAddress().orElse(join(variables, "PMI_JOBID", "SLURM_JOB_ID"));
            case SLURM_STEP, SLURM_JOB -> join(variables, "SLURM_JOB_ID", "SLURM_STEP_ID");
        };
    }

    /** Whether the {@link #jobId} holds a key. Any other id only prevents accidents, as it can be guessed. */
    public boolean hasKey(LauncherVariables variables) {
        return this == OPEN_MPI && variables.has(OPEN_MPI_KEY);
    }

    /** A variable by which some launcher other than Braid has started this process as one of several. */
    public static Optional<String> signOfSeveral(LauncherVariables variables) {
        List<Launcher> starters = List.of(TORCH, OPEN_MPI, MPICH, SLURM_STEP);
        Stream<String> counts = Stream.concat(
                starters.stream().flatMap(launcher -> Stream.of(launcher.sizeVariable, launcher.localSizeVariable)),
                OTHER_COUNTS.stream());
        Stream<String> indexes =
                Stream.concat(starters.stream().map(launcher -> launcher.rankVariable), OTHER_INDEXES.stream());
        return Stream.concat(
                        counts.filter(name -> variables.number(name) > 1),
                        indexes.filter(name -> variables.number(name) > 0))
                .map(variables::shown)
                .findFirst();
    }

    /** {@code srun --mpi=pmi2} repeats its own numbers in MPICH's variables. */
    private static boolean isSrunsPmi(LauncherVariables variables) {
        return !variables.has(MPICH.localSizeVariable)
                && variables.areEqual(MPICH.rankVariable, SLURM_STEP.rankVariable)
                && variables.areEqual(MPICH.sizeVariable, SLURM_STEP.sizeVariable);
    }

    /** mpiexec puts no id in the environment. Its proxy on each node is told where mpiexec listens, which serves. */
    private static Optional<String> mpiexecAddress() {
        return Stream.iterate(
                        ProcessHandle.current().parent(),
                        Optional::isPresent,
                        process -> process.flatMap(ProcessHandle::parent))
                .map(process -> List.of(process.orElseThrow().info().arguments().orElse(new String[0])))
                .flatMap(words -> words.stream()
                        .dropWhile(word -> !word.equals("--control-port"))
                        .skip(1)
                        .limit(1))
                .findFirst();
    }

    private static String join(LauncherVariables variables, String... names) {
        return Stream.of(names).filter(variables::has).map(variables::text).collect(Collectors.joining("/"));
    }
}
