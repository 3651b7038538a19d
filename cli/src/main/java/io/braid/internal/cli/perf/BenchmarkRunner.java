package io.braid.internal.cli.perf;

import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import io.braid.internal.cli.perf.CaseResult.Timing;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Times and checks cases. All ranks call it alike, and take every decision from figures that they have agreed on. */
final class BenchmarkRunner {
    private static final long COMPILE_NS = 500_000_000;
    private static final long AUTO_NS = 50_000_000;
    private static final int MIN_AUTO_ITERATIONS = 5;
    private static final int MAX_AUTO_ITERATIONS = 5_000;

    private final Communicator world;
    private final SweepOptions sweep;
    private final ProgressReporter progress;
    private final ElementBuffer first;
    private final ElementBuffer second;
    private final Histogram latenciesNs = new Histogram(3);

    BenchmarkRunner(Communicator world, SweepOptions sweep, long largestBytes, ProgressReporter progress) {
        this.world = world;
        this.sweep = sweep;
        this.progress = progress;
        first = new ElementBuffer(largestBytes);
        second = new ElementBuffer(largestBytes);
    }

    /** Opens the links and lets the JVM compile a series' code, which a few iterations would not. */
    void warmUp(BenchmarkCase benchmark) {
        PreparedCase prepared =
                new PreparedCase(world, benchmark, benchmark.workload().runs(false) ? first : second, second);
        long spentNs = 0;
        for (int batch = 1; sweep.warmUps > 0 && spentNs < COMPILE_NS; batch *= 2) {
            spentNs += time(prepared, batch, "warm-up");
        }
    }

    CaseResult measure(BenchmarkCase benchmark) {
        return new CaseResult(benchmark, measure(benchmark, false), measure(benchmark, true));
    }

    private @Nullable Timing measure(BenchmarkCase benchmark, boolean inPlace) {
        if (!benchmark.workload().runs(inPlace)) {
            return null;
        }
        PreparedCase prepared = new PreparedCase(world, benchmark, inPlace ? second : first, second);
        long warmUpNs = time(prepared, sweep.warmUps, "warm-up");
        int iterations = sweep.iterations != null
                ? sweep.iterations
                : (int) Math.max(
                        MIN_AUTO_ITERATIONS, Math.min(MAX_AUTO_ITERATIONS, AUTO_NS * sweep.warmUps / (warmUpNs + 1)));
        double nsPerUs = benchmark.workload() == Workload.PINGPONG ? 2000 : 1000;
        double meanUs = time(prepared, iterations, inPlace ? "in-place" : "out-of-place") / nsPerUs / iterations;
        double gbPerS = benchmark.sizeBytes() / meanUs / 1000;
        return new Timing(
                iterations,
                meanUs,
                latenciesNs.getValueAtPercentile(50) / nsPerUs,
                latenciesNs.getValueAtPercentile(99) / nsPerUs,
                gbPerS,
                gbPerS * benchmark.workload().busFactor(world.size()),
                sweep.checks == 0 ? null : check(prepared));
    }

    /** The slowest rank's time: a root that only sends is done long before its data has arrived. */
    private long time(PreparedCase prepared, int iterations, String phase) {
        progress.phase(phase);
        latenciesNs.reset();
        world.barrier();
        long startNs = System.nanoTime();
        long lastNs = startNs;
        for (int i = 0; i < iterations; i++) {
            progress.iteration(i, iterations);
            prepared.run();
            long nowNs = System.nanoTime();
            latenciesNs.recordValue(nowNs - lastNs);
            lastNs = nowNs;
        }
        return combine(lastNs - startNs, ReduceOp.MAX);
    }

    private long check(PreparedCase prepared) {
        long wrong = 0;
        progress.phase("checked");
        for (int i = 0; i < sweep.checks; i++) {
            progress.iteration(i, sweep.checks);
            wrong += prepared.check();
        }
        return combine(wrong, ReduceOp.SUM);
    }

    private long combine(long own, ReduceOp op) {
        long[] value = {own};
        world.allReduce(Tensor.of(value), op);
        return value[0];
    }
}
