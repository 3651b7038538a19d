package io.braid.internal.os;

import io.braid.internal.config.Config;
import io.braid.internal.config.launcher.Launcher;
import io.braid.internal.util.Memory;

/** The CPUs that this process may use. */
public final class Cpus {
    private static final String ALLOWED = "Cpus_allowed_list:";

    private Cpus() {}

    /** This rank's share of the cores that the CPU quota and the affinity mask allow. */
    public static int perRank(Config config) {
        long ranks = 0;
        for (Launcher launcher : Launcher.values()) {
            String value = config.variable(launcher.localSizeVariable);
            ranks = ranks > 0 || value == null ? ranks : ProcFiles.leadingNumber(value, 0);
        }
        return perRank("", Runtime.getRuntime().availableProcessors(), Math.max(1, ranks));
    }

    /**
     * @param root where /proc and /sys are
     * @param jvmCores what the JVM makes of the affinity mask and of a quota that it sees
     */
    static int perRank(String root, int jvmCores, long ranks) {
        int own = count(ProcFiles.field(root + "/proc/self/status", ALLOWED));
        // A launcher that binds each rank to its own cores has a wider mask itself, and divides that.
        String parent = ProcFiles.field(root + "/proc/self/status", "PPid:");
        long shared = Math.max(own, count(ProcFiles.field(root + "/proc/" + parent + "/status", ALLOWED)));
        shared = jvmCores == own ? shared : jvmCores;
        for (String folder : Cgroups.folders(root)) {
            String quota = ProcFiles.read(folder + "/cpu.max");
            long periodUs = Math.max(1, ProcFiles.leadingNumber(quota.substring(quota.indexOf(' ') + 1), 1));
            shared = Math.min(shared, ProcFiles.leadingNumber(quota, Long.MAX_VALUE) / periodUs);
            int cpuset = count(ProcFiles.read(folder + "/cpuset.cpus.effective").strip());
            shared = cpuset > 0 ? Math.min(shared, cpuset) : shared;
        }
        return (int) Math.min(jvmCores, shared / ranks);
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
