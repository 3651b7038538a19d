package io.braid.internal.cli.perf;

import io.braid.internal.cli.text.Units;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code braid perf}. */
@Command(
        name = "perf",
        description = {
            "Measure collectives and point-to-point, with nccl-tests' flags and columns.",
            "It starts its own ranks, unless braid run, torchrun, mpirun, mpiexec or srun has started it as one."
        })
public final class PerfCommand extends BenchmarkCommand {
    @Parameters(
            paramLabel = "OPERATION",
            description = "allreduce, reduce, broadcast, allgather, reducescatter, alltoall, alltoallv, gather,"
                    + " scatter, sendrecv, pingpong, barrier, or all of these (default). On byte arrays: allgatherbytes,"
                    + " broadcastbytes, sendrecvbytes.")
    List<String> operations = List.of("all");

    @Override
    List<Workload> workloads() {
        return operations.stream()
                .map(name -> NcclTestsNames.parse("operation", name, Workload.values(), Units::word))
                // Arrays need heap beside the two buffers, so they run only when they are named.
                .flatMap(named -> named.stream().filter(workload -> named.size() == 1 || !workload.movesArrays()))
                .toList();
    }
}
