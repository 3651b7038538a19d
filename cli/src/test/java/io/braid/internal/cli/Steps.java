package io.braid.internal.cli;

import io.braid.collective.Communicator;
import io.braid.collective.RankLostException;
import io.braid.collective.ReduceOp;
import java.util.SplittableRandom;

/** A rank that sleeps for the given seconds and then sums 4 MiB, until it is killed. */
final class Steps {
    private Steps() {}

    public static void main(String[] args) throws InterruptedException {
        float[] gradients = new float[1 << 20];
        SplittableRandom noise = new SplittableRandom(0);
        Communicator world = Communicator.fromEnvironment();
        while (true) {
            Thread.sleep((long) (Double.parseDouble(args[0]) * 1000));
            // Zeros would shrink so much that no link is slow for them.
            for (int i = 0; i < gradients.length; i++) {
                gradients[i] = Float.intBitsToFloat(noise.nextInt());
            }
            try {
                world.allReduce(gradients, ReduceOp.SUM);
            } catch (RankLostException e) {
                try (Communicator failed = world) {
                    world = failed.shrink();
                }
            }
        }
    }
}
