package io.braid.samples;

import io.braid.collective.Communicator;
import io.braid.collective.ElasticJob;
import io.braid.collective.Operation;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;

/**
 * Data-parallel linear regression that survives the loss of any rank, takes replacements in, and writes a checkpoint
 * when it is told to stop. Usage: ElasticTrainer STEPS CHECKPOINT
 *
 * <p>Each step has the same examples however many ranks share them, so the weights do not depend on who came and went.
 */
public final class ElasticTrainer implements ElasticJob<IOException> {
    static final int FEATURES = 64;
    private static final int BUCKET = 16;
    private static final int BATCH = 24;
    private static final double LEARNING_RATE = 1e-4;
    private static final int STEPS_BETWEEN_CHECKS = 50;
    private static final int STEPS_BETWEEN_CHECKPOINTS = Integer.getInteger("checkpoint.steps", 5000);

    private static volatile boolean terminated;

    final double[] weights = new double[FEATURES];
    long step;
    private final long steps;
    private final Path checkpoint;

    ElasticTrainer(long steps, Path checkpoint) throws IOException {
        this.steps = steps;
        this.checkpoint = checkpoint.toAbsolutePath();
        if (Files.exists(checkpoint)) {
            restore(Files.readAllBytes(checkpoint));
        }
    }

    /** Trains up to step {@code arguments[0]}, starting from the checkpoint {@code arguments[1]} if that exists. */
    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 2 || !arguments[0].matches("\\d{1,18}")) {
            System.err.println("usage: ElasticTrainer STEPS CHECKPOINT, such as: ElasticTrainer 50000 checkpoint");
            System.exit(2);
        }
        Communicator world = Communicator.fromEnvironment();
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
            ElasticJob.run(world, new ElasticTrainer(Long.parseLong(arguments[0]), Path.of(arguments[1])));
        } finally {
            finished.countDown();
        }
    }

    @Override
    public long progress() {
        return step;
    }

    @Override
    public byte[] save() {
        ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES + FEATURES * Double.BYTES);
        bytes.putLong(step).asDoubleBuffer().put(weights);
        return bytes.array();
    }

    @Override
    public void restore(byte[] state) {
        ByteBuffer bytes = ByteBuffer.wrap(state);
        step = bytes.getLong();
        bytes.asDoubleBuffer().get(weights);
    }

    @Override
    public void onGroup(Communicator world) {
        System.out.println(world + " trains from step " + step);
    }

    @Override
    public boolean advance(Communicator world) throws IOException {
        for (int i = 0; i < STEPS_BETWEEN_CHECKS && step < steps; i++) {
            takeStep(world);
            if (step % STEPS_BETWEEN_CHECKPOINTS == 0) {
                writeCheckpoint(world);
            }
        }
        float[] stops = {terminated || step >= steps ? 1 : 0};
        world.allReduce(stops, ReduceOp.MAX);
        if (stops[0] > 0) {
            writeCheckpoint(world);
            System.out.println(world + " stops at step " + step);
        }
        return stops[0] == 0;
    }

    /** Each bucket of gradients is summed while the next is computed. The weights change only once all have arrived. */
    void takeStep(Communicator world) {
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

    /**
     * Rank 0 may be paused at any line here, be replaced, and wake much later. It must not then put an old step in the
     * place of a newer one. If it had not written its draft by then, the barrier fails. If it had, its successor has
     * deleted the draft.
     */
    private void writeCheckpoint(Communicator world) throws IOException {
        if (world.rank() != 0) {
            world.barrier();
            return;
        }
        String prefix = checkpoint.getFileName() + ".draft-";
        try (Stream<Path> files = Files.list(checkpoint.getParent())) {
            for (Path file : files.toList()) {
                String name = file.getFileName().toString();
                if (name.startsWith(prefix)
                        && Long.parseLong(name.substring(prefix.length()).split("-", 2)[0]) < step) {
                    Files.deleteIfExists(file);
                }
            }
        }
        Path draft = Files.write(checkpoint.resolveSibling(prefix + step + "-" + UUID.randomUUID()), save());
        world.barrier();
        Files.move(draft, checkpoint, StandardCopyOption.ATOMIC_MOVE);
    }
}
