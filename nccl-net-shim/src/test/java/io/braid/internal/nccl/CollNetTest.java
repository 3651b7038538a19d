package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.reduction.ReductionServer;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Slow;
import io.braid.testing.TestServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The driver checks every sum, and ends each run by freeing the memory under open requests. */
@Timeout(120)
class CollNetTest extends PluginFixture {
    private static final String RUN = "collnet --verify --size 64K --buffer 1M --operations 3";

    private final List<TestServer> servers = new ArrayList<>();

    @AfterEach
    void stop() {
        servers.forEach(TestServer::close);
    }

    /** The other tests use the other three tables. */
    @ParameterizedTest
    @ValueSource(ints = {6, 8, 9, 11})
    void shouldSumThroughEveryTableAndLeaveNothingOnTheServers(int abi) throws Exception {
        String output = tree.drive(start(2), RUN + " --abi " + abi);

        assertThat(output)
                .contains("\"connected\":true", "\"tuner_from_bytes\":" + ReductionSettings.MIN_ALLREDUCE_BYTES + ",")
                .doesNotContain("WARN");
        for (TestServer server : servers) {
            assertThat(server.totals().bytesReceived).isGreaterThan(3 << 20);
            while (server.server.load().memoryBytes() > 0) {
                Thread.sleep(10);
            }
        }
    }

    /** A tuner would warn, as in the next test. */
    @Test
    void shouldShowNeitherDevicesNorATunerWithoutServers() throws Exception {
        assertThat(tree.drive(DEFAULTS, RUN)).contains("\"connected\":false").doesNotContain("WARN");
    }

    @ParameterizedTest
    @ValueSource(ints = {7, 12})
    void shouldWarnWhenNcclLeavesCollNetOff(int abi) throws Exception {
        Map<String, String> variables = Map.of("BRAID_REDUCERS", "127.0.0.1:1", "NCCL_COLLNET_ENABLE", "0");

        assertThat(tree.drive(variables, RUN + " --abi " + abi))
                .contains("\"connected\":false", "use the ring", "NCCL_COLLNET_ENABLE=1")
                .containsOnlyOnce("WARN");
    }

    @Test
    void shouldUseTheServersUnaskedWithOneRankOnEachNode() throws Exception {
        Map<String, String> variables = start(3);
        variables.putAll(Map.of("BRAID_REDUCERS_MIN", "auto", "NCCL_DEBUG", "INFO"));

        assertThat(tree.drive(variables, RUN + " --ranks 3"))
                .contains("\"connected\":true", "3 nodes sum large allreduces on 3")
                .doesNotContain("use the ring");
    }

    /** The driver asks the tuner with both of NCCL's selectors, and offers it NVLS here. */
    @ParameterizedTest
    @ValueSource(ints = {7, 8, 12})
    void shouldKeepNodesOfSeveralRanksOnTheRingAndNotClaimOtherwise(int abi) throws Exception {
        Map<String, String> variables = start(1);
        variables.put("NCCL_DEBUG", "INFO");

        assertThat(tree.drive(variables, RUN + " --ranks 3 --nodes 2 --abi " + abi))
                .contains("\"operation_seconds\":[]", "several ranks on a node")
                .containsOnlyOnce("use the ring")
                .doesNotContain("sum large allreduces");
    }

    /** The heads are the ranks 1 and 2, of the nodes 1 and 0. */
    @Test
    void shouldSumForInterleavedRanksIfNcclAllowsNothingElse() throws Exception {
        Map<String, String> variables = start(1);
        variables.put("NCCL_ALGO", "allreduce:collnetchain");

        assertThat(tree.drive(variables, RUN + " --ranks 3 --nodes 2"))
                .contains("\"connected\":true,\"tuner_from_bytes\":1,")
                .doesNotContain("WARN");
        assertThat(servers.get(0).server.load().inputBytes()).isGreaterThan(6 << 20);
    }

    /** Only the second node has the tuner's variable. */
    @ParameterizedTest
    @CsvSource({"8, '', older than 2.24", "11, none, NCCL_TUNER_PLUGIN"})
    void shouldKeepAllOnTheRingIfANodeMayLackTheTuner(int abi, String tuner, String reason, @TempDir Path folder)
            throws Exception {
        Map<String, String> others = Map.of("BRAID_REDUCERS", "127.0.0.1:1", "NCCL_TUNER_PLUGIN", tuner);
        try (Program other = Program.start(
                others,
                StagedTree.DRIVER,
                "collnet",
                "--plugin",
                tree.plugin(),
                "--abi",
                abi,
                "--rank",
                1,
                "--dir",
                folder)) {
            assertThat(tree.drive(
                            Map.of("BRAID_REDUCERS", "127.0.0.1:1"),
                            RUN + " --rank 0 --abi " + abi + " --dir " + folder))
                    .contains("\"connected\":false", "use the ring", reason)
                    .containsOnlyOnce("WARN");
            assertThat(other.await(0)).doesNotContain("WARN");
        }
    }

    @Test
    void shouldKeepNodesOfSeveralCardsOnTheRing() throws Exception {
        Needs.that(
                new ProcessBuilder("sh", "-c", "unshare -n ip link").start().waitFor() == 0, "needs root and iproute2");
        String withTwoCards = """
                set -e
                ip link set lo up
                ip link add card0 type veth peer name card1
                for i in 0 1; do ip address add 10.214.$i.1/24 dev card$i; ip link set card$i up; done
                until [ $(ip link | grep -c 'state UP') = 2 ]; do sleep 0.05; done
                exec "$@"
                """;
        Map<String, String> variables = Map.of("BRAID_REDUCERS", "127.0.0.1:1", "NCCL_SOCKET_IFNAME", "card");

        assertThat(Program.run(
                        0,
                        variables,
                        "unshare",
                        "-n",
                        "sh",
                        "-c",
                        withTwoCards,
                        "sh",
                        StagedTree.DRIVER,
                        "collnet",
                        "--plugin",
                        tree.plugin()))
                .contains("\"connected\":false", "several network cards")
                .containsOnlyOnce("WARN");
    }

    /** After 3 welcomes, a server sends 48 results for an operation. Without its last, only one rank is still in it. */
    @ParameterizedTest
    @CsvSource({"20, 7", "50, 10"})
    @Slow
    void shouldGoOnExactlyWhenAServerDies(int sends, int abi) throws Exception {
        Map<String, String> variables = start(2);
        servers.get(1).dieAfter(sends);

        assertThat(tree.drive(variables, RUN + " --ranks 3 --abi " + abi))
                .contains("\"connected\":true", "lost the reduction server " + servers.get(1).address)
                .containsOnlyOnce("WARN");
    }

    @Test
    void shouldFailAndNameTheLastServerWhenItDies() throws Exception {
        Map<String, String> variables = start(1);
        servers.get(0).dieAfter(20);

        assertThat(Program.run(1, variables, StagedTree.DRIVER, "collnet", "--plugin", tree.plugin()))
                .contains("ncclRemoteError", "lost the reduction server " + servers.get(0).address, "none is left");
    }

    @Test
    void shouldLeaveAllRanksOnTheRingWithTooFewServersNamedOrReached() throws Exception {
        Map<String, String> variables = start(1);
        // Bound, so that no other test gets the port, but not listening.
        try (Socket refusing = new Socket()) {
            refusing.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            String missing = "127.0.0.1:" + refusing.getLocalPort();
            variables.merge("BRAID_REDUCERS", "," + missing, String::concat);
            variables.put("BRAID_REDUCERS_MIN", "2");

            assertThat(tree.drive(variables, RUN))
                    .contains("\"connected\":false", "use the ring", missing)
                    .containsOnlyOnce("WARN");
        }
        variables.remove("BRAID_REDUCERS_MIN");
        assertThat(tree.drive(variables, RUN + " --ranks 3"))
                .contains("\"connected\":false", "3 nodes need 3 servers")
                .containsOnlyOnce("WARN");
    }

    @Test
    void shouldShowBothListsToRanksThatDisagree(@TempDir Path folder) throws Exception {
        Map<String, String> others = Map.of("BRAID_REDUCERS", "127.0.0.1:2");
        try (Program other = Program.start(
                others, StagedTree.DRIVER, "collnet", "--plugin", tree.plugin(), "--rank", 1, "--dir", folder)) {
            String output = tree.drive(Map.of("BRAID_REDUCERS", "127.0.0.1:1"), RUN + " --rank 0 --dir " + folder);

            assertThat(output).contains("\"connected\":false");
            assertThat(List.of(output, other.await(0)))
                    .allSatisfy(log ->
                            assertThat(log).contains("BRAID_REDUCERS=127.0.0.1:1", "BRAID_REDUCERS=127.0.0.1:2"));
        }
    }

    private Map<String, String> start(int count) throws IOException {
        for (int i = 0; i < count; i++) {
            servers.add(new TestServer(new ReductionServer.Limits(64 << 20, 32 << 20)));
        }
        return new HashMap<>(Map.of(
                "BRAID_JOB_SECRET",
                TestServer.SECRET,
                "BRAID_REDUCERS_MIN",
                "1",
                "BRAID_REDUCERS",
                servers.stream().map(server -> server.address).collect(Collectors.joining(","))));
    }
}
