package io.braid.internal.cli.perf;

import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import io.braid.internal.cli.perf.CaseResult.Timing;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Times and checks cases. All ranks call it alike, and take every decision from figures that they have agreed on. */
final class BenchmarkRunner {
    private static final long MAX_WARM_UP_NS = 2_000_000_000;
    private static final long WARM_UP_BATCH_NS = 50_000_000;

    /** The JIT counts as done once it works for less than this part of the time. */
    private static final int QUIET_JIT_DIVISOR = 50;

    /** Large enough for a pipeline, and small enough to be called often. */
    private static final long PIPELINED_BYTES = 256 << 10;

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

    /**
     * Opens the links and lets the JVM compile a series' code, which a few iterations would not. Small and large sizes
     * run different code, so it alternates between the two until every rank's JIT has gone quiet.
     */
    void warmUp(List<BenchmarkCase> series) {
        BenchmarkCase pipelined = series.get(0);
        for (BenchmarkCase each : series) {
            pipelined = each.sizeBytes() <= PIPELINED_BYTES ? each : pipelined;
        }
        List<PreparedCase> cases = Stream.of(series.get(0), pipelined)
                .distinct()
                .flatMap(each ->
                        Stream.of(false, true).filter(each.workload()::runs).map(inPlace -> prepare(each, inPlace)))
                .toList();
        int[] iterations = new int[cases.size()];
        Arrays.fill(iterations, 1);
        boolean compiling = sweep.warmUps > 0;
        for (long spentNs = 0; compiling && spentNs < MAX_WARM_UP_NS; ) {
            long jitBeforeNs = jitNs();
            long roundNs = 0;
            for (int i = 0; i < iterations.length; i++) {
                long batchNs = time(cases.get(i), iterations[i], "warm-up");
                iterations[i] = iterationsIn(WARM_UP_BATCH_NS, iterations[i], batchNs);
                roundNs += batchNs;
                check(cases.get(i));
            }
            compiling = combine(jitNs() - jitBeforeNs, ReduceOp.MAX) > roundNs / QUIET_JIT_DIVISOR || spentNs == 0;
            spentNs += roundNs;
        }
    }

    CaseResult measure(BenchmarkCase benchmark) {
        return new CaseResult(benchmark, measure(benchmark, false), measure(benchmark, true));
    }

    private @Nullable Timing measure(BenchmarkCase benchmark, boolean inPlace) {
        if (!benchmark.workload().runs(inPlace)) {
            return null;
        }
        PreparedCase prepared = prepare(benchmark, inPlace);
        long warmUpNs = time(prepared, sweep.warmUps, "warm-up");
        int iterations = sweep.iterations != null
                ? sweep.iterations
                : Math.max(MIN_AUTO_ITERATIONS, iterationsIn(AUTO_NS, sweep.warmUps, warmUpNs));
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

    private PreparedCase prepare(BenchmarkCase benchmark, boolean inPlace) {
        return benchmark.workload().movesArrays()
                ? new PreparedCase.OnArray(world, benchmark)
                : new PreparedCase.OnTensors(world, benchmark, inPlace ? second : first, second);
    }

    /** How many iterations fill a time, given that {@code timed} of them took {@code tookNs}. */
    private static int iterationsIn(long wantedNs, int timed, long tookNs) {
        return (int) Math.max(1, Math.min(MAX_AUTO_ITERATIONS, wantedNs * timed / (tookNs + 1)));
    }

    private static long jitNs() {
        CompilationMXBean jit = ManagementFactory.getCompilationMXBean();
        return jit != null && jit.isCompilationTimeMonitoringSupported()
                ? jit.getTotalCompilationTime() * 1_000_000
                : 0;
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
