package io.braid.internal.cli.perf;

import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What was measured for one case; null for a form that the workload does not have. */
record CaseResult(
        BenchmarkCase benchmark,
        @Nullable Timing outOfPlace,
        @Nullable Timing inPlace) {
    /**
     * @param meanUs the slowest rank's time for one operation
     * @param medianUs of rank 0's operations, as is {@code p99Us}
     * @param wrong elements on all ranks, or null if they were not checked
     */
    record Timing(
            int iterations,
            double meanUs,
            double medianUs,
            double p99Us,
            double algorithmGbPerS,
            double busGbPerS,
            @Nullable Long wrong) {}

    Stream<Timing> timings() {
        return Stream.of(outOfPlace, inPlace).filter(Objects::nonNull);
    }

    long wrong() {
        return timings()
                .mapToLong(timing -> Objects.requireNonNullElse(timing.wrong(), 0L))
                .sum();
    }
}
