package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.objects;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.braid.Link;
import io.braid.Listener;
import io.braid.Settings;
import io.braid.Transport;
import io.braid.internal.config.Config;
import io.braid.internal.stats.StatsFolder;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Slow;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StatIT {
    @TempDir
    Path folder;

    @Test
    void shouldShowWhoIsLate() throws Exception {
        try (Transport transport =
                        Transport.open(Settings.fromEnvironment().with("BRAID_STATS_DIR", folder.toString()));
                Listener listener = transport.listen();
                Link out = transport.connect(listener.address());
                Link in = listener.accept(Duration.ofMinutes(1))) {
            in.receive(ByteBuffer.allocateDirect(1 << 20));

            CliProcess.await(
                    "a late peer", () -> braid(variables(), "stat").out().contains("<< LATE PEER: no send for"));
        }
        assertThat(files()).isEmpty();
    }

    @Test
    @Slow
    void shouldGiveTheSurvivorsOfAShrinkTheRanksThatTheirPeersUse() throws Exception {
        String classPath = Program.origin(Steps.class) + ":" + CliProcess.HOME + "/lib/braid/*";
        try (CliProcess job = CliProcess.start(
                variables(),
                "run",
                "-n3",
                "--keep-going",
                CliProcess.JAVA,
                "-cp",
                classPath,
                Steps.class.getName(),
                "0.1")) {
            CliProcess.await("three ranks", () -> pidsByRank().size() == 3);
            CliProcess.await(
                    "their first sum",
                    () -> braid(variables(), "stat", "--prometheus").out().contains("allReduce"));
            Map<String, Long> before = pidsByRank();

            ProcessHandle.of(before.get("0")).orElseThrow().destroyForcibly();

            CliProcess.await(
                    "the new ranks", () -> pidsByRank().equals(Map.of("0", before.get("1"), "1", before.get("2"))));
        }
    }

    @Test
    void shouldShowThePluginsLinksAndForgetKilledProcesses() throws Exception {
        try (CliProcess driver = CliProcess.driver(variables(), "idle", "--links", "2", "--seconds", "120")) {
            CliProcess.await("both ranks' links", () -> {
                List<JsonObject> processes = processes();
                return processes.size() == 2
                        && processes.stream()
                                .map(process -> objects(process, "links"))
                                .allMatch(links -> links.size() >= 2
                                        && links.stream()
                                                .noneMatch(link ->
                                                        objects(link, "streams").isEmpty()));
            });
            assertThat(braid(variables(), "stat").out()).hasLineCount(2).contains(" on the wire).");
            JsonObject link = objects(processes().get(0), "links").get(0);
            assertThat(objects(link, "streams").get(0).get("interface").getAsString())
                    .isEqualTo("lo");

            driver.process.descendants().forEach(ProcessHandle::destroyForcibly);
        }
        CliProcess.await("the sweep", () -> processes().isEmpty());
        assertThat(files()).isEmpty();
    }

    @Test
    void shouldSeeAProcessOfAnotherContainerThatHasTheSamePid() throws Exception {
        String asPidOne = "unshare --pid --kill-child --mount-proc ";
        Needs.that(CliProcess.shell(asPidOne + "true").status() == 0, "process namespaces need root");
        String braid = "exec env BRAID_STATS_DIR='" + folder + "' " + asPidOne + "'" + CliProcess.BRAID + "' ";
        String server = "ip link set lo up && " + braid + "reducer --listen 127.0.0.1:9400";
        try (CliProcess job =
                new CliProcess(Map.of("BRAID_JOB_SECRET", "stat"), List.of("unshare", "--net", "sh", "-c", server))) {
            CliProcess.await(
                    "the other pid 1",
                    () -> CliProcess.shell(braid + "stat --links").out().contains("\npid 1 "));
        }
    }

    @Test
    void shouldSayThatARunningProcessIsOfAnotherRelease() throws Exception {
        StatsFolder own = StatsFolder.candidates(Config.of(variables())).get(0);
        own.prepare();
        Path file = own.path().resolve("4711-0.counters");
        long firstReleasesMagic = 0x4252_4149_4453_0001L;
        try (FileChannel counters = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            counters.lock();
            counters.write(
                    ByteBuffer.allocate(1 << 16).order(ByteOrder.nativeOrder()).putLong(0, firstReleasesMagic));

            CliProcess.Result table = braid(variables(), "stat").assertStatus(0);
            CliProcess.Result metrics =
                    braid(variables(), "stat", "--prometheus").assertStatus(0);

            assertThat(table.out()).contains("the release that the job runs on").doesNotContain("No running process");
            assertThat(metrics.out()).contains("braid_processes 0");
            assertThat(List.of(table.err(), metrics.err()))
                    .allSatisfy(err -> assertThat(err).contains(file + ": not a counters file of this release"));
        }
    }

    @Test
    void shouldLogThePluginsTotalsAndRunWithoutAFile() throws Exception {
        Map<String, String> variables = Map.of("BRAID_STATS_DIR", "/dev/null", "NCCL_DEBUG", "INFO");

        String log = CliProcess.driver(variables, "idle", "--seconds", "2")
                .finish()
                .assertStatus(0)
                .err();

        assertThat(log).contains("'braid stat' will not see this process", "totals: links_opened=");
    }

    @Test
    void shouldRepeatInWatchModeUntilItsReaderLeaves() throws Exception {
        assertThat(CliProcess.shell("\"$braid\" stat --watch --json -i 100ms | head -n 3")
                        .out()
                        .lines())
                .hasSize(3)
                .allMatch(line -> line.startsWith("{\"time_ms\":"));
    }

    private Map<String, String> variables() {
        return Map.of("BRAID_STATS_DIR", folder.toString());
    }

    private List<JsonObject> processes() throws Exception {
        return objects(braid(variables(), "stat", "--json").assertStatus(0).json(), "processes");
    }

    private Map<String, Long> pidsByRank() throws Exception {
        Map<String, Long> pids = new HashMap<>();
        processes()
                .forEach(process -> pids.put(
                        process.get("rank").toString(), process.get("pid").getAsLong()));
        return pids;
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile).toList();
        }
    }
}
