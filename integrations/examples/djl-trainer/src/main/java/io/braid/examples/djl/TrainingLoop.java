package io.braid.examples.djl;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.braid.collective.Communicator;
import io.braid.djl.BraidParameterServer;
import io.braid.examples.common.Examples;
import io.braid.examples.common.TrainingOptions;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

/** An ordinary DJL training loop. Only its parameter server knows that there are other ranks. */
final class TrainingLoop {
    private static final int STEPS_PER_REPORT = 200;

    private final Loss loss = Loss.softmaxCrossEntropyLoss();
    private final Block network = new SequentialBlock()
            .add(Linear.builder().setUnits(256).build())
            .add(Activation::relu)
            .add(Linear.builder().setUnits(Examples.CLASSES).build());
    private final NDManager manager;
    private final ParameterStore store;

    private TrainingLoop(NDManager manager, BraidParameterServer server) {
        this.manager = manager;
        network.initialize(manager, DataType.FLOAT32, new Shape(1, Examples.PIXELS));
        store = new ParameterStore(manager, false);
        store.setParameterServer(server, new Device[] {manager.getDevice()});
    }

    /** Trains, prints the outcome, and says whether every rank ended with the same weights. */
    static boolean run(Communicator world, Examples shard, Examples test, TrainingOptions options) {
        Tracker rate = step -> 0.003f * (options.steps - step + 1) / options.steps;
        Optimizer adam = Optimizer.adam().optLearningRateTracker(rate).build();
        // Each rank draws other weights, so they can only end up equal through the server.
        Engine.getInstance().setRandomSeed(world.rank());
        try (NDManager manager = NDManager.newBaseManager();
                BraidParameterServer server = new BraidParameterServer(world, adam)) {
            TrainingLoop loop = new TrainingLoop(manager, server);
            long startNs = System.nanoTime();
            for (int step = 0; step < options.steps; step++) {
                float batchLoss = loop.step(shard, shard.batch(step, options.batchPerRank));
                if (step % STEPS_PER_REPORT == 0 && world.rank() == 0) {
                    System.out.printf(Locale.ROOT, "step %d: loss %.3f%n", step, batchLoss);
                }
            }
            double seconds = (System.nanoTime() - startNs) / 1e9;

            long[] checksums = world.allGather(loop.checksum());
            boolean equal = Arrays.stream(checksums).distinct().count() == 1;
            System.out.printf(
                    Locale.ROOT,
                    "%d steps in %.1f s, test accuracy %.2f%%, weights %08x, %s%n",
                    options.steps,
                    seconds,
                    100 * loop.accuracy(test),
                    checksums[world.rank()],
                    equal ? "equal on all ranks" : "NOT equal on all ranks");
            return equal;
        }
    }

    private float step(Examples examples, int[] batch) {
        try (NDManager scope = manager.newSubManager()) {
            NDArray batchLoss;
            try (GradientCollector collector = Engine.getInstance().newGradientCollector()) {
                NDList scores = network.forward(store, images(scope, examples, batch), true);
                batchLoss = loss.evaluate(new NDList(labels(scope, examples, batch)), scores);
                collector.backward(batchLoss);
            }
            store.updateAllParameters();
            return batchLoss.getFloat();
        }
    }

    private double accuracy(Examples examples) {
        int[] all = IntStream.range(0, examples.count()).toArray();
        try (NDManager scope = manager.newSubManager()) {
            NDArray guesses = network.forward(store, images(scope, examples, all), false)
                    .head()
                    .argMax(1);
            return (double) guesses.eq(labels(scope, examples, all))
                            .countNonzero()
                            .getLong()
                    / all.length;
        }
    }

    private long checksum() {
        CRC32 crc = new CRC32();
        for (Parameter parameter : network.getParameters().values()) {
            crc.update(parameter.getArray().toByteBuffer());
        }
        return crc.getValue();
    }

    private static NDList images(NDManager scope, Examples examples, int[] batch) {
        return new NDList(
                scope.create(Arrays.stream(batch).mapToObj(examples::image).toArray(float[][]::new)));
    }

    private static NDArray labels(NDManager scope, Examples examples, int[] batch) {
        return scope.create(Arrays.stream(batch).mapToLong(examples::label).toArray());
    }
}
