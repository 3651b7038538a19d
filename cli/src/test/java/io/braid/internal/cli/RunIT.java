package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.shell;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.cli.CliProcess.Result;
import io.braid.testing.Ranks;
import io.braid.testing.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunIT {
    /** A rank fails at its first start, waits for ever as a newcomer, and succeeds in a new job. */
    private static final String FAIL_ONCE = "cd \"$1\"; if [ -n \"$BRAID_JOIN\" ]; then sleep 300;"
            + " elif [ -e $RANK ]; then echo afresh; else touch $RANK; exit 7; fi";

    @Test
    void shouldTellEachRankItsPlaceInAJobOfSeveralNodes() throws Exception {
        String script = "echo $BRAID_RANK/$BRAID_WORLD_SIZE $BRAID_LOCAL_RANK/$BRAID_LOCAL_SIZE $RANK/$WORLD_SIZE"
                + " $LOCAL_RANK/$LOCAL_WORLD_SIZE $BRAID_RENDEZVOUS $MASTER_ADDR $MASTER_PORT $NCCL_NET; printf oh >&2";

        Result result = braid(
                "run", "-n", "2", "--nodes", "3", "--node-rank", "1", "--rendezvous", "[::1]:7000", "sh", "-c", script);

        assertThat(result.assertStatus(0).out().lines())
                .containsExactlyInAnyOrder(
                        "[2] 2/6 0/2 2/6 0/2 [::1]:7000 ::1 7001 Braid",
                        "[3] 3/6 1/2 3/6 1/2 [::1]:7000 ::1 7001 Braid");
        assertThat(result.err()).contains("[2] oh\n", "[3] oh\n");
    }

    @Test
    void shouldRunASourceFileThatUsesTheLibrary(@TempDir Path folder) throws Exception {
        Path program = Files.writeString(folder.resolve("Sum.java"), """
                import io.braid.collective.*;
                public class Sum {
                    public static void main(String[] args) {
                        try (Communicator world = Communicator.fromEnvironment()) {
                            float[] data = {world.rank() + 1};
                            world.allReduce(data, ReduceOp.SUM);
                            world.barrier();
                            System.out.println(data[0]);
                        }
                    }
                }
                """);

        Result result = braid("run", "-n", "3", "--", CliProcess.JAVA, program.toString());

        assertThat(result.assertStatus(0).out().lines()).containsExactlyInAnyOrder("[0] 6.0", "[1] 6.0", "[2] 6.0");
    }

    @Test
    void shouldPassArgumentsAndInputUntouchedInAnyLocale() throws Exception {
        Result result = shell("word=$(printf 'caf\\303\\251 it'\\''s $HOME'); echo typed | LC_ALL=C \"$braid\" run"
                + " --no-prefix sh -c 'printf \"<%s>\" \"$@\"; cat' sh \"$word\" '' @file --help");

        assertThat(result.assertStatus(0).out()).isEqualTo("<caf\u00e9 it's $HOME><><@file><--help>typed\n");
    }

    @Test
    @Slow
    void shouldStopTheOthersTenSecondsAfterAFailureUnlessToldToKeepGoing() throws Exception {
        String script = "case $RANK in 0) sleep %d; echo survived;; 1) exit 7;; 2) sleep 4; echo saved; exit 9;; esac";
        try (CliProcess patient =
                CliProcess.start(Map.of(), "run", "-n3", "--keep-going", "sh", "-c", script.formatted(12))) {
            Result stopped = braid("run", "-n", "3", "sh", "-c", script.formatted(100));

            assertThat(stopped.assertStatus(7).out()).isEqualTo("[2] saved\n");
            assertThat(stopped.err()).contains("rank 1 ended with status 7", "stopping rank 0");
            assertThat(patient.finish().assertStatus(7).out()).contains("[0] survived");
        }
    }

    @ParameterizedTest
    @CsvSource({"KILL, 137, :", "TERM, 143, trap \"\" TERM"})
    void shouldTakeRanksAndTheirChildrenAlongWhenItEnds(String signal, int status, String prelude) throws Exception {
        String script = prelude + "; sleep 300 & echo $$; echo $!; wait";
        try (CliProcess job = CliProcess.start(Map.of(), "run", "-n", "2", "--no-prefix", "sh", "-c", script)) {
            CliProcess.await("four ids", () -> job.out().lines().count() == 4);
            List<String> ids = job.out().lines().toList();

            shell("kill -s " + signal + " " + job.process.pid()).assertStatus(0);

            job.finish().assertStatus(status);
            CliProcess.await("their end", () -> ids.stream().noneMatch(RunIT::isRunning));
        }
    }

    @Test
    void shouldRestartAFailedRankToJoinAndReportWhatWasAsked(@TempDir Path first, @TempDir Path second)
            throws Exception {
        String script = "cd \"$1\"; if [ $RANK = 1 ]; then until [ -e again ]; do sleep 0.1; done;"
                + " elif [ -n \"$BRAID_JOIN\" ]; then touch again; exit $2; else exit 7; fi";

        Result replaced = braid("run", "-n2", "--max-restarts=1", "sh", "-c", script, "sh", first.toString(), "0");
        Result failedAgain = braid("run", "-n2", "--max-restarts=1", "sh", "-c", script, "sh", second.toString(), "8");
        Result survived = braid("run", "-n2", "--allow-failures", "sh", "-c", "exit $RANK");

        assertThat(failedAgain.assertStatus(8).err()).containsOnlyOnce("starting rank 0 again");
        replaced.assertStatus(0);
        survived.assertStatus(0);
    }

    @Test
    void shouldStartAfreshWhenNoRankIsLeftToJoin(@TempDir Path folder) throws Exception {
        Result job = braid("run", "-n2", "--max-restarts=1", "sh", "-c", FAIL_ONCE, "sh", folder.toString());

        assertThat(job.assertStatus(0).out()).contains("[0] afresh", "[1] afresh");
    }

    @Test
    void shouldStartAfreshWhenARankFailsBeforeTheFirstGroupHasFormed(@TempDir Path folder) throws Exception {
        String waits =
                "if [ $RANK = 0 ] && [ ! -e \"$1/0\" ]; then touch \"$1/0\" \"$BRAID_HOSTS_FILE\"; sleep 300; fi; ";

        Result job = braid("run", "-n2", "--max-restarts=1", "sh", "-c", waits + FAIL_ONCE, "sh", folder.toString());

        assertThat(job.assertStatus(0).out()).contains("[0] afresh", "[1] afresh");
    }

    @Test
    void shouldStartAfreshOnAllNodesTogether(@TempDir Path folder) throws Exception {
        int port = Ranks.freePort();
        try (CliProcess first = startNode(0, port, FAIL_ONCE, folder);
                CliProcess second = startNode(1, port, FAIL_ONCE, folder)) {
            assertThat(first.finish().assertStatus(0).out()).contains("[0] afresh");
            assertThat(second.finish().assertStatus(0).out()).contains("[1] afresh");
        }
    }

    @Test
    void shouldTellARestartedRankTheJobsHostsAndStopItOnceTheJobHasEnded(@TempDir Path folder) throws Exception {
        String script = "cd \"$1\"; if [ $RANK = 0 ]; then until [ -e again ]; do sleep 0.1; done; sleep 3;"
                + " elif [ -n \"$BRAID_JOIN\" ]; then echo $BRAID_JOIN_HOSTS; touch again; sleep 300;"
                + " else printf 'one\\ntwo\\n' > \"$BRAID_HOSTS_FILE\"; exit 7; fi";
        int port = Ranks.freePort();
        try (CliProcess first = startNode(0, port, script, folder);
                CliProcess second = startNode(1, port, script, folder)) {
            Result waited = second.finish().assertStatus(0);

            assertThat(waited.out()).contains("[1] one,two");
            assertThat(waited.err()).contains("there is no job left to join").doesNotContain("afresh");
            first.finish().assertStatus(0);
        }
    }

    @Test
    void shouldKeepAnExportedRendezvous() throws Exception {
        Map<String, String> exported = Map.of("BRAID_RENDEZVOUS", "127.0.0.1:29500");
        try (CliProcess job = CliProcess.start(exported, "run", "sh", "-c", "echo $BRAID_RENDEZVOUS $MASTER_PORT")) {
            assertThat(job.finish().assertStatus(0).out()).contains("127.0.0.1:29500 29501");
        }
    }

    /** The launchers meet at {@code port}; these ranks open none. */
    private static CliProcess startNode(int node, int port, String script, Path folder) throws Exception {
        return CliProcess.start(
                Map.of("BRAID_JOB_SECRET", "a secret of this test"),
                "run",
                "--nodes=2",
                "--node-rank=" + node,
                "--rendezvous=127.0.0.1:" + (port - 2),
                "--max-restarts=1",
                "sh",
                "-c",
                script,
                "sh",
                folder.toString());
    }

    @Test
    void shouldKillRanksThatOutlastTheGracePeriodAndNoOthers() throws Exception {
        String script = "trap '[ $RANK = 0 ] || sleep 4; echo saved; exit' TERM; echo ready; sleep 300 & wait";
        try (CliProcess job = CliProcess.start(Map.of(), "run", "-n2", "--grace-period=1s", "sh", "-c", script)) {
            CliProcess.await("the ranks", () -> job.out().lines().count() == 2);

            shell("kill " + job.process.pid());

            assertThat(job.finish().assertStatus(143).out())
                    .contains("[0] saved")
                    .doesNotContain("[1] saved");
        }
    }

    @Test
    void shouldPassACheckpointSignalOnAndKeepRunning() throws Exception {
        String script = "trap 'echo saved; exit 0' USR1; echo ready; sleep 300 & wait";
        try (CliProcess job = CliProcess.start(Map.of(), "run", "sh", "-c", script)) {
            CliProcess.await("the rank", () -> job.out().contains("ready"));
            shell("kill -s USR1 " + job.process.pid());
            assertThat(job.finish().assertStatus(0).out()).contains("[0] saved");
        }
    }

    @Test
    void shouldEndWhenNobodyReadsItsOutput() throws Exception {
        assertThat(shell("\"$braid\" run yes | head -n 1").out()).isEqualTo("[0] y\n");
    }

    @Test
    @Slow
    void shouldObeyASignalWhileItsReaderTakesNothing() throws Exception {
        Process job = new ProcessBuilder(CliProcess.BRAID, "run", "yes").start();
        try {
            CliProcess.await("output", () -> job.getInputStream().available() > 0);
            shell("sleep 1; kill " + job.pid());
            CliProcess.await("its end", () -> !job.isAlive());
            assertThat(job.exitValue()).isEqualTo(143);
        } finally {
            job.destroyForcibly();
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "run no-such-program | 127 | cannot run 'no-such-program'",
                "run -n 0 true | 2 | use 1 to 1024",
                "run --nodes 2 true | 2 | needs --node-rank",
                "run --nodes 2 --node-rank 0 --rendezvous 0.0.0.0:7000 --max-restarts 1 true | 2 | export BRAID_JOB_SECRET=",
                "run --rendezvous ::1 true | 2 | [IPV6]:PORT",
                "perf -g 1024 -e 64G | 2 | no memory for two buffers",
                "doktor | 2 | braid doctor"
            })
    void shouldRefuseWithTheCure(String arguments, int status, String message) throws Exception {
        assertThat(braid(arguments.split(" ")).assertStatus(status).err()).contains(message);
    }

    @Test
    void shouldActivateAShellOnceHoweverOftenItIsAsked() throws Exception {
        Result result = shell("export LD_LIBRARY_PATH=\"/opt/it's \\$here\"; eval \"$(\"$braid\" env)\";"
                + " eval \"$(\"$braid\" env)\"; printenv NCCL_NET NCCL_NET_PLUGIN LD_LIBRARY_PATH");

        assertThat(result.assertStatus(0).out().lines())
                .containsExactly("Braid", "braid", CliProcess.HOME.toRealPath() + "/lib:/opt/it's $here");
    }

    /** A zombie that no parent collects, as in a container with no init, has ended too. */
    private static boolean isRunning(String pid) {
        try {
            return !Files.readString(Path.of("/proc", pid, "stat")).contains(") Z ");
        } catch (IOException e) {
            return false;
        }
    }
}
