package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.objects;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.braid.internal.cli.CliProcess.Result;
import io.braid.testing.Needs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorIT {
    /** Three nodes on a bridge. Node 2 hears nothing from node 1, and sends to node 0 at 4 Mbit/s. */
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
            ip netns exec LAB-2 nft 'table inet f { chain in { type filter hook input priority 0; ip saddr 10.214.0.11 drop; }; }'
            tc -n LAB-2 qdisc add dev wire root tbf rate 4mbit burst 64k latency 100ms
            for node in 0 1 2; do
              until ip -n LAB-$node link show wire | grep -q 'state UP'; do sleep 0.1; done
            done
            """;

    @Test
    void shouldPassANodeActivatedThroughNcclConfAndReallyLoadThePlugin(@TempDir Path folder) throws Exception {
        Path conf = folder.resolve("nccl.conf");
        Files.writeString(conf, braid("env", "--nccl-conf").assertStatus(0).out() + "BRAID_STREAMS=3\n");

        Result result = braid(Map.of("NCCL_CONF_FILE", conf.toString(), "BRAID_JOB_SECRET", "hush-hush"), "doctor");

        assertThat(result.assertStatus(0).out())
                .contains("ok    NCCL would load", "passed a message between two processes", "lo is chosen, because")
                .containsPattern("BRAID_STREAMS=3 +" + conf)
                .containsPattern("BRAID_PEER_TIMEOUT=\\S+ +default")
                .doesNotContain("hush-hush");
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
    void shouldNameTheBlockedPairTheSlowPairAndWhatDiffers() throws Exception {
        String lab = "doctor-" + ProcessHandle.current().pid();
        List<CliProcess> nodes = new ArrayList<>();
        try {
            Result made = CliProcess.shell(LAB.replace("LAB", lab));
            Needs.that(made.status() == 0, "network namespaces need root, iproute2 and nftables: " + made.err());
            nodes.add(doctor(lab, 0, Map.of("BRAID_CHUNK_BYTES", "2M")));
            nodes.add(doctor(lab, 1, Map.of("BRAID_CHUNK_BYTES", "2048 KiB", "BRAID_PEER_TIMEOUT", "soon")));
            nodes.add(doctor(lab, 2, Map.of("BRAID_CHUNK_BYTES", "2MiB", "BRAID_STREAMS", "1")));

            JsonObject report = nodes.get(0).finish().assertStatus(1).json();

            assertThat(problems(report))
                    .containsPattern("fail: rank 1 \\(.*10.214.0.11\\) cannot connect to rank 2 ")
                    .containsPattern("warn: rank 2 \\(.*\\) to rank 0 \\(.*\\) is slow")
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
            CliProcess.shell("for node in switch 0 1 2; do ip netns delete " + lab + "-$node; done");
        }
    }

    private static CliProcess doctor(String lab, int node, Map<String, String> own) throws Exception {
        Map<String, String> variables = new HashMap<>(own);
        variables.putAll(Map.of("NCCL_SOCKET_IFNAME", "wire", "BRAID_JOB_SECRET", lab));
        List<String> words = new ArrayList<>(List.of("ip", "netns", "exec", lab + "-" + node, CliProcess.BRAID));
        words.addAll(List.of(("doctor --json --nodes 3 --rendezvous 10.214.0.10:7000 --node-rank " + node).split(" ")));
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
