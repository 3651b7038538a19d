package io.braid.internal.cli;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.cli.doctor.DoctorCommand;
import io.braid.internal.cli.launch.CertCommand;
import io.braid.internal.cli.launch.EnvCommand;
import io.braid.internal.cli.launch.RunCommand;
import io.braid.internal.cli.perf.AllReduceCommand;
import io.braid.internal.cli.perf.PerfCommand;
import io.braid.internal.cli.reducer.ReducerCommand;
import io.braid.internal.cli.stat.StatCommand;
import io.braid.internal.util.Log;
import io.braid.internal.util.Version;
import java.io.PrintWriter;
import java.lang.System.Logger.Level;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code braid} command. Status 0 is success, 1 a failure and 2 a wrong argument or setting. */
@Command(
        name = "braid",
        description = "A multi-stream TCP transport for NCCL and for Java training code.",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpAutoWidth = true,
        versionProvider = Main.class,
        subcommands = {
            AllReduceCommand.class,
            PerfCommand.class,
            RunCommand.class,
            EnvCommand.class,
            ReducerCommand.class,
            CertCommand.class,
            DoctorCommand.class,
            StatCommand.class,
            CompletionCommand.class,
            CommandLine.HelpCommand.class
        })
public final class Main implements CommandLine.IVersionProvider {
    public static void main(String[] args) {
        Log.redirect(Main::log);
        System.exit(commandLine().execute(args.length == 0 ? new String[] {"--help"} : args));
    }

    static CommandLine commandLine() {
        CommandLine braid = new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOverwrittenOptionsAllowed(true)
                .setParameterExceptionHandler((e, args) -> refuse(e))
                .setExecutionExceptionHandler((e, command, parsed) -> fail(e, command));
        // Whatever follows the command's name belongs to the command, with or without "--".
        Objects.requireNonNull(braid.getSubcommands().get("run")).setStopAtPositional(true);
        return braid;
    }

    @Override
    public String[] getVersion() {
        return new String[] {"braid " + Version.CURRENT + " (Java " + System.getProperty("java.version") + ")"};
    }

    private static void log(Level level, String line) {
        if (level.getSeverity() >= Level.WARNING.getSeverity()) {
            System.err.println("braid: " + line);
        }
    }

    private static int refuse(ParameterException e) {
        PrintWriter err = e.getCommandLine().getErr();
        err.println("braid: " + Log.printable(String.valueOf(e.getMessage())));
        UnmatchedArgumentException.printSuggestions(e, err);
        err.println("See '" + e.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
        return ExitCode.USAGE;
    }

    private static int fail(Exception e, CommandLine command) throws Exception {
        if (!(e instanceof BraidException)) {
            throw e;
        }
        String message = String.valueOf(e.getMessage());
        message.lines().forEach(line -> command.getErr().println("braid: " + Log.printable(line)));
        return e instanceof UsageException ? ExitCode.USAGE : ExitCode.SOFTWARE;
    }
}
