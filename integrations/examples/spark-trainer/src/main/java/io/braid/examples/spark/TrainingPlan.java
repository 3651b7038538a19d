package io.braid.examples.spark;

import java.io.Serializable;

/** The job that both methods run: synchronous gradient descent with momentum, on the same batches. */
record TrainingPlan(int steps, int batchPerRank, int rankCount) implements Serializable {
    private static final float FIRST_RATE = 0.1f;
    private static final float MOMENTUM = 0.9f;

    /** Takes one step along a gradient that is summed over every rank's batch. */
    void descend(int step, float[] gradient, float[] velocity, float[] weights) {
        float rate = FIRST_RATE * (steps - step) / steps / (batchPerRank * rankCount);
        for (int i = 0; i < weights.length; i++) {
            velocity[i] = MOMENTUM * velocity[i] + gradient[i];
            weights[i] -= rate * velocity[i];
        }
    }
}
