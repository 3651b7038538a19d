package io.braid.internal.collective.group;

import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** Tells a launcher that this rank is in the job, and on which hosts that is: one on each line, rank 0's first. */
public final class HostsFile {
    private HostsFile() {}

    /** An empty file says that this rank waits for the job's first group. */
    public static void create(Config config) {
        String name = config.get(GroupOptions.HOSTS_FILE);
        try {
            if (!name.isEmpty()) {
                Files.write(Path.of(name), new byte[0], StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            }
        } catch (IOException e) {
            warn(e);
        }
    }

    /** A job does not fail for want of this file. */
    public static void write(Config config, Group group) {
        String name = config.get(GroupOptions.HOSTS_FILE);
        if (name.isEmpty()) {
            return;
        }
        try {
            Path partial = Files.write(
                    Path.of(name + ".partial"),
                    group.members().stream().map(Member::host).distinct().toList());
            Files.move(partial, Path.of(name), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            warn(e);
        }
    }

    private static void warn(IOException e) {
        Log.once(Level.WARNING, "cannot write BRAID_HOSTS_FILE, so a restarted rank may not find the job: " + e);
    }
}
