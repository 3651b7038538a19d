package io.braid.examples.spark;

import io.braid.examples.common.Examples;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/** Spark's usual way, as in MLlib: each step broadcasts the weights and runs a job that sums the gradients. */
final class TreeAggregateTraining {
    private TreeAggregateTraining() {}

    static float[] train(JavaRDD<Examples> shards, TrainingPlan plan) {
        JavaSparkContext spark = JavaSparkContext.fromSparkContext(shards.context());
        float[] weights = NeuralNetwork.initialWeights();
        float[] velocity = new float[weights.length];
        for (int step = 0; step < plan.steps(); step++) {
            Broadcast<float[]> current = spark.broadcast(weights.clone());
            plan.descend(step, gradient(shards, current, step, plan.batchPerRank()), velocity, weights);
            current.destroy();
        }
        return weights;
    }

    private static float[] gradient(JavaRDD<Examples> shards, Broadcast<float[]> weights, int step, int batchSize) {
        // An empty array stands for zero, so that no task carries a whole gradient of zeros.
        return shards.treeAggregate(
                new float[0],
                (sum, shard) -> add(sum, NeuralNetwork.gradient(weights.value(), shard, shard.batch(step, batchSize))),
                TreeAggregateTraining::add);
    }

    private static float[] add(float[] left, float[] right) {
        if (left.length == 0) {
            return right;
        }
        for (int i = 0; i < right.length; i++) {
            left[i] += right[i];
        }
        return left;
    }
}
