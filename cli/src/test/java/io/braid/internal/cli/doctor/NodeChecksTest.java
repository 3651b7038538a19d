package io.braid.internal.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.cli.doctor.system.LibraryPath;
import io.braid.internal.cli.doctor.system.NcclEnvironment;
import io.braid.internal.cli.doctor.system.NcclLibrary;
import io.braid.internal.cli.launch.InstallTree;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.RdmaPort;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The checks of one node, on a file system of the test's own. In variables, ~ stands for its root. */
class NodeChecksTest {
    @TempDir
    Path root;

    @BeforeEach
    void install() throws IOException {
        Path plugin = write("braid/lib/libnccl-net-braid.so", "");
        Files.createSymbolicLink(plugin.resolveSibling("libnccl-net.so"), plugin.getFileName());
        write("other/libnccl-net.so", "");
        write("other/libnccl-net-ofi.so", "");
    }

    @Test
    void shouldFindEveryLibraryWithItsVersionAndAbi() throws IOException {
        String padding = "NCCL version %s\0" + "x".repeat((1 << 20) - 33);
        write("venv/lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2", padding + "NCCL version 2.28.9+cuda12");
        write("conda/lib/libnccl.so.2.20.5", "");
        write("etc/ld.so.conf.d/nccl.conf", "# NCCL\n/opt/old\n");
        write("opt/old/libnccl.so.2", "NCCL version 2.12.12+cuda11");

        assertThat(nccl("VIRTUAL_ENV=~/venv PATH=~/conda/bin"))
                .containsPattern("OK NCCL 2.28.9 at .*/nvidia/nccl/lib/libnccl.so.2 would use ABI v11")
                .containsPattern("OK NCCL 2.20.5 at .* would use ABI v8")
                .containsPattern("WARN NCCL 2.12.12 at .* is too old");
        assertThat(nccl("A=b")).contains("FAIL NCCL 2.12.12");
        assertThat(nccl("PATH=~/conda/bin NCCL_NET_PLUGIN=~/braid/lib/libnccl-net-braid.so"))
                .contains("NCCL 2.20.5 does not understand");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "A=b | WARN Braid is not activated",
                "NCCL_NET=Braid | FAIL Braid is not activated",
                "NCCL_NET=IB LD_LIBRARY_PATH=~/braid/lib | FAIL NCCL_NET=IB",
                "LD_LIBRARY_PATH=~/braid/lib | WARN NCCL_NET is not set",
                "LD_LIBRARY_PATH=~/other:~/braid/lib | FAIL ~/other/libnccl-net.so shadows",
                "LD_LIBRARY_PATH=~/other:~/braid/lib NCCL_NET_PLUGIN=braid | ~/other/libnccl-net.so shadows Braid's",
                "LD_LIBRARY_PATH=~/braid/lib:~/other NCCL_NET_PLUGIN=ofi | load ~/other/libnccl-net-ofi.so and not",
                "LD_LIBRARY_PATH=~/braid/lib NCCL_NET_PLUGIN=none | FAIL NCCL_NET_PLUGIN=none",
                "LD_LIBRARY_PATH=~/braid/lib:~/other NCCL_NET_PLUGIN=ofi,braid NCCL_NET=braid | OK NCCL would load"
            })
    void shouldFollowNcclsSearch(String variables, String expected) {
        assertThat(nccl(variables)).contains(expected);
    }

    @Test
    void shouldNameTheConfFileAndLetTheEnvironmentWin() throws IOException {
        write("etc/nccl.conf", "#NCCL_NET=IB\nNCCL_NET=Braid\r\n");

        assertThat(nccl("A=b")).contains("FAIL NCCL_NET='Braid\\r' (in ~/etc/nccl.conf)");
        assertThat(nccl("NCCL_NET=Braid LD_LIBRARY_PATH=~/braid/lib")).doesNotContain("FAIL", "WARN");
    }

    @ParameterizedTest
    @CsvSource({
        "22203, '', passwd",
        "22203, a:b, passwd",
        "22304, a:b, named",
        "22907, '', passwd",
        "23003, '', home",
        "0, '', home"
    })
    void shouldReadTheConfFileThatEachReleaseReads(int release, String named, String expected) throws IOException {
        write("." + System.getProperty("user.home") + "/.nccl.conf", "A=passwd\0rest\nA=second");
        write("elsewhere/.nccl.conf", "A=home\r\n");
        write("a:b", "A=named\n");
        Map<String, String> variables =
                Map.of("HOME", root + "/elsewhere", "NCCL_CONF_FILE", named.isEmpty() ? "" : root + "/" + named);

        assertThat(NcclEnvironment.load(variables, root, release).get("A")).isEqualTo(expected);
    }

    @Test
    void shouldWarnOfALibraryThatReadsAnotherConfFile() throws IOException {
        write("elsewhere/.nccl.conf", "NCCL_NET=Braid\n");
        NcclEnvironment newest = NcclEnvironment.load(Map.of("HOME", root + "/elsewhere"), root, 23003);
        List<NcclLibrary> libraries = List.of(new NcclLibrary(root, 22809), new NcclLibrary(root, 23003));

        assertThat(text(NcclChecks.confFiles(newest, libraries, root)))
                .startsWith("WARN NCCL 2.28.9")
                .hasLineCount(1);
    }

    @Test
    void shouldMentionLibhdfsUnlessThePluginRunsOnTheBundledJava() throws IOException {
        Path bundled = Files.createDirectory(root.resolve("braid/runtime"));
        Path link = Files.createSymbolicLink(root.resolve("link"), bundled);
        PluginCheck check =
                new PluginCheck(new InstallTree(root.resolve("braid")), NcclEnvironment.load(Map.of(), root, 0));
        Config unset = Config.of(Map.of());

        assertThat(check.otherJava(unset, bundled)).isEmpty();
        assertThat(check.otherJava(Config.of(Map.of("BRAID_JAVA_HOME", link.toString())), bundled))
                .isEmpty();
        assertThat(check.otherJava(Config.of(Map.of("BRAID_JAVA_HOME", "/opt/jdk")), bundled)
                        .toString())
                .contains("/opt/jdk", "libhdfs");
        assertThat(check.otherJava(unset, Path.of("/usr/jdk")).toString()).contains("/usr/jdk", "libhdfs");
    }

    @Test
    void shouldWarnOfEachTightLimit() throws IOException {
        write("proc/self/limits", "Max open files   1024   1024   files\nMax locked memory   65536   65536   bytes\n");
        write("proc/sys/net/ipv4/tcp_wmem", "4096\t16384\t262144\n");
        write("proc/sys/net/core/rmem_max", "212992\n");
        Config config = Config.of(Map.of("BRAID_RECEIVE_BUFFER_BYTES", "8M", "BRAID_STATS_DIR", "/dev/null"));

        assertThat(text(new LimitChecks(config, root.resolve("proc")).run()))
                .contains("WARN a process may open 1024", "WARN locked memory is limited to 65.5 kB")
                .contains("WARN a socket's send buffer grows to only", "net.core.rmem_max=8388608")
                .contains("WARN braid stat will see nothing");
    }

    @ParameterizedTest
    @CsvSource({"auto, WARN UCX cannot start", "ucx, FAIL UCX cannot start", "tcp, INFO UCX is not needed"})
    void shouldWeighAMissingUcxByWhatTheJobAsksFor(String backend, String expected) {
        Config config = Config.of(
                Map.of("BRAID_BACKEND", backend, "BRAID_UCX_HOME", root.toString(), "NCCL_SOCKET_IFNAME", "lo"));
        List<RdmaPort> ports = List.of(new RdmaPort("mlx5_0", 1, true, "InfiniBand", "100 Gb/sec"));

        assertThat(text(RdmaChecks.run(config, InterfaceSelector.select(config), ports)
                        .findings()))
                .contains("mlx5_0:1: active", "NCCL_NET_PLUGIN=none", expected);
    }

    private String nccl(String assignments) {
        Map<String, String> variables = new HashMap<>();
        for (String assignment : assignments.split(" ", -1)) {
            String[] parts = assignment.split("=", 2);
            variables.put(parts[0], parts[1].replace("~", root.toString()));
        }
        LibraryPath loader = LibraryPath.of(variables, root);
        return text(new NcclChecks(
                        new InstallTree(root.resolve("braid")),
                        NcclEnvironment.load(variables, root, 22809),
                        loader,
                        NcclLibrary.findAll(variables, loader, root))
                .run());
    }

    private String text(List<Finding> findings) {
        return findings.stream()
                .map(finding -> finding.level() + " " + finding.message() + "; " + finding.cure())
                .collect(Collectors.joining("\n"))
                .replace(root.toString(), "~");
    }

    private Path write(String name, String content) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        return Files.writeString(root.resolve(name), content);
    }
}
