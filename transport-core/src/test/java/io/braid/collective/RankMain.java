package io.braid.collective;

import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** A rank as a process of its own, for {@link ProcessesTest}. */
final class RankMain {
    private RankMain() {}

    public static void main(String[] arguments) throws InterruptedException, IOException {
        Communicator world = Communicator.fromEnvironment();
        float[] gradients = new float[300_000];
        Arrays.fill(gradients, world.rank() + 1f);
        world.allReduce(gradients, ReduceOp.SUM);
        world.barrier();
        if (arguments[0].equals("hook")) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> agreeSlowly(world)));
        }
        if (arguments[0].equals("last-send")) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                agreeSlowly(world);
                world.send(Tensor.of(new int[] {42}), 1);
            }));
        }
        System.out.println(world + " has sum " + gradients[gradients.length - 1]);
        if (arguments[0].equals("late-receive")) {
            receiveAfterTheSendersEnd(world);
            return;
        }
        if (arguments[0].equals("once") || arguments[0].equals("last-send")) {
            // Left open on purpose: the exit must not look like a death to ranks that are still in the barrier.
            return;
        }
        if (arguments[0].equals("hook")) {
            Thread.sleep(60_000);
        }
        try (world) {
            survive(world, gradients, arguments[0].equals("idle"));
        }
    }

    /** Long enough for a hook that ran beside this one to close the communicator. */
    private static void agreeSlowly(Communicator world) {
        LockSupport.parkNanos(300_000_000);
        System.out.println("agreed in the hook on " + Arrays.toString(world.allGather(world.rank())));
    }

    /** The test closes the input once rank 0 has ended. */
    private static void receiveAfterTheSendersEnd(Communicator world) throws IOException, InterruptedException {
        world.allGather(world.rank());
        System.in.readAllBytes();
        // By now a rank that had died would have failed the group.
        Thread.sleep(2500);
        int[] message = {0};
        world.receive(Tensor.of(message), 0);
        System.out.println("received " + message[0]);
        try {
            world.barrier();
        } catch (RankLostException e) {
            System.out.println(e.getMessage());
        }
    }

    /** @param idle whether this rank is busy elsewhere, and so no help in announcing a failure */
    private static void survive(Communicator world, float[] gradients, boolean idle) throws InterruptedException {
        try {
            if (idle) {
                Thread.sleep(6000);
            }
            while (true) {
                world.allReduce(gradients, ReduceOp.MAX);
                Thread.sleep(10);
            }
        } catch (RankLostException e) {
            System.out.println("lost rank " + e.rank() + " at " + System.currentTimeMillis() + " " + e.getMessage());
            try (Communicator rest = world.shrink()) {
                System.out.println("survivors " + Arrays.toString(rest.allGather(world.rank())));
            }
        }
    }
}
