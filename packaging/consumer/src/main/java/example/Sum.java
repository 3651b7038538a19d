package example;

import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;

/** Adds up one number from each rank. */
public final class Sum {
    private Sum() {}

    public static void main(String[] args) {
        try (Communicator world = Communicator.fromEnvironment()) {
            float[] numbers = {world.rank() + 1};
            world.allReduce(numbers, ReduceOp.SUM);
            System.out.println("sum " + numbers[0]);
        }
    }
}
