package io.braid.examples.spark;

import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import io.braid.examples.common.Examples;
import io.braid.spark.BraidSpark;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;

/** One barrier stage runs every step; its tasks sum their gradients among themselves. */
final class BraidTraining {
    private BraidTraining() {}

    static float[] train(JavaRDD<Examples> shards, TrainingPlan plan) {
        List<float[]> weights = BraidSpark.run(shards, (world, partition) -> trainRank(world, partition.next(), plan));
        if (!weights.stream().allMatch(other -> Arrays.equals(other, weights.get(0)))) {
            throw new IllegalStateException("the ranks ended with different weights");
        }
        return weights.get(0);
    }

    private static float[] trainRank(Communicator world, Examples shard, TrainingPlan plan) {
        float[] weights = NeuralNetwork.initialWeights();
        float[] velocity = new float[weights.length];
        for (int step = 0; step < plan.steps(); step++) {
            float[] gradient = NeuralNetwork.gradient(weights, shard, shard.batch(step, plan.batchPerRank()));
            world.allReduce(gradient, ReduceOp.SUM);
            plan.descend(step, gradient, velocity, weights);
        }
        return weights;
    }
}
