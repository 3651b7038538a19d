package io.braid.internal.os;

import io.braid.internal.config.Config;
import io.braid.internal.util.Memory;
import java.util.List;

/** The CPUs that this process may use. */
public final class Cpus {
    /** How launchers tell the number of ranks on a node. */
    private static final List<String> LOCAL_RANK_COUNTS = List.of(
            "BRAID_LOCAL_SIZE",
            "LOCAL_WORLD_SIZE",
            "OMPI_COMM_WORLD_LOCAL_SIZE",
            "MPI_LOCALNRANKS",
            "SLURM_STEP_TASKS_PER_NODE",
            "SLURM_NTASKS_PER_NODE");

    private Cpus() {}

    /** This rank's share of the cores that the CPU quota and the affinity mask allow. */
    public static int perRank(Config config) {
        int cores = Runtime.getRuntime().availableProcessors();
        for (String name : LOCAL_RANK_COUNTS) {
            String value = config.variable(name);
            long ranks = value == null ? 0 : ProcFiles.leadingNumber(value, 0);
            if (ranks > 0) {
                // A launcher that has bound each rank to its own cores has divided them already.
                int allowed = count(ProcFiles.field("/proc/self/status", "Cpus_allowed_list:"));
                boolean bound = allowed > 0 && allowed * ranks <= online();
                return bound ? cores : (int) (cores / ranks);
            }
        }
        return cores;
    }

    public static int online() {
        int online = count(ProcFiles.read("/sys/devices/system/cpu/online").strip());
        return online > 0 ? online : Runtime.getRuntime().availableProcessors();
    }

    /** Pins the calling thread, and tells whether the system allowed that. */
    public static boolean pinTo(int cpu) {
        Libc libc = LibcLoader.load();
        long maskBytes = (cpu / Long.SIZE + 1L) * Long.BYTES;
        long mask = Memory.allocate(maskBytes);
        try {
            Memory.fill(mask, maskBytes, (byte) 0);
            Memory.putLong(mask + maskBytes - Long.BYTES, 1L << (cpu % Long.SIZE));
            return libc != null && libc.schedSetAffinity(maskBytes, mask) == 0;
        } finally {
            Memory.free(mask);
        }
    }

    /** Counts a list as the kernel writes it, such as "0-3,8". */
    private static int count(String list) {
        long count = 0;
        for (String range : list.isEmpty() ? new String[0] : list.split(",", -1)) {
            long last = ProcFiles.leadingNumber(range.substring(range.indexOf('-') + 1), 0);
            count += last - ProcFiles.leadingNumber(range, 0) + 1;
        }
        return (int) count;
    }
}
