package io.braid.internal.cli.launch;

import io.braid.UsageException;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.syntax.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The folder that Braid is installed in, and the variables that make NCCL load the plugin from it. */
public record InstallTree(Path home) {
    public static final String NETWORK_NAME = "Braid";
    public static final String LIBRARY_PATH = "LD_LIBRARY_PATH";
    public static final String PLUGIN_FILE = "libnccl-net-braid.so";

    /** The tree that this command was started from. */
    public static InstallTree current() {
        String home = System.getProperty("braid.home");
        if (home == null) {
            throw new UsageException("the install tree is unknown: start this command through bin/braid");
        }
        return new InstallTree(Path.of(home).toAbsolutePath().normalize());
    }

    public Path libraries() {
        return home.resolve("lib");
    }

    public Path plugin() {
        return libraries().resolve(PLUGIN_FILE);
    }

    /** The bundled Java. */
    public Path runtime() {
        return home.resolve("runtime");
    }

    public Path pluginDriver() {
        return home.resolve("libexec/braid-plugin-driver");
    }

    /** A class path entry for the Java library and all that it needs. */
    String jars() {
        return libraries().resolve("braid") + "/*";
    }

    /** The variables to set on top of {@code environment}. Applying them twice changes nothing. */
    Map<String, String> activation(Map<String, String> environment) {
        String libraries = libraries().toString();
        if (libraries.contains(":") || libraries.contains(";")) {
            throw new UsageException(LIBRARY_PATH + " cannot hold " + libraries
                    + ": move Braid to a folder with no ':' or ';' in its path");
        }
        List<String> folders = new ArrayList<>(List.of(libraries));
        String inherited = environment.getOrDefault(LIBRARY_PATH, "");
        if (!inherited.isEmpty()) {
            folders.addAll(List.of(inherited.split(":", -1)));
            folders.subList(1, folders.size()).removeIf(libraries::equals);
        }
        // Only the short name works before NCCL 2.21. Coming first on the path also serves 2.28 and 2.29, which
        // forget the name when they unload a plugin and then open libnccl-net.so.
        Map<String, String> variables = ncclVariables("braid", environment);
        variables.put(LIBRARY_PATH, String.join(":", folders));
        return variables;
    }

    /** The same for nccl.conf, which cannot change the library path and so names the plugin's file. */
    Map<String, String> confActivation(Map<String, String> environment) {
        return ncclVariables(plugin().toString(), environment);
    }

    private static Map<String, String> ncclVariables(String plugin, Map<String, String> environment) {
        Map<String, String> variables = new LinkedHashMap<>();
        variables.put("NCCL_NET", NETWORK_NAME);
        variables.put("NCCL_NET_PLUGIN", plugin);
        // Keeps the plugin loaded between communicators.
        variables.put("NCCL_NET_PLUGIN_REF_COUNT", "1");
        // NCCL reads this before it loads the plugin, so the plugin cannot set it.
        String servers = Text.clean(environment.getOrDefault(GroupOptions.REDUCERS.name(), ""));
        if (!servers.isEmpty()) {
            variables.put("NCCL_COLLNET_ENABLE", "1");
        }
        return variables;
    }
}
