package io.braid.internal.config;

import java.util.List;

/** The settings of the JVM inside the NCCL plugin. The C shim reads them, since no JVM runs yet at that point. */
public final class PluginOptions {
    public static final Option<String> JAVA_HOME = new Option<>(
            "BRAID_JAVA_HOME",
            OptionTypes.text(),
            "",
            "The Java installation for the plugin and the braid command; one that is unusable is an error. If unset,"
                    + " the bundled runtime, then JAVA_HOME, then PATH.");

    public static final Option<String> JAVA_OPTS = new Option<>(
            "BRAID_JAVA_OPTS", OptionTypes.text(), "", "More options for the plugin's JVM, separated by spaces.");

    public static final Option<String> COMMAND_JAVA_OPTS = new Option<>(
            "BRAID_COMMAND_JAVA_OPTS",
            OptionTypes.text(),
            "",
            "More options for the JVM of the `braid` command, separated by spaces.");

    public static final List<Option<?>> ALL = List.of(JAVA_HOME, JAVA_OPTS, COMMAND_JAVA_OPTS);

    private PluginOptions() {}
}
