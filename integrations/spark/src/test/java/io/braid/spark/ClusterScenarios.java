package io.braid.spark;

import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** The driver that {@link SparkClusterIT} submits. It prints what it saw, a line a scenario. */
public final class ClusterScenarios {
    private static final Map<String, String> SETTINGS =
            Map.of("BRAID_SOCKETS", "epoll", "BRAID_PORT_RANGE", ResourceSnapshot.PORT_RANGE);

    private final JavaSparkContext spark;
    private final JavaRDD<Integer> numbers;
    private final Path folder;
    private final ExecutorService jobs = Executors.newSingleThreadExecutor();

    private ClusterScenarios(JavaSparkContext spark, Path folder) {
        this.spark = spark;
        this.folder = folder;
        numbers = spark.parallelize(List.of(1, 2, 3, 4), 4);
    }

    public static void main(String[] args) throws Exception {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("scenarios"))) {
            ClusterScenarios scenarios = new ClusterScenarios(spark, Path.of(args[0]));
            try {
                scenarios.shareExecutors();
                scenarios.encrypt(args[1]);
                scenarios.killOneTask();
                scenarios.cancelTheJob();
                scenarios.countLeftovers();
                scenarios.loseAnExecutor();
            } finally {
                scenarios.jobs.shutdownNow();
            }
        }
    }

    private void shareExecutors() {
        List<ResourceSnapshot> during = BraidSpark.run(numbers, SETTINGS, (world, partition) -> {
            sum(world, partition.next());
            ResourceSnapshot snapshot = ResourceSnapshot.take();
            world.barrier();
            return snapshot;
        });
        print("executors", during.stream().map(ResourceSnapshot::pid).distinct().count());
        print(
                "seen at work",
                during.stream()
                        .allMatch(
                                rank -> rank.socketCount() > 0 && rank.threads().size() > 0));
        print(
                "native epoll",
                numbers.map(number -> nativeLibraries()).distinct().collect());
    }

    private void encrypt(String pem) {
        Map<String, String> tls = Map.of(
                "BRAID_TLS_CERT", pem, "BRAID_TLS_KEY", pem, "BRAID_TLS_CA", pem, "BRAID_TLS_PROVIDER", "boringssl");
        print("with TLS", BraidSpark.run(numbers, tls, (world, partition) -> sum(world, partition.next())));
        print(
                "BoringSSL",
                numbers.map(number -> isLoaded("libio_braid_internal_shaded_netty_tcnative"))
                        .distinct()
                        .collect());
    }

    private void killOneTask() throws Exception {
        String marker = folder.resolve("kill").toString();
        Future<List<String>> job = jobs.submit(() -> BraidSpark.run(numbers, SETTINGS, (world, partition) -> {
            if (isFirstAttempt()) {
                waitForEver(world, marker);
            }
            return sum(world, partition.next());
        }));
        spark.sc().killTaskAttempt(awaitTask(marker, job), false, "the scenario asks for it");
        print("after a kill", job.get());
    }

    private void cancelTheJob() throws Exception {
        String marker = folder.resolve("cancel").toString();
        Future<List<String>> job =
                jobs.submit(() -> BraidSpark.run(numbers, SETTINGS, (world, partition) -> waitForEver(world, marker)));
        awaitTask(marker, job);
        spark.cancelAllJobs();
    }

    /** A barrier stage needs all four slots, so it runs only once the cancelled tasks have ended. */
    private void countLeftovers() {
        List<ResourceSnapshot> after = BraidSpark.run(numbers, SETTINGS, (world, partition) -> {
            world.close();
            return ResourceSnapshot.take();
        });
        print("slots after a cancel", after.size());
        List<ResourceSnapshot> idle =
                numbers.map(number -> ResourceSnapshot.takeOnceEmpty()).collect();
        print(
                "executors counted",
                idle.stream().map(ResourceSnapshot::pid).distinct().count());
        print("leftovers", idle.stream().filter(snapshot -> !snapshot.isEmpty()).toList());
    }

    private void loseAnExecutor() {
        print("after a crash", BraidSpark.run(numbers, SETTINGS, (world, partition) -> {
            world.barrier();
            if (isFirstAttempt() && world.rank() == 2) {
                Runtime.getRuntime().halt(1);
            }
            return sum(world, partition.next());
        }));
    }

    private static boolean isFirstAttempt() {
        return TaskContext.get().stageAttemptNumber() == 0;
    }

    /** Sums enough data to take the bulk path, and reports the rank, the attempt and every distinct element. */
    private static String sum(Communicator world, int number) {
        int[] data = new int[1 << 20];
        Arrays.fill(data, number);
        world.allReduce(Tensor.of(data), ReduceOp.SUM);
        return world.rank()
                + (isFirstAttempt() ? " first " : " retried ")
                + Arrays.toString(Arrays.stream(data).distinct().toArray());
    }

    /** Every rank waits for a neighbour that is alive and sends nothing, so only a kill can end it. */
    private static String waitForEver(Communicator world, String marker) throws Exception {
        sum(world, 0);
        if (world.rank() == 1) {
            Path draft = Files.writeString(
                    Path.of(marker + ".draft"), Long.toString(TaskContext.get().taskAttemptId()));
            Files.move(draft, Path.of(marker));
        }
        world.receive(Tensor.of(new int[1]), (world.rank() + 1) % world.size());
        return "received what nobody sent";
    }

    private static long awaitTask(String marker, Future<?> job) throws Exception {
        while (!Files.exists(Path.of(marker))) {
            if (job.isDone()) {
                throw new IllegalStateException("the job ended early with " + job.get());
            }
            Thread.sleep(50);
        }
        return Long.parseLong(Files.readString(Path.of(marker)));
    }

    private static String nativeLibraries() throws Exception {
        return "Spark's " + isLoaded("libnetty_transport_native_epoll") + ", Braid's "
                + isLoaded("libio_braid_internal_shaded_netty_transport_native_epoll");
    }

    private static boolean isLoaded(String library) throws Exception {
        return Files.readString(Path.of("/proc/self/maps")).contains("/" + library);
    }

    private static void print(String scenario, Object outcome) {
        System.out.println(scenario + ": " + outcome);
    }
}
