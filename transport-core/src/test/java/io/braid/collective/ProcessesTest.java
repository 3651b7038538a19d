package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Await;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Ranks;
import io.braid.testing.Slow;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranks as processes: under each launcher's variables, and killed or frozen. */
class ProcessesTest {
    private final List<Process> ranks = new ArrayList<>();

    @TempDir
    Path folder;

    @AfterEach
    void killLeftovers() {
        ranks.forEach(Process::destroyForcibly);
    }

    @OnBothSockets
    @Slow
    void shouldNameAKilledRankOnEveryOtherWithoutWaitingForThePeerTimeout(String sockets) throws Exception {
        int size = sockets.equals("epoll") ? 5 : 3;
        int idle = size == 5 ? 1 : -1;
        startJob(
                size,
                rank -> rank == idle ? "idle" : "loop",
                Map.of("BRAID_SOCKETS", sockets.equals("jdk") ? "jdk" : "auto"));
        long killedMs = System.currentTimeMillis();
        ranks.get(0).destroyForcibly();

        for (int rank = 1; rank < size; rank++) {
            String output = finalOutput(rank);
            assertThat(output).contains(size == 5 ? "survivors [1, 2, 3, 4]" : "survivors [1, 2]");
            assertThat(timeOfLoss(output, 0) - killedMs).as(output).isLessThan(Await.DEADLINE.toMillis());
        }
    }

    @Test
    @Slow
    void shouldWaitForAFrozenRankUntilThePeerTimeoutAndLeaveItOutWhenItWakes() throws Exception {
        startJob(3, rank -> "loop", Map.of("BRAID_PEER_TIMEOUT", "4s"));
        long frozenMs = System.currentTimeMillis();
        Program.run(0, Map.of(), "sh", "-c", "kill -STOP " + ranks.get(1).pid());

        for (int rank : new int[] {0, 2}) {
            String output = finalOutput(rank);
            assertThat(timeOfLoss(output, 1) - frozenMs).as(output).isGreaterThan(2500);
            assertThat(output).contains("survivors [0, 2]");
        }

        Program.run(0, Map.of(), "sh", "-c", "kill -CONT " + ranks.get(1).pid());

        assertThat(ranks.get(1).waitFor()).isOne();
        assertThat(log(1)).content().contains("shrink failed").doesNotContain("survivors");
    }

    @ParameterizedTest
    @CsvSource({"KILL, auto, 0, survivors [5]", "STOP, auto, 1, BRAID_MIN_RANKS=1", "STOP, 1, 0, survivors [5]"})
    @Slow
    void shouldLetOneRankGoOnIfTheOthersDiedOrItsUserAllowsIt(String signal, String least, int status, String says)
            throws Exception {
        String timeout = signal.equals("KILL") ? "2min" : "4s";
        startJob(6, rank -> "loop", Map.of("BRAID_PEER_TIMEOUT", timeout, "BRAID_MIN_RANKS", least));

        String ids = ranks.stream().limit(5).map(rank -> " " + rank.pid()).collect(Collectors.joining());
        Program.run(0, Map.of(), "sh", "-c", "kill -" + signal + ids);

        assertThat(ranks.get(5).waitFor()).as(Files.readString(log(5))).isEqualTo(status);
        assertThat(log(5)).content().contains(says);
    }

    @Test
    void shouldLetAProgramsOwnShutdownHookCommunicateAfterSigterm() throws Exception {
        startJob(2, rank -> "hook", Map.of());

        ranks.forEach(Process::destroy);

        for (int rank = 0; rank < 2; rank++) {
            assertThat(ranks.get(rank).waitFor()).isEqualTo(143);
            assertThat(log(rank)).content().contains("agreed in the hook on [0, 1]");
        }
    }

    @Test
    void shouldTakeTheEndOfARankThatCommunicatedInItsHookForADepartureAndNotADeath() throws Exception {
        startJob(2, rank -> rank == 0 ? "last-send" : "late-receive", Map.of());

        assertThat(finalOutput(0)).contains("agreed in the hook on [0, 1]");
        ranks.get(1).getOutputStream().close();

        assertThat(finalOutput(1)).contains("received 42", "rank 0 closed its communicator or exited");
    }

    @Test
    void shouldJoinUnderTorchrunWhoseStoreHoldsTheMasterPort() throws Exception {
        try (ServerSocket store = new ServerSocket(Ranks.freePort() - 1, 1, InetAddress.getLoopbackAddress())) {
            for (int rank : new int[] {1, 0}) {
                start(
                        java("once"),
                        Map.of(
                                "RANK",
                                "" + rank,
                                "WORLD_SIZE",
                                "2",
                                "MASTER_ADDR",
                                "localhost",
                                "MASTER_PORT",
                                "" + store.getLocalPort()));
            }
            assertThat(finalOutput(0) + finalOutput(1)).contains("rank 0 of 2 has sum 3.0", "rank 1 of 2 has sum 3.0");
        }
    }

    @Test
    void shouldJoinUnderSlurmsVariables() throws Exception {
        String jobId = String.valueOf(ProcessHandle.current().pid());
        for (int rank = 0; rank < 2; rank++) {
            start(
                    java("once"),
                    Map.of(
                            "SLURM_PROCID",
                            "" + rank,
                            "SLURM_STEP_NUM_TASKS",
                            "2",
                            "SLURM_STEP_NODELIST",
                            "localhost",
                            "SLURM_JOB_ID",
                            jobId,
                            "SLURM_STEP_ID",
                            "0"));
        }
        assertThat(finalOutput(0) + finalOutput(1)).contains("rank 0 of 2 has sum 3.0", "rank 1 of 2 has sum 3.0");
    }

    @Test
    void shouldJoinUnderTheRealMpirun() throws Exception {
        Needs.that(Files.isExecutable(Path.of("/usr/bin/mpirun.openmpi")), "Open MPI (openmpi-bin) is not installed");
        List<String> command = new ArrayList<>(List.of(
                "/usr/bin/mpirun.openmpi",
                "--allow-run-as-root",
                "--oversubscribe",
                "--mca",
                "oob_tcp_if_include",
                "lo",
                "--mca",
                "plm",
                "isolated",
                "-n",
                "3"));
        command.addAll(java("once"));
        assertThat(Program.run(0, Map.of(), command.toArray()))
                .contains("rank 0 of 3 has sum 6.0", "rank 1 of 3 has sum 6.0", "rank 2 of 3 has sum 6.0");
    }

    @Test
    void shouldKeepTwoJobsOfTheRealMpiexecApartInsideOneSlurmStep() throws Exception {
        Needs.that(Files.isExecutable(Path.of("/usr/bin/mpiexec.mpich")), "MPICH (mpich) is not installed");
        for (int job = 0; job < 2; job++) {
            List<String> command = new ArrayList<>(List.of(
                    "/usr/bin/mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost", "-iface", "lo", "-n", "2"));
            command.addAll(java("once"));
            start(command, Map.of("SLURM_PROCID", "0", "SLURM_STEP_NUM_TASKS", "1", "SLURM_JOB_ID", "7"));
        }
        for (int job = 0; job < 2; job++) {
            assertThat(finalOutput(job)).contains("rank 0 of 2 has sum 3.0", "rank 1 of 2 has sum 3.0");
        }
    }

    /** As Kubernetes operators set the variables. The firewall lets rank 0 open no connection but the group's own. */
    @Test
    void shouldJoinWhenOnlyRankZeroCallsItselfLocalhostAndCannotDialBack() throws Exception {
        Needs.that("root".equals(System.getProperty("user.name")), "network namespaces need root");
        Path netlab = Path.of(System.getProperty("braid.root"), "bench", "netlab");
        String lab = "master" + ProcessHandle.current().pid();
        Program.run(0, Map.of("LAB_NAME", lab), netlab, "up", "open");
        try {
            String rules = "table inet f { chain in { type filter hook input priority 0;"
                    + " tcp flags == syn tcp dport != 7000 drop; }; }";
            Program.run(0, Map.of(), "ip", "netns", "exec", lab + "-b", "nft", rules);
            for (int rank = 0; rank < 2; rank++) {
                List<String> command = new ArrayList<>(List.of("ip", "netns", "exec", lab + (rank == 0 ? "-a" : "-b")));
                command.addAll(java("once"));
                start(
                        command,
                        Map.of(
                                "RANK", "" + rank,
                                "WORLD_SIZE", "2",
                                "MASTER_ADDR", rank == 0 ? "localhost" : "10.213.0.1",
                                "MASTER_PORT", "23456",
                                "BRAID_JOB_SECRET", lab,
                                "BRAID_PORT_RANGE", "7000-7000",
                                "BRAID_JOIN_TIMEOUT", "1min",
                                "NCCL_SOCKET_IFNAME", ""));
            }
            assertThat(finalOutput(0)).contains("rank 0 of 2 has sum 3.0");
            assertThat(finalOutput(1)).contains("rank 1 of 2 has sum 3.0");
        } finally {
            Program.run(0, Map.of("LAB_NAME", lab), netlab, "down");
        }
    }

    @Test
    void shouldSpanTwoHostsWhenTheFirstResolvesItsOwnNameToLoopback() throws Exception {
        Needs.that("root".equals(System.getProperty("user.name")), "network namespaces need root");
        Path netlab = Path.of(System.getProperty("braid.root"), "bench", "netlab");
        String lab = "ranks" + ProcessHandle.current().pid();
        Program.run(0, Map.of("LAB_NAME", lab), netlab, "up", "open");
        try {
            for (int rank = 0; rank < 3; rank++) {
                Path hosts = Files.writeString(
                        folder.resolve("hosts" + rank), (rank < 2 ? "127.0.1.1" : "10.213.0.1") + " node1\n");
                List<String> command = new ArrayList<>(List.of("ip", "netns", "exec", lab + (rank < 2 ? "-a" : "-b")));
                command.addAll(java("once"));
                start(
                        command,
                        Map.of(
                                "BRAID_RANK",
                                "" + rank,
                                "BRAID_WORLD_SIZE",
                                "3",
                                "BRAID_RENDEZVOUS",
                                "node1:29400",
                                "BRAID_JOB_SECRET",
                                lab,
                                "NCCL_SOCKET_IFNAME",
                                "",
                                "JDK_JAVA_OPTIONS",
                                "-Djdk.net.hosts.file=" + hosts));
            }
            for (int rank = 0; rank < 3; rank++) {
                assertThat(finalOutput(rank)).contains("rank " + rank + " of 3 has sum 6.0");
            }
        } finally {
            Program.run(0, Map.of("LAB_NAME", lab), netlab, "down");
        }
    }

    /** Returns once every rank is in its loop. */
    private void startJob(int size, IntFunction<String> modes, Map<String, String> settings) throws Exception {
        Map<String, String> variables = new HashMap<>(settings);
        variables.put("BRAID_WORLD_SIZE", "" + size);
        variables.put("BRAID_LOCAL_SIZE", "" + size);
        variables.put("BRAID_RENDEZVOUS", "127.0.0.1:" + Ranks.freePort());
        for (int rank = 0; rank < size; rank++) {
            variables.put("BRAID_RANK", "" + rank);
            start(java(modes.apply(rank)), variables);
        }
        for (int rank = 0; rank < size; rank++) {
            while (!Files.readString(log(rank)).contains("has sum")) {
                assertThat(ranks.get(rank).isAlive())
                        .as(Files.readString(log(rank)))
                        .isTrue();
                Thread.sleep(50);
            }
        }
    }

    private void start(List<String> command, Map<String, String> variables) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log(ranks.size()).toFile());
        builder.environment().putAll(variables);
        ranks.add(builder.start());
    }

    private static List<String> java(String mode) {
        return List.of(
                Program.JAVA,
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx64m",
                "-cp",
                System.getProperty("java.class.path"),
                RankMain.class.getName(),
                mode);
    }

    private Path log(int index) {
        return folder.resolve(index + ".log");
    }

    private String finalOutput(int index) throws Exception {
        int status = ranks.get(index).waitFor();
        String output = Files.readString(log(index));
        assertThat(status).as(output).isZero();
        return output;
    }

    private static long timeOfLoss(String output, int lostRank) {
        Matcher loss = Pattern.compile("lost rank " + lostRank + " at ([0-9]+) .* failed: rank " + lostRank + " ")
                .matcher(output);
        assertThat(loss.find()).as(output).isTrue();
        assertThat(output.substring(loss.end()).lines().findFirst().orElseThrow())
                .as("one cure, and no brackets within brackets")
                .containsOnlyOnce("Read the")
                .doesNotContainPattern("\\([^)]*\\(");
        return Long.parseLong(loss.group(1));
    }
}
