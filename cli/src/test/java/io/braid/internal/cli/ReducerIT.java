package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.objects;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.Settings;
import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import io.braid.testing.Certificates;
import io.braid.testing.Ranks;
import io.braid.testing.Slow;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Servers as processes of their own, with the ranks as threads of this one. */
class ReducerIT {
    private static final Map<String, String> SECRET = Map.of("BRAID_JOB_SECRET", "a secret");

    private final List<CliProcess> servers = new ArrayList<>();

    @TempDir
    Path folder;

    @AfterEach
    void stop() throws IOException {
        for (CliProcess server : servers) {
            server.close();
        }
    }

    @Test
    void shouldRefuseToAdmitEverybodyAndToShareAPort() throws Exception {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String address = "127.0.0.1:" + taken.getLocalPort();

            assertThat(braid("reducer", "--listen", address).assertStatus(2).err())
                    .contains("BRAID_JOB_SECRET", "BRAID_TLS_CERT");
            assertThat(braid(SECRET, "reducer", "--listen", address)
                            .assertStatus(2)
                            .err())
                    .contains(address, "give a free port");
        }
    }

    @Test
    void shouldNameAnAddressThatIsNotThisHosts() throws Exception {
        assertThat(braid(SECRET, "reducer", "--listen", "203.0.113.77:9400")
                        .assertStatus(2)
                        .err())
                .contains("203.0.113.77:9400", "no interface has that address", "0.0.0.0");
    }

    @Test
    void shouldTurnCollNetOnOnlyWithServers() throws Exception {
        assertThat(braid(Map.of("BRAID_REDUCERS", "127.0.0.1:1"), "env").out())
                .contains("export NCCL_COLLNET_ENABLE=1");
        assertThat(braid(Map.of("BRAID_REDUCERS", " "), "env").out()).doesNotContain("COLLNET");
    }

    @Test
    @Slow
    void shouldServeByCertificateAloneShowInStatAndKeepNothingOfAJob() throws Exception {
        Settings settings = start(1, Certificates.shared());
        Map<String, String> stats = Map.of("BRAID_STATS_DIR", folder.toString());
        long idleSockets = sockets(servers.get(0));

        Ranks.run(2, settings, world -> {
            assertExactSum(world);
            if (world.rank() == 0) {
                CliProcess.await(
                        "the ranks' links",
                        () -> braid(stats, "stat", "--json").out().contains("rank 1 of group"));
                CliProcess.await(
                        "the server's load",
                        () -> hasMetrics(stats, "groups 1", "input_bytes_total " + (8 << 20), "memory_bytes 7\\d{6}"));
            }
            world.barrier();
        });

        CliProcess.await("the end of the links", () -> sockets(servers.get(0)) == idleSockets);
        CliProcess.await(
                "the end of the links' counters",
                () -> objects(
                                objects(braid(stats, "stat", "--json").json(), "processes")
                                        .get(0),
                                "links")
                        .isEmpty());
        assertLogsInTime("has ended after " + (8 << 20) + " bytes");
        CliProcess.await("an idle server", () -> hasMetrics(stats, "groups 0", "memory_bytes 0"));
    }

    @Test
    @Slow
    void shouldFollowItsSecretsFileAndLetTheDoctorTellAnotherSecret() throws Exception {
        Path file = Files.writeString(folder.resolve("secret"), "the first");
        String server = start(1, Map.of("BRAID_JOB_SECRET_FILE", file.toString()))
                .toMap()
                .get("BRAID_REDUCERS");

        Files.writeString(file, "the second");
        assertLogsInTime("BRAID_JOB_SECRET_FILE has changed");

        assertThat(braid(Map.of("BRAID_REDUCERS", server, "BRAID_JOB_SECRET", "the first"), "doctor", "--json")
                        .out())
                .contains("cannot reach 1 of 1 reduction server: " + server + " (it has another secret");
    }

    @Test
    @Slow
    void shouldGoOnWhenOneServerIsKilledAndAnotherFreezes() throws Exception {
        Ranks.run(3, start(3, SECRET).with("BRAID_PEER_TIMEOUT", "3s"), world -> {
            for (int round = 0; round < 3; round++) {
                if (world.rank() == 0 && round > 0) {
                    CliProcess.shell("kill -" + (round == 1 ? "KILL " : "STOP ")
                                    + servers.get(round).process.pid())
                            .assertStatus(0);
                }
                assertExactSum(world);
            }
        });

        // The last server has summed the last round's 12.6 MB, but for the few pieces that came before the freeze.
        assertLogsInTime("has ended after 1[12]\\d{6} bytes");
    }

    /** The first server hears of a group's end only after its ranks have left. */
    private void assertLogsInTime(String regex) throws Exception {
        CliProcess server = servers.get(0);
        try {
            CliProcess.await(
                    regex, () -> Pattern.compile(regex).matcher(server.err()).find());
        } catch (AssertionError late) {
            throw new AssertionError("the server logged: " + server.err(), late);
        }
    }

    /** Returns the settings of a job that uses the servers. */
    private Settings start(int count, Map<String, String> admission) throws Exception {
        Map<String, String> variables = new HashMap<>(admission);
        variables.put("BRAID_STATS_DIR", folder.toString());
        List<String> addresses = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            addresses.add("127.0.0.1:" + Ranks.freePort());
            servers.add(CliProcess.start(variables, "reducer", "--listen", addresses.get(i)));
        }
        for (CliProcess server : servers) {
            CliProcess.await("a server", () -> server.out().contains("listening"));
        }
        Settings settings =
                Ranks.on("epoll").with("BRAID_REDUCERS_MIN", "1").with("BRAID_REDUCERS", String.join(",", addresses));
        for (Map.Entry<String, String> entry : admission.entrySet()) {
            settings = settings.with(entry.getKey(), entry.getValue());
        }
        return settings;
    }

    /** Each of the samples is a metric's name without its prefix, and a pattern for its value. */
    private static boolean hasMetrics(Map<String, String> stats, String... samples) throws Exception {
        String text = braid(stats, "stat", "--prometheus").out();
        return Stream.of(samples)
                .map(sample -> Pattern.compile("braid_reducer_" + sample.replace(" ", "\\{.*} ") + "\n"))
                .allMatch(pattern -> pattern.matcher(text).find());
    }

    private static long sockets(CliProcess server) throws IOException {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/" + server.process.pid() + "/fd"))) {
            return descriptors.filter(ReducerIT::isSocket).count();
        }
    }

    private static boolean isSocket(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString().startsWith("socket:");
        } catch (IOException closed) {
            return false;
        }
    }

    private static void assertExactSum(Communicator world) {
        float[] data = new float[1 << 20];
        float[] expected = new float[data.length];
        for (int i = 0; i < data.length; i++) {
            data[i] = i + world.rank();
            expected[i] = i * world.size() + world.size() * (world.size() - 1) / 2f;
        }
        world.allReduce(data, ReduceOp.SUM);
        assertThat(Arrays.mismatch(data, expected)).isEqualTo(-1);
    }
}
