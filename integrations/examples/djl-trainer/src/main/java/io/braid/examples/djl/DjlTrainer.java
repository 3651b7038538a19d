package io.braid.examples.djl;

import io.braid.UsageException;
import io.braid.collective.Communicator;
import io.braid.djl.DjlOffline;
import io.braid.examples.common.Examples;
import io.braid.examples.common.FashionMnist;
import io.braid.examples.common.TrainingOptions;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

/** One rank of the DJL example. It names no class of DJL, so none can load before {@link DjlOffline} has run. */
@Command(name = "djl-trainer", description = "Trains a network with DJL; start one process a rank with braid run.")
public final class DjlTrainer implements Callable<Integer> {
    @Mixin
    TrainingOptions options = new TrainingOptions();

    public static void main(String[] args) {
        System.exit(TrainingOptions.execute(new DjlTrainer(), args));
    }

    @Override
    public Integer call() throws IOException {
        try {
            DjlOffline.enable();
            return train();
        } catch (UsageException e) {
            System.err.println(e.getMessage());
            return ExitCode.USAGE;
        }
    }

    private int train() throws IOException {
        Examples training = FashionMnist.training(options.data);
        Examples test = FashionMnist.test(options.data);
        try (Communicator world = Communicator.fromEnvironment()) {
            options.check(training, world.size());
            return TrainingLoop.run(world, training.shard(world.rank(), world.size()), test, options) ? 0 : 1;
        }
    }
}
