package io.braid.internal.cli.perf;

import java.util.List;
import picocli.CommandLine.Command;

/** {@code braid allreduce}. */
@Command(name = "allreduce", description = "Time and check an allreduce; short for 'braid perf allreduce'.")
public final class AllReduceCommand extends BenchmarkCommand {
    @Override
    List<Workload> workloads() {
        return List.of(Workload.ALLREDUCE);
    }
}
