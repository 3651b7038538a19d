package io.braid.internal.cli.doctor.system;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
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
    private static final int FIRST_WITH_CONF_FILE = 22300;

    /** From this release on, NCCL also drops a carriage return at the end of a line. */
    private static final int FIRST_WITH_HOME = 23000;

    private static final int MAX_VALUE_BYTES = 1023;

    /** Reads the files as that release of NCCL does, numbered as in {@link NcclLibrary}; 0 stands for the newest. */
    public static NcclEnvironment load(Map<String, String> environment, Path root, int release) {
        boolean readsHome = release == 0 || release >= FIRST_WITH_HOME;
        String named = environment.getOrDefault("NCCL_CONF_FILE", "");
        // Earlier releases ask the password database, as the JVM does.
        String home = readsHome ? environment.get("HOME") : root + "/" + System.getProperty("user.home");
        List<Path> confFiles = new ArrayList<>();
        if (!named.isEmpty() && (release == 0 || release >= FIRST_WITH_CONF_FILE)) {
            SystemFiles.path(named).ifPresent(confFiles::add);
        } else if (home != null) {
            SystemFiles.path(home + "/.nccl.conf").ifPresent(confFiles::add);
        }
        confFiles.add(root.resolve("etc/nccl.conf"));
        Map<String, String> variables = new HashMap<>(environment);
        Map<String, Path> files = new HashMap<>();
        for (Path file : confFiles) {
            // NCCL trims nothing else, so a stray space must show up here too.
            for (String line : SystemFiles.read(file).split(readsHome ? "\r?(\n|\\z)" : "\n", -1)) {
                String[] parts = line.split("\0", 2)[0].split("=", 2);
                if (parts.length == 2
                        && !parts[0].isEmpty()
                        && !line.startsWith("#")
                        && variables.putIfAbsent(parts[0], decode(parts[1])) == null) {
                    files.put(parts[0], file);
                }
            }
        }
        return new NcclEnvironment(variables, files);
    }

    /** From one character for each byte to what the JVM would have made of those bytes in its environment. */
    private static String decode(String value) {
        byte[] bytes = value.getBytes(StandardCharsets.ISO_8859_1);
        Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));
        return new String(bytes, 0, Math.min(bytes.length, MAX_VALUE_BYTES), charset);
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
