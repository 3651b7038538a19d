package io.braid.internal.config;

import java.util.List;

/** The settings of the JVM inside the NCCL plugin. The C shim reads them, since no JVM runs yet at that point. */
public final class PluginOptions {
    public static final Option<String> JAVA_HOME = new Option<>(
            "BRAID_JAVA_HOME",
            OptionTypes.text(),
            "",
            "The Java for the plugin and the command, in place of the bundled one.");

    public static final Option<String> JAVA_OPTS =
            new Option<>("BRAID_JAVA_OPTS", OptionTypes.text(), "", "More options for the plugin's JVM.");

    public static final Option<String> COMMAND_JAVA_OPTS =
            new Option<>("BRAID_COMMAND_JAVA_OPTS", OptionTypes.text(), "", "More options for the command's JVM.");

    public static final List<Option<?>> ALL = List.of(JAVA_HOME, JAVA_OPTS, COMMAND_JAVA_OPTS);

    private PluginOptions() {}
}
