package io.braid.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.braid.Settings;
import io.braid.UsageException;
import io.braid.collective.Communicator;
import io.braid.testing.Ranks;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

// Maven sets both. Elsewhere, DJL would report to its telemetry.
@EnabledIfEnvironmentVariable(named = "DJL_OFFLINE", matches = "true")
@EnabledIfEnvironmentVariable(named = "OPT_OUT_TRACKING", matches = "true")
class BraidParameterServerTest {
    /** PyTorch has one random generator and one gradient collector for all the ranks in this JVM. */
    private static final Object ENGINE = new Object();

    private static final float[][] ROWS = {{1, 0, 0.5f}, {-1, 0.25f, 0}, {0.5f, 0.5f, -1}};

    @Test
    void shouldTrainAsOneProcessDoesOnAllRanksExamples() throws Exception {
        float[] alone = train(sgd(), 0, ROWS, block -> {});

        List<float[]> together = onRanks(ROWS.length, world -> {
            try (BraidParameterServer server = new BraidParameterServer(world, sgd())) {
                return train(server.asOptimizer(), world.rank(), new float[][] {ROWS[world.rank()]}, server::register);
            }
        });

        assertThat(together.get(0)).containsExactly(alone, within(1e-4f));
        assertThat(together).allSatisfy(weights -> assertThat(weights).isEqualTo(together.get(0)));
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT64", "FLOAT16"}) // The engine aborts the JVM when asked for a bfloat16 array.
    void shouldAverageGradientsOfMixedTypesThatArriveInAnyOrder(DataType type) throws Exception {
        List<float[]> results = onRanks(2, world -> {
            try (NDManager manager = NDManager.newBaseManager();
                    BraidParameterServer server = new BraidParameterServer(world, sgd())) {
                NDArray[] weights = {parameter(manager, type), parameter(manager, DataType.FLOAT32)};
                server.init("a", new NDArray[] {weights[0]});
                server.init("b", new NDArray[] {weights[1]});
                for (int index : new int[] {world.rank(), 1 - world.rank()}) {
                    NDArray gradient = manager.create(new float[] {8f * (index + 1) * (2 * world.rank() + 1)})
                            .toType(weights[index].getDataType(), false);
                    server.update(index == 0 ? "a" : "b", new NDArray[] {gradient}, new NDArray[] {weights[index]});
                }
                return new float[] {weights[0].toType(DataType.FLOAT32, true).getFloat(), weights[1].getFloat()};
            }
        });

        assertThat(results).allSatisfy(weights -> assertThat(weights).containsExactly(-1, -2));
    }

    @Test
    void shouldSayWhatToDoAboutEachMisuse() throws Exception {
        try (Communicator world = Communicator.form(0, 1, List::of, Settings.fromEnvironment());
                NDManager manager = NDManager.newBaseManager();
                BraidParameterServer server = new BraidParameterServer(world, sgd())) {
            NDArray[] weight = {parameter(manager, DataType.FLOAT32)};
            assertRefused(() -> server.update("a", weight, weight), "call register(block)");
            assertRefused(() -> server.init("a", new NDArray[] {weight[0], weight[0]}), "one rank for each device");

            server.init("a", weight);
            server.init("never updated", new NDArray[] {parameter(manager, DataType.FLOAT32)});
            server.update("a", weight, weight);
            assertRefused(() -> server.update("a", weight, weight), "second gradient while 1 others have none");
        }
    }

    private static void assertRefused(Runnable misuse, String cure) {
        assertThatThrownBy(misuse::run).isInstanceOf(UsageException.class).hasMessageContaining(cure);
    }

    private static NDArray parameter(NDManager manager, DataType type) {
        NDArray weight = manager.zeros(new Shape(1), type);
        weight.setRequiresGradient(true);
        return weight;
    }

    private static Optimizer sgd() {
        return Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.0625f)).build();
    }

    /** Trains layers of one shape, which a wrong order would mix up unnoticed, and freezes one of them half way. */
    private static float[] train(Optimizer optimizer, int seed, float[][] rows, Consumer<Block> initialised) {
        SequentialBlock block = new SequentialBlock();
        IntStream.range(0, 3)
                .forEach(layer -> block.add(Linear.builder().setUnits(3).build()));
        DefaultTrainingConfig config = new DefaultTrainingConfig(Loss.l2Loss())
                .optOptimizer(optimizer)
                .optDevices(new Device[] {Device.cpu()});
        try (Model model = Model.newInstance("test")) {
            model.setBlock(block);
            try (Trainer trainer = model.newTrainer(config)) {
                synchronized (ENGINE) {
                    Engine.getInstance().setRandomSeed(seed);
                    trainer.initialize(new Shape(1, 3));
                }
                initialised.accept(block);
                NDList batch = new NDList(trainer.getManager().create(rows));
                for (int step = 0; step < 6; step++) {
                    block.getChildren().valueAt(1).freezeParameters(step >= 3);
                    synchronized (ENGINE) {
                        try (GradientCollector collector = trainer.newGradientCollector()) {
                            collector.backward(trainer.getLoss().evaluate(batch, trainer.forward(batch)));
                        }
                    }
                    trainer.step();
                }
                return flat(block);
            }
        }
    }

    private static float[] flat(Block block) {
        return block.getParameters().values().stream()
                .map(Parameter::getArray)
                .map(NDArray::flatten)
                .reduce(NDArray::concat)
                .orElseThrow()
                .toFloatArray();
    }

    private static <T> List<T> onRanks(int size, Function<Communicator, T> work) throws Exception {
        Map<Integer, T> results = new ConcurrentSkipListMap<>();
        Ranks.run(size, Settings.fromEnvironment(), world -> results.put(world.rank(), work.apply(world)));
        return List.copyOf(results.values());
    }
}
