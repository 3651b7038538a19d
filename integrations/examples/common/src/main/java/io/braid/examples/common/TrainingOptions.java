package io.braid.examples.common;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The command line that both trainers share. */
public final class TrainingOptions {
    @Option(names = "--data", required = true, description = "Folder with the four Fashion-MNIST files.")
    public Path data = Path.of("");

    @Option(names = "--steps", description = "Gradient steps (default: ${DEFAULT-VALUE}).")
    public int steps = 1000;

    @Option(names = "--batch", description = "Examples a rank takes in each step (default: ${DEFAULT-VALUE}).")
    public int batchPerRank = 128;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Shows this help.")
    boolean help;

    /** Runs a trainer and returns its exit status. Bad options and files get one line, without a stack trace. */
    public static int execute(Callable<Integer> trainer, String... args) {
        return new CommandLine(trainer)
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    if (failure instanceof IOException || failure instanceof IllegalArgumentException) {
                        command.getErr().println(failure.getMessage());
                        return CommandLine.ExitCode.USAGE;
                    }
                    throw failure;
                })
                .execute(args);
    }

    /** Refuses options that {@code rankCount} ranks cannot run on {@code training}. */
    public void check(Examples training, int rankCount) {
        checkRange("the number of ranks", rankCount, training.count());
        checkRange("--steps", steps, Integer.MAX_VALUE);
        checkRange("--batch", batchPerRank, training.count() / rankCount);
    }

    private static void checkRange(String name, int value, int max) {
        if (value < 1 || value > max) {
            throw new IllegalArgumentException(name + " is " + value + "; give 1 to " + max);
        }
    }
}
