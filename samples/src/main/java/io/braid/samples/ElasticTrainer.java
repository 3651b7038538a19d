package io.braid.samples;

import io.braid.collective.Communicator;
import io.braid.collective.Operation;
import io.braid.collective.RankLostException;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;

/**
 * Data-parallel linear regression that survives the loss of any rank, takes replacements in, and writes a checkpoint
 * when it is told to stop. Usage: ElasticTrainer STEPS CHECKPOINT
 *
 * <p>Each step has the same examples however many ranks share them, so the weights do not depend on who came and went.
 */
public final class ElasticTrainer {
    static final int FEATURES = 64;
    private static final int BUCKET = 16;
    private static final int BATCH = 24;
    private static final double LEARNING_RATE = 1e-4;
    private static final int STEPS_BETWEEN_CHECKS = 50;
    private static final int STEPS_BETWEEN_CHECKPOINTS = 5000;

    private static volatile boolean terminated;

    final double[] weights = new double[FEATURES];
    long step;
    private Communicator world;

    ElasticTrainer(Communicator world) {
        this.world = world;
    }

    /** Trains up to step {@code arguments[0]}, starting from the checkpoint {@code arguments[1]} if that exists. */
    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 2 || !arguments[0].matches("\\d{1,18}")) {
            System.err.println("usage: ElasticTrainer STEPS CHECKPOINT, such as: ElasticTrainer 50000 checkpoint");
            System.exit(2);
        }
        ElasticTrainer trainer = new ElasticTrainer(Communicator.fromEnvironment());
        CountDownLatch finished = new CountDownLatch(1);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            terminated = true;
            try {
                finished.await();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }));
        try {
            trainer.train(Long.parseLong(arguments[0]), Path.of(arguments[1]));
        } finally {
            trainer.world.close();
            finished.countDown();
        }
    }

    private void train(long steps, Path checkpoint) throws IOException {
        if (Files.exists(checkpoint)) {
            load(checkpoint);
        }
        while (true) {
            try {
                agreeOnState();
                if (trainUntilMembersChange(steps, checkpoint)) {
                    return;
                }
            } catch (RankLostException lost) {
                moveTo(world.shrink());
            }
        }
    }

    /** A step that failed may have completed on some ranks, and a newcomer has none: the most advanced rank leads. */
    private void agreeOnState() {
        long[] steps = world.allGather(step);
        int leader = 0;
        for (int rank = 1; rank < steps.length; rank++) {
            leader = steps[rank] > steps[leader] ? rank : leader;
        }
        // A failed broadcast leaves its output undefined, so it goes into a copy.
        double[] agreed = weights.clone();
        world.broadcast(Tensor.of(agreed), leader);
        System.arraycopy(agreed, 0, weights, 0, FEATURES);
        step = steps[leader];
        System.out.println(world + " trains from step " + step);
    }

    /** Returns whether the training is over. */
    private boolean trainUntilMembersChange(long steps, Path checkpoint) throws IOException {
        while (true) {
            for (int i = 0; i < STEPS_BETWEEN_CHECKS && step < steps; i++) {
                takeStep();
                if (step % STEPS_BETWEEN_CHECKPOINTS == 0) {
                    save(checkpoint);
                }
            }
            float[] stops = {terminated || step >= steps ? 1 : 0};
            world.allReduce(stops, ReduceOp.MAX);
            if (stops[0] > 0) {
                save(checkpoint);
                System.out.println(world + " stops at step " + step);
                return true;
            }
            Communicator grown = world.grow(Duration.ZERO).orElse(null);
            if (grown != null) {
                moveTo(grown);
                return false;
            }
        }
    }

    /** Each bucket of gradients is summed while the next is computed. The weights change only once all have arrived. */
    void takeStep() {
        List<double[]> examples = new ArrayList<>();
        for (int index = world.rank(); index < BATCH; index += world.size()) {
            examples.add(exampleWithError(step * BATCH + index));
        }
        double[] gradients = new double[FEATURES];
        List<Operation> sums = new ArrayList<>();
        for (int first = 0; first < FEATURES; first += BUCKET) {
            for (double[] example : examples) {
                for (int i = first; i < first + BUCKET; i++) {
                    gradients[i] += example[FEATURES] * example[i];
                }
            }
            sums.add(world.allReduceAsync(Tensor.of(gradients).slice(first, BUCKET), ReduceOp.SUM));
        }
        sums.forEach(Operation::await);
        for (int i = 0; i < FEATURES; i++) {
            weights[i] -= LEARNING_RATE * gradients[i] / BATCH;
        }
        step++;
    }

    /** Made-up features whose true weights are 0, 1, 2 and so on, followed by the model's error on them. */
    private double[] exampleWithError(long number) {
        double[] example =
                new SplittableRandom(number).doubles(FEATURES + 1, -1, 1).toArray();
        for (int i = 0; i < FEATURES; i++) {
            example[FEATURES] += (weights[i] - i) * example[i];
        }
        return example;
    }

    private void moveTo(Communicator next) {
        world.close();
        world = next;
    }

    private void save(Path checkpoint) throws IOException {
        if (world.rank() == 0) {
            ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES + FEATURES * Double.BYTES);
            bytes.putLong(step).asDoubleBuffer().put(weights);
            Path partial = Files.write(Path.of(checkpoint + ".partial"), bytes.array());
            Files.move(partial, checkpoint, StandardCopyOption.ATOMIC_MOVE);
        }
    }

    void load(Path checkpoint) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(checkpoint));
        step = bytes.getLong();
        bytes.asDoubleBuffer().get(weights);
    }
}
