package io.braid.internal.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

/** {@code braid completion}. */
@Command(
        name = "completion",
        description = {"Print a script that completes commands and options.", "In bash: source <(braid completion)"})
final class CompletionCommand implements Runnable {
    @Override
    public void run() {
        System.out.println(AutoComplete.bash("braid", Main.commandLine()));
    }
}
