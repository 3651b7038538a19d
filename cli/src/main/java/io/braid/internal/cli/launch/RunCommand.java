package io.braid.internal.cli.launch;

import io.braid.internal.config.Config;
import io.braid.internal.util.Log;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code braid run}. */
@Command(
        name = "run",
        description = {
            "Start a command as this node's ranks of a job.",
            "Each gets Braid's and PyTorch's rank variables, and those of 'braid env'. The status is that of the"
                    + " first rank that fails."
        },
        showEndOfOptionsDelimiterInUsageHelp = true)
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
public final class RunCommand implements Callable<Integer> {
    private static final int NOT_FOUND = 127;

    @Option(
            names = {"-n", "--ranks"},
            paramLabel = "COUNT",
            description = "Ranks on this node (default: 1).")
    int localRanks = 1;

    @Mixin
    NodeOptions node;

    @Mixin
    SupervisionOptions supervision;

    @Option(names = "--no-prefix", description = "Leave the rank out of the lines of standard output.")
    boolean noPrefix;

    @Parameters(arity = "1..*", paramLabel = "COMMAND", description = "The program and its arguments.")
    List<String> command;

    @Override
    public Integer call() throws InterruptedException {
        Map<String, String> environment = System.getenv();
        // One refusal here is easier to read than one from every rank.
        node.keepExported(Config.of(environment));
        supervision.check();
        String program = command.get(0);
        if (program.matches("\\p{ASCII}*") && Shell.find(program).isEmpty()) {
            Log.warn("cannot run '" + program + "': no such executable file" + (program.contains("/") ? "" : " on PATH")
                    + "; check its name and its permissions");
            return NOT_FOUND;
        }
        RankLauncher launcher =
                new RankLauncher(Shell.verbatim(command), variables(environment), supervision, !noPrefix);
        return launcher.run(node, localRanks);
    }

    private Map<String, String> variables(Map<String, String> environment) {
        InstallTree tree = InstallTree.current();
        Map<String, String> variables = new HashMap<>(tree.activation(environment));
        String network = environment.getOrDefault("NCCL_NET", "");
        if (!network.isEmpty() && !network.equalsIgnoreCase(InstallTree.NETWORK_NAME)) {
            Log.warn("NCCL_NET=" + network + " is replaced by Braid; to keep it, run 'env NCCL_NET=" + network
                    + " COMMAND' as the command");
        }
        // Python holds its output back when that goes to a pipe.
        variables.put("PYTHONUNBUFFERED", environment.getOrDefault("PYTHONUNBUFFERED", "1"));
        // For java alone: a script such as spark-submit would put Braid's Netty beside its own.
        if (command.get(0).matches("(.*/)?java")) {
            String classPath = environment.getOrDefault("CLASSPATH", "");
            variables.put("CLASSPATH", (classPath.isEmpty() ? "." : classPath) + ":" + tree.jars());
        }
        return variables;
    }
}
