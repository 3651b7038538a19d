package io.braid.internal.os;

import java.util.ArrayList;
import java.util.List;

/** The limits of cgroup v2, which Java 17 misses on kernels without the v1 controllers. */
public final class Cgroups {
    private Cgroups() {}

    /** The memory that this process's container may use, or {@link Long#MAX_VALUE}. */
    public static long memoryBytes() {
        return memoryBytes("");
    }

    static long memoryBytes(String root) {
        long least = Long.MAX_VALUE;
        for (String folder : folders(root)) {
            least = Math.min(least, ProcFiles.leadingNumber(ProcFiles.read(folder + "/memory.max"), Long.MAX_VALUE));
        }
        return least;
    }

    /**
     * This process's cgroup and all above it, as each may set a limit.
     *
     * @param root where /proc and /sys are
     */
    static List<String> folders(String root) {
        String cgroup = ProcFiles.field(root + "/proc/self/cgroup", "0::") + "/";
        List<String> folders = new ArrayList<>();
        for (int end = cgroup.length() - 1; end >= 0; end = cgroup.lastIndexOf('/', end - 1)) {
            folders.add(root + "/sys/fs/cgroup" + cgroup.substring(0, end));
        }
        return folders;
    }
}
