package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.objects;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Three hosts on a switch, each with a rank and an exporter, and a real Prometheus with the shipped rules. */
@Slow
class WhoIsSlowIT {
    private static final Path ROOT = Path.of(System.getProperty("braid.root"));
    private static final String LAB = "who" + ProcessHandle.current().pid();
    private static final List<String> HOSTS = List.of("a", "b", "c");
    private static final String EXPORTERS = "10.213.0.1:9477,10.213.0.2:9477,10.213.0.3:9477";
    private static final String SWITCH_TC = "tc -n " + LAB + "-switch ";

    /** All else runs at 400 Mbit/s. */
    private static final String SLOW_FROM_B_TO_C = """
            set -e
            tc qdisc delete dev port-c root
            tc qdisc add dev port-c root handle 1: htb
            tc class add dev port-c parent 1: classid 1:1 htb rate 40mbit burst 256k cburst 256k quantum 65536
            tc filter add dev port-c parent 1: protocol ip u32 match ip src 10.213.0.2 flowid 1:1
            """;

    /** An alert is pending from the first moment, so a short run shows what a long one would raise. */
    private static final int HEALTHY_SECONDS = Integer.getInteger("healthy.seconds", 5);

    private static final List<CliProcess> SERVERS = new ArrayList<>();

    @TempDir
    static Path folder;

    private final List<CliProcess> ranks = new ArrayList<>();
    private String job = "";

    @BeforeAll
    static void startCluster() throws Exception {
        Needs.that(CliProcess.shell("unshare --net --uts true").status() == 0, "namespaces need root");
        Needs.that(
                CliProcess.shell("command -v prometheus && command -v promtool").status() == 0, "no Prometheus");
        CliProcess.shell(netlabCommand("up switch")).assertStatus(0);
        for (String host : HOSTS) {
            SERVERS.add(on(host, Map.of(), CliProcess.BRAID, "stat", "--listen", "0.0.0.0:9477"));
        }
        Path config = Files.writeString(
                folder.resolve("prometheus.yml"), """
                global: {scrape_interval: 1s, evaluation_interval: 1s}
                rule_files: ['%s/deploy/prometheus/alerts.yml']
                scrape_configs: [{job_name: braid, honor_labels: true, static_configs: [{targets: ['%s']}]}]
                """.formatted(ROOT, EXPORTERS.replace(",", "', '")));
        SERVERS.add(on(
                "a",
                Map.of(),
                "prometheus",
                "--config.file=" + config,
                "--storage.tsdb.path=" + folder.resolve("data"),
                "--web.listen-address=127.0.0.1:9090"));
        CliProcess.await("Prometheus", () -> ask("up").status() == 0);
    }

    @AfterAll
    static void stopCluster() throws Exception {
        stop(SERVERS);
        CliProcess.shell(netlabCommand("down"));
    }

    @AfterEach
    void stopJob() throws Exception {
        stop(ranks);
        CliProcess.shell(SWITCH_TC + "qdisc delete dev port-c root; " + netlabCommand("shape switch"))
                .assertStatus(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"java", "plugin"})
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void shouldRaiseNothingForAHealthyJobAndFillEveryPanel(String kind) throws Exception {
        run(kind, "healthy", "0.1");
        String scrapes = "count_over_time(braid_wait_ratio[1h])";
        while (query(scrapes).stream().allMatch(series -> value(series) < HEALTHY_SECONDS)) {
            assertThat(ranks).allMatch(rank -> rank.process.isAlive());
            Thread.sleep(1000);
        }

        assertThat(alerts()).isEmpty();
        assertThat(verdict()).hasLineCount(2).contains("no straggler among 3 ranks, and no slow link among 3.");
        assertThat(query("resets(braid_peer_bytes_total[1h]) > 0")).isEmpty();
        String served = ask("{job='" + job + "'}").out();
        Pattern.compile("braid_[a-z_]+")
                .matcher(Files.readString(ROOT.resolve("deploy/prometheus/alerts.yml")))
                .results()
                .forEach(name -> assertThat(served).contains('"' + name.group() + '"'));
        JsonObject dashboard = JsonParser.parseString(Files.readString(ROOT.resolve("deploy/grafana/braid.json")))
                .getAsJsonObject();
        assertThat(dashboard.get("templating").toString()).contains("label_values(braid_links, job)");
        assertThat(query("braid_links")).hasSize(3);
        for (JsonObject panel : objects(dashboard, "panels")) {
            for (JsonObject target : objects(panel, "targets")) {
                String query =
                        target.get("expr").getAsString().replace("$job", job).replace("$__rate_interval", "1m");
                boolean javaOnly = panel.get("title").getAsString().contains("Java only");
                assertThat(series(query).isEmpty()).as(query).isEqualTo(javaOnly && kind.equals("plugin"));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"java", "plugin"})
    void shouldNameARankThatSleeps400MsLonger(String kind) throws Exception {
        run(kind, "straggler", "0.5");

        assertSingledOut(0, "BraidStraggler", "1");
        assertThat(verdict()).hasLineCount(2).containsPattern("rank 1 at 10.213.0.2 \\(pid \\d+\\) is the straggler");
    }

    @ParameterizedTest
    @ValueSource(strings = {"java", "plugin"})
    void shouldNameALinkWithATenthOfTheSpeed(String kind) throws Exception {
        CliProcess.shell(SLOW_FROM_B_TO_C.replace("tc ", SWITCH_TC)).assertStatus(0);
        run(kind, "slow-link", "0.1");

        assertSingledOut(1, "BraidLinkSlow", "2");
        assertThat(verdict())
                .hasLineCount(2)
                .containsPattern("the link from (rank 1 at )?b to rank 2 at 10.213.0.3 \\(pid \\d+\\) is slow");
    }

    private void assertSingledOut(int queryIndex, String alert, String rank) throws Exception {
        CliProcess.await(alert, () -> !alerts().isEmpty());
        assertThat(alerts()).containsExactly(alert + " " + rank);
        String query = Pattern.compile("(?s)```promql\n(.*?)```")
                .matcher(Files.readString(ROOT.resolve("docs/monitoring.md")))
                .results()
                .toList()
                .get(queryIndex)
                .group(1);
        List<JsonObject> ranking = query(query);
        assertThat(label(ranking.get(0), "rank")).as("%s", ranking).isEqualTo(rank);
        assertThat(value(ranking.get(1))).as("%s", ranking).isGreaterThan(1.5 * value(ranking.get(0)));
    }

    /** Returns once Prometheus has each rank's averages. */
    private void run(String kind, String story, String rankOnesPause) throws Exception {
        job = kind + "-" + story;
        String meeting = Files.createDirectory(folder.resolve(job)).toString();
        for (int rank = 0; rank < HOSTS.size(); rank++) {
            Map<String, String> variables = Map.of(
                    "BRAID_JOB_NAME",
                    job,
                    "BRAID_JOB_SECRET",
                    "the secret of " + meeting,
                    "BRAID_RANK",
                    "" + rank,
                    "BRAID_WORLD_SIZE",
                    "3",
                    "BRAID_RENDEZVOUS",
                    "10.213.0.1:29500");
            String pause = rank == 1 ? rankOnesPause : "0.1";
            String classPath = Program.origin(Steps.class) + ":" + CliProcess.HOME + "/lib/braid/*";
            String[] java = {CliProcess.JAVA, "-XX:TieredStopAtLevel=1", "-cp", classPath, Steps.class.getName(), pause
            };
            String[] driver = {
                CliProcess.HOME + "/libexec/braid-plugin-driver",
                "ring",
                "--plugin=" + CliProcess.HOME + "/lib/libnccl-net-braid.so",
                "--ranks=3",
                "--rank=" + rank,
                "--dir=" + meeting,
                "--buffer=4M",
                "--operations=100000",
                "--pause=" + pause
            };
            ranks.add(on(HOSTS.get(rank), variables, kind.equals("java") ? java : driver));
        }
        CliProcess.await("the averages", () -> {
            for (CliProcess rank : ranks) {
                assertThat(rank.process.isAlive()).as(rank.err()).isTrue();
            }
            return query("braid_wait_ratio and ignoring (peer, direction) braid_peer_busy_ratio")
                            .size()
                    == 3;
        });
    }

    private static String verdict() throws Exception {
        return on("a", Map.of(), CliProcess.BRAID, "stat", "--from", EXPORTERS)
                .finish()
                .assertStatus(0)
                .out();
    }

    /** All that have ever been pending or firing for this job, each with its rank. */
    private List<String> alerts() throws Exception {
        return query("last_over_time(ALERTS[1h])").stream()
                .map(alert -> label(alert, "alertname") + " " + label(alert, "rank"))
                .toList();
    }

    private List<JsonObject> query(String query) throws Exception {
        return series(query).stream()
                .filter(series -> label(series, "job").equals(job))
                .toList();
    }

    private static List<JsonObject> series(String query) throws Exception {
        return JsonParser.parseString(ask(query).assertStatus(0).out()).getAsJsonArray().asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }

    private static CliProcess.Result ask(String query) throws Exception {
        return on("a", Map.of(), "promtool", "query", "-o", "json", "instant", "http://127.0.0.1:9090", query)
                .finish();
    }

    private static String label(JsonObject series, String name) {
        JsonElement value = series.getAsJsonObject("metric").get(name);
        return value == null ? "" : value.getAsString();
    }

    private static double value(JsonObject series) {
        return series.getAsJsonArray("value").get(1).getAsDouble();
    }

    /** With the host's own name and folder of counters. */
    private static CliProcess on(String host, Map<String, String> more, String... command) throws IOException {
        Map<String, String> variables = new HashMap<>(more);
        variables.put("NCCL_SOCKET_IFNAME", "lab0");
        variables.put(
                "BRAID_STATS_DIR", Files.createDirectories(folder.resolve(host)).toString());
        List<String> words = new ArrayList<>(List.of("ip", "netns", "exec", LAB + "-" + host, "unshare", "--uts"));
        words.addAll(List.of("sh", "-c", "hostname \"$0\" && exec \"$@\"", host));
        words.addAll(List.of(command));
        return new CliProcess(variables, words);
    }

    private static String netlabCommand(String arguments) {
        return "LAB_NAME=" + LAB + " LAB_HOSTS=3 LAB_LINK=400mbit '" + ROOT + "/bench/netlab' " + arguments;
    }

    private static void stop(List<CliProcess> processes) throws Exception {
        for (CliProcess each : processes) {
            each.close();
            each.process.waitFor();
        }
    }
}
