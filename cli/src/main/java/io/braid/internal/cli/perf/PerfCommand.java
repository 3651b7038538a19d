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
                    + " scatter, sendrecv, pingpong, barrier or all (default).")
    List<String> operations = List.of("all");

    @Override
    List<Workload> workloads() {
        return operations.stream()
                .flatMap(name -> NcclTestsNames.parse("operation", name, Workload.values(), Units::word).stream())
                .toList();
    }
}
