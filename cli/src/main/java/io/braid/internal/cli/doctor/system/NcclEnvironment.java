package io.braid.internal.cli.doctor.system;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The variables as NCCL and the plugin see them: the environment, then what nccl.conf adds.
 *
 * @param files the file that each added variable came from
 */
public record NcclEnvironment(Map<String, String> variables, Map<String, Path> files) {
    public static NcclEnvironment load(Map<String, String> environment, Path root) {
        List<Path> confFiles = new ArrayList<>(SystemFiles.paths(environment.get("NCCL_CONF_FILE")));
        if (confFiles.isEmpty()) {
            // NCCL asks the password database for the home folder, as the JVM does, and ignores HOME.
            confFiles.add(Path.of(root.toString(), System.getProperty("user.home"), ".nccl.conf"));
        }
        confFiles.add(root.resolve("etc/nccl.conf"));
        Map<String, String> variables = new HashMap<>(environment);
        Map<String, Path> files = new HashMap<>();
        for (Path file : confFiles) {
            // NCCL trims nothing, so a stray space or carriage return must show up here too.
            for (String line : SystemFiles.read(file).replace("\0", "").split("\n", -1)) {
                int equals = line.indexOf('=');
                if (equals > 0 && !line.startsWith("#")) {
                    String name = line.substring(0, equals);
                    if (variables.putIfAbsent(name, line.substring(equals + 1)) == null) {
                        files.put(name, file);
                    }
                }
            }
        }
        return new NcclEnvironment(variables, files);
    }

    /** Empty when unset. */
    public String get(String name) {
        return variables.getOrDefault(name, "");
    }

    /** Such as {@code NCCL_NET=IB (in /etc/nccl.conf)}. */
    public String describe(String name) {
        String value = get(name);
        String shown = value.equals(value.strip()) ? value : "'" + value.replace("\r", "\\r") + "'";
        return name + "=" + shown + origin(name);
    }

    public String origin(String name) {
        return files.containsKey(name) ? " (in " + files.get(name) + ")" : "";
    }
}
