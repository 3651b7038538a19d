package io.braid.internal.cli.launch;

import io.braid.BraidException;
import java.io.PrintWriter;
import java.nio.file.Files;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code braid env}. */
@Command(
        name = "env",
        description = {"Print the variables that make NCCL use Braid.", "In a shell: eval \"$(braid env)\""})
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
public final class EnvCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Option(names = "--nccl-conf", description = "Print lines for ~/.nccl.conf or /etc/nccl.conf instead.")
    boolean ncclConf;

    @Override
    public void run() {
        InstallTree tree = InstallTree.current();
        if (!Files.isRegularFile(tree.plugin())) {
            throw new BraidException(tree.plugin() + " is missing: install Braid again, or build it on Linux");
        }
        PrintWriter out = spec.commandLine().getOut();
        if (ncclConf) {
            tree.confActivation(System.getenv()).forEach((name, value) -> out.println(name + "=" + value));
        } else {
            tree.activation(System.getenv())
                    .forEach((name, value) -> out.println("export " + name + "=" + Shell.quote(value)));
        }
    }
}
