package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.objects;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.braid.internal.cli.CliProcess.Result;
import io.braid.internal.reduction.ReductionServer;
import io.braid.testing.Needs;
import io.braid.testing.Slow;
import io.braid.testing.TestServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorIT {
    /** Three nodes on a bridge. */
    private static final String LAB = """
            set -e
            ip netns add LAB-switch
            ip -n LAB-switch link add switch up type bridge
            for node in 0 1 2; do
              ip netns add LAB-$node
              ip -n LAB-switch link add port$node up master switch type veth peer name wire netns LAB-$node
              ip -n LAB-$node address add 10.214.0.1$node/24 dev wire
              ip -n LAB-$node link set lo up
              ip -n LAB-$node link set wire up
            done
            for node in 0 1 2; do
              until ip -n LAB-$node link show wire | grep -q 'state UP'; do sleep 0.1; done
            done
            """;

    /** Node 2 hears nothing from node 1, and sends to node 0 at 4 Mbit/s. */
    private static final String BLOCKED_AND_SLOW = """
            ip netns exec LAB-2 nft 'table inet f { chain in { type filter hook input priority 0; ip saddr 10.214.0.11 drop; }; }'
            tc -n LAB-2 qdisc add dev wire root tbf rate 4mbit burst 64k latency 100ms
            """;

    /** Each flow from node 0 gets 20 Mbit/s, but every fourth 2 Mbit/s. Node 0 loses 5% of the large packets for it. */
    private static final String UNEVEN_AND_LOSSY = """
            tc -n LAB-0 qdisc add dev wire root handle 1: htb
            for flow in $(seq 10 41); do
              tc -n LAB-0 class add dev wire parent 1: classid 1:$flow htb quantum 9000 rate $((flow % 4 ? 20 : 2))mbit
              classes="$classes $flow : 1:$flow,"
            done
            ip netns exec LAB-0 nft "table inet f {
              chain out { type filter hook postrouting priority 0
                ct mark 0 meta length > 1000 ct mark set numgen inc mod 32 offset 10
                meta priority set ct mark map { $classes }; }
              chain in { type filter hook input priority 0; meta length > 1000 numgen inc mod 20 0 drop; }; }"
            """;

    @Test
    void shouldPassANodeActivatedThroughNcclConfAndReallyLoadThePlugin(@TempDir Path folder) throws Exception {
        Path conf = folder.resolve("nccl.conf");
        Files.writeString(conf, braid("env", "--nccl-conf").assertStatus(0).out() + "BRAID_STREAMS=3\n");

        Result result = braid(Map.of("NCCL_CONF_FILE", conf.toString(), "BRAID_JOB_SECRET", "hush-hush"), "doctor");

        assertThat(result.assertStatus(0).out())
                .contains("ok    NCCL would load", "passed a message between two processes", "lo is chosen, because")
                .containsPattern("BRAID_STREAMS=3 +" + conf)
                .doesNotContain("BRAID_PEER_TIMEOUT", "hush-hush", "libhdfs", "is not a setting");
    }

    @Test
    void shouldPutFailuresFirstAndListDefaultsOnRequest() throws Exception {
        assertThat(braid("doctor", "--all", "--min-rate", "1Gbit/s")
                        .assertStatus(1)
                        .out())
                .startsWith("Failures\n  FAIL  --min-rate was not checked")
                .containsPattern("BRAID_PEER_TIMEOUT=\\S+ +default");
    }

    @Test
    void shouldReportEveryFaultAtOnceAndEachWithACure() throws Exception {
        Map<String, String> faults = Map.of(
                "NCCL_NET", "Socket",
                "NCCL_SOCKET_IFNAME", "nosuch0",
                "BRAID_STREAMS", "\"ma\\ny\033",
                "BRAID_STREEMS", "4");

        JsonObject report = braid(faults, "doctor", "--json").assertStatus(1).json();

        assertThat(report.get("ok").getAsBoolean()).isFalse();
        assertThat(problems(report))
                .contains("fail: NCCL_NET=Socket", "fail: NCCL_SOCKET_IFNAME=nosuch0", "fail: BRAID_STREAMS=")
                .contains("fail: the plugin does not work", "warn: BRAID_STREEMS");
    }

    @Test
    @Slow
    void shouldFailAJobWhoseRanksNameDifferentReductionServersAndWarnOfOneThatIsDown() throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (TestServer server = new TestServer(new ReductionServer.Limits(1 << 20, 1 << 20));
                Socket notListening = new Socket()) {
            notListening.bind(new InetSocketAddress(loopback, 0));
            String up = server.address;
            String down = "127.0.0.1:" + notListening.getLocalPort();
            String rank = "shift $RANK; BRAID_REDUCERS=$1 exec \"$0\" doctor --json";

            JsonObject report = braid(
                            Map.of("BRAID_JOB_SECRET", TestServer.SECRET),
                            "run",
                            "-n2",
                            "--no-prefix",
                            "sh",
                            "-c",
                            rank,
                            CliProcess.BRAID,
                            up,
                            down)
                    .assertStatus(1)
                    .json();

            assertThat(problems(report))
                    .containsPattern("fail: BRAID_REDUCERS differs: " + up + " on rank 0 .*; " + down + " on rank 1")
                    .containsPattern("warn: rank 1 .*cannot reach 1 of 1 reduction server: " + down + " .*refused");
            assertThat(report.toString()).contains("reached 1 reduction server");
        }
    }

    @Test
    @Slow
    void shouldNameTheBlockedPairTheSlowPairAndWhatDiffers() throws Exception {
        String lab = "doctor-" + ProcessHandle.current().pid();
        List<CliProcess> nodes = new ArrayList<>();
        try {
            Result made = CliProcess.shell((LAB + BLOCKED_AND_SLOW).replace("LAB", lab));
            Needs.that(made.status() == 0, "network namespaces need root, iproute2 and nftables: " + made.err());
            nodes.add(doctor(lab, 0, 3, Map.of("BRAID_CHUNK_BYTES", "2M")));
            nodes.add(doctor(lab, 1, 3, Map.of("BRAID_CHUNK_BYTES", "2048 KiB", "BRAID_PEER_TIMEOUT", "soon")));
            nodes.add(doctor(lab, 2, 3, Map.of("BRAID_CHUNK_BYTES", "2MiB", "BRAID_STREAMS", "1")));

            JsonObject report = nodes.get(0).finish().assertStatus(1).json();

            assertThat(problems(report))
                    .containsPattern("fail: rank 1 \\(.*10.214.0.11\\) cannot connect to rank 2 ")
                    .containsPattern("warn: .*rank 2 \\(.*\\) to rank 0 \\(.*\\) is slow")
                    .containsPattern("rank 2 \\(.*\\) to rank 0 .* between interfaces of 10 Gbit/s")
                    .containsPattern("fail: .*rank 2 \\(.*\\) to rank 0 .*, below --min-rate 20.0 Mbit/s")
                    .containsPattern("fail: rank 1 \\(.*\\): BRAID_PEER_TIMEOUT=soon")
                    .contains("BRAID_STREAMS differs: auto on ranks 0-1; 1 on rank 2")
                    .doesNotContain("BRAID_CHUNK_BYTES");
            assertThat(objects(report, "pairs"))
                    .extracting(pair -> pair.get("outcome").getAsString())
                    .containsExactly("works", "works", "works", "no_connection", "works", "no_connection");
            nodes.get(2).finish().assertStatus(1);
        } finally {
            for (CliProcess node : nodes) {
                node.close();
            }
            removeLab(lab);
        }
    }

    @Test
    @Slow
    void shouldFindSlowFlowsOneWayAndLossTheOther() throws Exception {
        String lab = "flows-" + ProcessHandle.current().pid();
        try {
            Result made = CliProcess.shell((LAB + UNEVEN_AND_LOSSY).replace("LAB", lab));
            Needs.that(made.status() == 0, "network namespaces need root, iproute2 and nftables: " + made.err());
            try (CliProcess first = doctor(lab, 0, 2, Map.of());
                    CliProcess second = doctor(lab, 1, 2, Map.of())) {
                JsonObject report = first.finish().json();

                assertThat(problems(report))
                        .containsPattern("warn: rank 0 \\(.*\\) to rank 1 \\(.*\\) has slow flows")
                        .containsPattern("warn: rank 1 \\(.*\\) to rank 0 \\(.*\\) loses packets");
                assertThat(report.toString()).contains("single flows are capped");
                second.finish();
            }
        } finally {
            removeLab(lab);
        }
    }

    private static void removeLab(String lab) throws Exception {
        CliProcess.shell("for node in switch 0 1 2; do ip netns delete " + lab + "-$node; done");
    }

    private static CliProcess doctor(String lab, int node, int nodes, Map<String, String> own) throws Exception {
        Map<String, String> variables = new HashMap<>(own);
        variables.putAll(Map.of("NCCL_SOCKET_IFNAME", "wire", "BRAID_JOB_SECRET", lab));
        List<String> words = new ArrayList<>(List.of("ip", "netns", "exec", lab + "-" + node, CliProcess.BRAID));
        String arguments = "doctor --json --min-rate 20Mbit/s --rendezvous 10.214.0.10:7000 --nodes %d --node-rank %d";
        words.addAll(List.of(arguments.formatted(nodes, node).split(" ")));
        return new CliProcess(variables, words);
    }

    private static String problems(JsonObject report) {
        StringBuilder text = new StringBuilder();
        for (JsonObject finding : objects(report, "findings")) {
            String level = finding.get("level").getAsString();
            if (level.equals("fail") || level.equals("warn")) {
                assertThat(finding.get("cure").getAsString()).isNotBlank();
                text.append(level + ": " + finding.get("message").getAsString() + "\n");
            }
        }
        return text.toString();
    }
}
