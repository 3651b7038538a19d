package io.braid.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CpusTest {
    @TempDir
    Path root;

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            alone on a node                  | 0-63 | 0-63 | 0-63 | max 100000    | 64 | 1 | 64
            ranks that may run anywhere      | 0-63 | 0-63 | 0-63 | max 100000    | 64 | 8 | 8
            ranks that the launcher binds    | 0-7  | 0-63 | 0-63 | max 100000    | 8  | 8 | 8
            a launcher that is itself bound  | 0-15 | 0-15 | 0-63 | max 100000    | 16 | 4 | 4
            a cpuset that ranks share        | 0-15 | 0-63 | 0-15 | max 100000    | 16 | 4 | 4
            a quota that the JVM sees        | 0-63 | 0-63 | 0-63 | 800000 100000 | 8  | 2 | 4
            a quota that the JVM fails to see | 0-63 | 0-63 | 0-63 | 250000 100000 | 64 | 1 | 2
            """)
    void shouldFindTheShareOfOneRank(
            String name, String own, String parent, String cpuset, String quota, int jvmCores, int ranks, int share)
            throws IOException {
        write("proc/self/status", "PPid:\t7\nCpus_allowed_list:\t" + own);
        write("proc/7/status", "Cpus_allowed_list:\t" + parent);
        write("proc/self/cgroup", "0::/pod/container");
        write("sys/fs/cgroup/pod/cpu.max", quota);
        write("sys/fs/cgroup/pod/container/cpu.max", "max 100000");
        write("sys/fs/cgroup/pod/container/cpuset.cpus.effective", cpuset);

        assertThat(Cpus.perRank(root.toString(), jvmCores, ranks)).isEqualTo(share);
        assertThat(Cpus.perRank(root + "/no-proc", jvmCores, ranks)).isEqualTo(jvmCores / ranks);
    }

    @Test
    void shouldFindTheLeastLimitOnMemoryOfAllLevels() throws IOException {
        write("proc/self/cgroup", "0::/pod/container");
        write("sys/fs/cgroup/pod/container/memory.max", "max");
        assertThat(Cgroups.memoryBytes(root.toString())).isEqualTo(Long.MAX_VALUE);

        write("sys/fs/cgroup/pod/memory.max", "67108864");
        write("sys/fs/cgroup/memory.max", "134217728");
        assertThat(Cgroups.memoryBytes(root.toString())).isEqualTo(64 << 20);
    }

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text + "\n");
    }
}
