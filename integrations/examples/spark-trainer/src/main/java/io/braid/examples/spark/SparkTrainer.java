package io.braid.examples.spark;

import io.braid.examples.common.Examples;
import io.braid.examples.common.FashionMnist;
import io.braid.examples.common.TrainingOptions;
import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The driver program of the Spark example. */
@Command(name = "spark-trainer", description = "Trains one classifier with Braid and with treeAggregate.")
public final class SparkTrainer implements Callable<Integer> {
    @Mixin
    TrainingOptions options = new TrainingOptions();

    @Option(names = "--ranks", description = "Partitions; each needs a task slot (default: ${DEFAULT-VALUE}).")
    int rankCount = 2;

    @SuppressWarnings("ArrayRecordComponent") // Outcomes are never compared or hashed.
    private record Outcome(float[] weights, double seconds) {}

    public static void main(String[] args) {
        int status = TrainingOptions.execute(new SparkTrainer(), args);
        // YARN takes any call of exit for a failure.
        if (status != 0) {
            System.exit(status);
        }
    }

    @Override
    public Integer call() throws IOException {
        Examples training = FashionMnist.training(options.data);
        Examples test = FashionMnist.test(options.data);
        options.check(training, rankCount);
        TrainingPlan plan = new TrainingPlan(options.steps, options.batchPerRank, rankCount);
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("Fashion-MNIST"))) {
            JavaRDD<Examples> shards = distribute(spark, training, rankCount);
            System.out.printf(
                    "Spark %s, %d ranks, %d steps of %d examples, %d weights%n",
                    spark.version(),
                    rankCount,
                    plan.steps(),
                    rankCount * plan.batchPerRank(),
                    NeuralNetwork.WEIGHT_COUNT);

            // Untimed, so that neither method pays for loading and compiling what both use.
            TrainingPlan warmUp = new TrainingPlan(1 + plan.steps() / 20, plan.batchPerRank(), rankCount);
            BraidTraining.train(shards, warmUp);
            TreeAggregateTraining.train(shards, warmUp);

            System.out.println("method          seconds  test accuracy");
            Outcome braid = report("Braid", test, () -> BraidTraining.train(shards, plan));
            Outcome tree = report("treeAggregate", test, () -> TreeAggregateTraining.train(shards, plan));
            System.out.printf(
                    Locale.ROOT,
                    "treeAggregate took %.1f times as long; the weights %s%n",
                    tree.seconds() / braid.seconds(),
                    Arrays.equals(braid.weights(), tree.weights()) ? "are identical" : "differ");
        }
        return 0;
    }

    private static JavaRDD<Examples> distribute(JavaSparkContext spark, Examples training, int rankCount) {
        // Data given to parallelize would travel with every task of every step, even once it is cached.
        Broadcast<Examples> all = spark.broadcast(training);
        JavaRDD<Examples> shards = spark.parallelize(
                        IntStream.range(0, rankCount).boxed().toList(), rankCount)
                .map(rank -> all.value().shard(rank, rankCount))
                .cache();
        shards.count();
        return shards;
    }

    private static Outcome report(String method, Examples test, Supplier<float[]> training) {
        long startNs = System.nanoTime();
        float[] weights = training.get();
        double seconds = (System.nanoTime() - startNs) / 1e9;
        System.out.printf(
                Locale.ROOT, "%-14s %8.1f %13.2f%%%n", method, seconds, 100 * NeuralNetwork.accuracy(weights, test));
        return new Outcome(weights, seconds);
    }
}
