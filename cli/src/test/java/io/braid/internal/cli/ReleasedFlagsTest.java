package io.braid.internal.cli;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Model.PositionalParamSpec;

class ReleasedFlagsTest {
    private static final Pattern STATED_DEFAULT = Pattern.compile("\\(default: (\\w+)\\)");

    @Test
    void shouldKeepEveryFlagWithItsNamesArityAndDefault() throws IOException {
        List<String> lines = new ArrayList<>();
        describe(Main.commandLine(), lines);

        Released.assertKept("flags", lines);
    }

    /** Each short name has a line of its own, so that a flag may gain one. */
    private static void describe(CommandLine command, List<String> lines) {
        String prefix = command.getCommandSpec().qualifiedName() + " ";
        for (OptionSpec option : command.getCommandSpec().options()) {
            if (option.hidden()) {
                continue;
            }
            lines.add(prefix + option.longestName() + " " + values(option));
            for (String name : option.names()) {
                if (!name.equals(option.longestName())) {
                    lines.add(prefix + option.longestName() + " alias=" + name);
                }
            }
        }
        for (PositionalParamSpec parameter : command.getCommandSpec().positionalParameters()) {
            lines.add(prefix + "position=" + parameter.index() + " " + values(parameter));
        }
        command.getSubcommands().values().forEach(subcommand -> describe(subcommand, lines));
    }

    /** A default that the command works out later shows only in the help. */
    private static String values(ArgSpec argument) {
        Object initial = argument.defaultValue() != null ? argument.defaultValue() : argument.initialValue();
        Matcher stated = STATED_DEFAULT.matcher(String.join(" ", argument.description()));
        Object fallback = initial != null ? initial : stated.find() ? stated.group(1) : "unset";
        return "arity=" + argument.arity() + (argument.required() ? " required" : " default=" + fallback);
    }
}
