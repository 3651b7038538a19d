package io.braid.internal.os;

import io.braid.internal.config.Config;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** What the system tells about this node. Everything has an answer where /proc and /sys are missing. */
public final class ProcFiles {
    /** How launchers tell the number of ranks on a node. */
    private static final List<String> LOCAL_RANK_COUNTS = List.of(
            "BRAID_LOCAL_SIZE",
            "LOCAL_WORLD_SIZE",
            "OMPI_COMM_WORLD_LOCAL_SIZE",
            "MPI_LOCALNRANKS",
            "SLURM_STEP_TASKS_PER_NODE",
            "SLURM_NTASKS_PER_NODE");

    private ProcFiles() {}

    /** The host's name, found without asking a name server, or empty. */
    public static String hostName() {
        String name = read("/proc/sys/kernel/hostname").strip();
        return name.isEmpty() ? System.getenv().getOrDefault("HOSTNAME", "") : name;
    }

    /** This rank's share of the cores that the CPU quota and the affinity mask allow. */
    public static int coresPerRank(Config config) {
        int cores = Runtime.getRuntime().availableProcessors();
        for (String name : LOCAL_RANK_COUNTS) {
            String value = config.variable(name);
            long ranks = value == null ? 0 : leadingNumber(value, 0);
            if (ranks > 0) {
                // A launcher that has bound each rank to its own cores has divided them already.
                int allowed = countCpus(field("/proc/self/status", "Cpus_allowed_list:"));
                boolean bound = allowed > 0 && allowed * ranks <= onlineCpus();
                return bound ? cores : (int) (cores / ranks);
            }
        }
        return cores;
    }

    public static int onlineCpus() {
        int online = countCpus(read("/sys/devices/system/cpu/online").strip());
        return online > 0 ? online : Runtime.getRuntime().availableProcessors();
    }

    /** The rest of the line that starts with {@code label}, or empty. */
    public static String field(String file, String label) {
        String text = read(file);
        int start = text.indexOf(label);
        int end = text.indexOf('\n', start);
        return start < 0 || end < 0
                ? ""
                : text.substring(start + label.length(), end).strip();
    }

    public static long leadingNumber(String text, long otherwise) {
        int digits = 0;
        while (digits < Math.min(text.length(), 18) && text.charAt(digits) >= '0' && text.charAt(digits) <= '9') {
            digits++;
        }
        return digits == 0 ? otherwise : Long.parseLong(text, 0, digits, 10);
    }

    /** Counts a list such as "0-3,8". */
    private static int countCpus(String list) {
        int count = 0;
        for (String range : list.isEmpty() ? new String[0] : list.split(",", -1)) {
            count += (int) (leadingNumber(range.substring(range.indexOf('-') + 1), 0) - leadingNumber(range, 0) + 1);
        }
        return count;
    }

    private static String read(String file) {
        try (InputStream in = new FileInputStream(file)) {
            return new String(in.readNBytes(1 << 16), StandardCharsets.UTF_8);
        } catch (IOException e) {
            return "";
        }
    }
}
