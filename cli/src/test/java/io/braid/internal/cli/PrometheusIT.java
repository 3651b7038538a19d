package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Needs;
import io.braid.testing.Ranks;
import io.braid.testing.Slow;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PrometheusIT {
    private static final Path ROOT = Path.of(System.getProperty("braid.root"));
    private static final Path ALERTS = ROOT.resolve("deploy/prometheus/alerts.yml");

    @TempDir
    Path folder;

    @Test
    @Slow
    void shouldServeARunningJobOnLoopbackWithOnlyMetricsThatTheManualNames() throws Exception {
        Map<String, String> variables = Map.of("BRAID_STATS_DIR", folder.toString(), "BRAID_JOB_NAME", "a \"b\" \\c");
        int port = Ranks.freePort();
        Pattern sent = Pattern.compile("braid_peer_bytes_total.*peer=\"rank 0 at [^(]+\",direction=\"send\"} [1-9]");
        String text;
        try (CliProcess job = CliProcess.start(variables, "allreduce -g 2 -b 1M -e 1M -w 0 -n 1000000".split(" "));
                CliProcess server = CliProcess.start(variables, "stat", "--listen", Integer.toString(port))) {
            String rankOne = "braid_operation_duration_seconds_count{job=\"a \\\"b\\\" \\\\c\",rank=\"1\"";
            CliProcess.await("rank 1's operations", () -> scrape(port).contains(rankOne));
            CliProcess.await("rank 1's bytes", () -> sent.matcher(scrape(port)).find());
            try (Socket silent = new Socket(InetAddress.getLoopbackAddress(), port)) {
                silent.getOutputStream().write('G');
                text = scrape(port);
            }
            assertThat(Files.readString(Path.of("/proc/net/tcp")) + Files.readString(Path.of("/proc/net/tcp6")))
                    .containsPattern("0100007F:%04X 0+:0000 0A".formatted(port));
            assertThat(braid("stat", "--listen", "localhost:" + port)
                            .assertStatus(1)
                            .err())
                    .contains("cannot listen on localhost:" + port);
            assertThat(braid(variables, "stat", "--prometheus").assertStatus(0).out())
                    .contains(rankOne);
        }

        assertThat(text).containsPattern(sent);
        List<String> served = names(text.replaceAll("(?m)^braid.*", ""));
        assertThat(names(Files.readString(ROOT.resolve("docs/monitoring.md")))).containsAll(served);
        Files.writeString(folder.resolve("metrics"), text);
        promtool("check metrics <metrics");
    }

    @Test
    void shouldFireEachAlertForItsFaultAlone() throws Exception {
        Files.copy(ALERTS, folder.resolve("alerts.yml"));
        Files.copy(ROOT.resolve("cli/src/test/resources/alerts-test.yml"), folder.resolve("test.yml"));

        promtool("test rules test.yml");
    }

    @Test
    void shouldRefuseWhatIsNoAddress() throws Exception {
        assertThat(braid("stat", "--listen", "99999").assertStatus(2).err()).contains("99999", "0.0.0.0:PORT");
        assertThat(braid("stat", "--from", "9477").assertStatus(2).err()).contains("9477", "HOST:PORT");
    }

    @Test
    void shouldFailAndNameAnExporterThatIsDown() throws Exception {
        try (Socket notListening = new Socket()) {
            notListening.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            String address = "127.0.0.1:" + notListening.getLocalPort();

            assertThat(braid("stat", "--from", "http://" + address + "/metrics")
                            .assertStatus(1)
                            .out())
                    .contains(address + " is left out (Connection refused");
        }
    }

    private void promtool(String arguments) throws Exception {
        Needs.that(CliProcess.shell("command -v promtool").status() == 0, "promtool is not on PATH");
        CliProcess.shell("cd '" + folder + "' && promtool " + arguments).assertStatus(0);
    }

    private static List<String> names(String text) {
        return Pattern.compile("braid_[a-z_]+")
                .matcher(text)
                .results()
                .map(found -> found.group())
                .toList();
    }

    private static String scrape(int port) throws IOException {
        try (InputStream body =
                URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openStream()) {
            return new String(body.readAllBytes(), UTF_8);
        } catch (ConnectException notYet) {
            return "";
        }
    }
}
