package io.braid.internal.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Settings;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.Communicator;
import io.braid.collective.Exchange;
import io.braid.collective.RankLostException;
import io.braid.internal.config.Config;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import io.braid.testing.Certificates;
import io.braid.testing.Descriptors;
import io.braid.testing.Ranks;
import io.braid.testing.Variables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RendezvousTest {
    private int port;

    @BeforeEach
    void choosePort() throws IOException {
        port = Ranks.freePort();
    }

    @Test
    void shouldGatherTextsFromRanksThatStartInAnyOrder() throws Exception {
        String large = "é".repeat(RendezvousMessage.MAX_TEXT_BYTES / 2);
        Ranks.each(4, rank -> {
            Thread.sleep(rank == 0 ? 200 : rank == 2 ? 400 : 0);
            try (Rendezvous rendezvous = join(settings(rank, 4))) {
                assertThat(rendezvous.allGather("r" + rank)).containsExactly("r0", "r1", "r2", "r3");
                assertThatThrownBy(() -> rendezvous.allGather(large + "x")).hasMessageContaining("not 65537");
                assertThat(rendezvous.allGather(rank == 1 ? "" : large)).containsExactly(large, "", large, large);
                assertThat(rendezvous.devices().get(0).address().isLoopbackAddress())
                        .isTrue();
            }
        });
    }

    @Test
    void shouldFormOneGroupAfterAnotherOnTheSamePort() throws Exception {
        Ranks.each(3, rank -> {
            for (int round = 0; round < 3; round++) {
                try (Communicator world = Communicator.fromSettings(settings(rank, 3))) {
                    assertThat(world.allGather(rank)).containsExactly(0, 1, 2);
                }
            }
        });
    }

    @Test
    void shouldListTheMissingRanksOnEveryRankThatCame() throws Exception {
        int[] present = {0, 1, 3};
        Ranks.each(
                3,
                index -> assertThatThrownBy(() -> join(
                                settings(present[index], 7).with("BRAID_JOIN_TIMEOUT", index == 1 ? "2s" : "1min")))
                        .isInstanceOf(WaitTimeoutException.class)
                        .hasMessageContainingAll("ranks 2, 4-6 of 7 did not arrive", "BRAID_JOIN_TIMEOUT"));
    }

    @Test
    void shouldSayWhenRankZeroIsMissing() {
        assertThatThrownBy(() -> join(settings(1, 2).with("BRAID_JOIN_TIMEOUT", "200ms")))
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContaining("rank 0 did not open the rendezvous 127.0.0.1:" + port);
    }

    @Test
    void shouldKeepAnotherJobOut() throws Exception {
        Ranks.each(2, rank -> {
            if (rank == 1) {
                assertThatThrownBy(() -> join(settings(1, 2).with("BRAID_JOB_SECRET", "another")))
                        .isInstanceOf(UsageException.class)
                        .hasMessageContaining("another job secret");
            }
            try (Rendezvous rendezvous = join(settings(rank, 2))) {
                assertThat(rendezvous.allGather("ours")).containsExactly("ours", "ours");
            }
        });
    }

    @Test
    void shouldAdmitOnlyRanksWithBothACertificateAndTheSecretOfAFile(@TempDir Path folder) throws Exception {
        Path foreign = Certificates.write(folder.resolve("foreign"), Duration.ofDays(1));
        Path secret = Files.writeString(folder.resolve("secret"), "sesame\r\n");
        Ranks.each(2, rank -> {
            Settings own = Variables.apply("TLS", settings(rank, 2));
            if (rank == 1) {
                Map.of(
                                settings(1, 2),
                                "it requires TLS",
                                own.with("BRAID_TLS_CERT", "" + foreign).with("BRAID_TLS_KEY", "" + foreign),
                                "rejects this process's certificate",
                                own.with("BRAID_JOB_SECRET", "another"),
                                "another job secret")
                        .forEach((wrong, cause) -> assertThatThrownBy(() -> join(wrong))
                                .isInstanceOf(UsageException.class)
                                .hasMessageContaining(cause));
                own = own.with("BRAID_JOB_SECRET", "").with("BRAID_JOB_SECRET_FILE", "" + secret);
            }
            try (Communicator world = Communicator.fromSettings(own)) {
                assertThat(world.allGather(rank)).containsExactly(0, 1);
            }
        });
    }

    @Test
    void shouldRefuseTwoProcessesOfOneRankAndSizesThatDiffer() throws Exception {
        Ranks.each(
                3,
                index -> assertThatThrownBy(() -> join(settings(Math.min(index, 1), 3)))
                        .hasMessageContaining("two processes say that they are rank 1"));
        Ranks.each(
                2,
                rank -> assertThatThrownBy(() -> join(settings(rank, 2 + rank)))
                        .hasMessageContainingAll("rank 1 says that the job has 3 ranks", "BRAID_WORLD_SIZE=2"));
    }

    @Test
    void shouldNameARankThatLeavesTheRendezvous() throws Exception {
        Ranks.each(3, rank -> {
            try (Rendezvous rendezvous = join(settings(rank, 3))) {
                if (rank != 2) {
                    assertThatThrownBy(() -> rendezvous.allGather(""))
                            .isInstanceOfSatisfying(
                                    RankLostException.class,
                                    lost -> assertThat(lost.rank()).isEqualTo(2));
                }
            }
        });
    }

    @Test
    void shouldStopWaitingWhenInterruptedAndFreeThePort() throws Exception {
        for (int rank : new int[] {0, 1}) {
            CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS).execute(Thread.currentThread()::interrupt);
            assertThatThrownBy(() -> join(settings(rank, 2))).hasCauseInstanceOf(InterruptedException.class);
            assertThat(Thread.interrupted()).isTrue();
        }
        assertThatThrownBy(() -> new Socket(InetAddress.getLoopbackAddress(), port).close())
                .isInstanceOf(ConnectException.class);
    }

    @Test
    void shouldSayWhenAnotherProgramHasThePort() throws Exception {
        try (ServerSocket other = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            answerWith(other, "SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n");
            assertThatThrownBy(() -> join(settings(0, 2))).hasMessageContainingAll("rank 0 cannot listen", "free port");
            assertThatThrownBy(() -> join(settings(1, 2))).hasMessageContaining("not a Braid rendezvous");
        }
    }

    @Test
    void shouldRefuseARankZeroOfAnotherWireVersion() throws Exception {
        try (ServerSocket former = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            answerWith(former, "BRAD\1\0\t\0" + "n".repeat(9));
            assertThatThrownBy(() -> join(settings(1, 2)))
                    .isInstanceOf(UsageException.class)
                    .hasMessageContainingAll("wire version 1", "version 2", "install the same Braid release");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "HTTP/1.1 400 Bad Request\r\n\r\n"})
    void shouldMeetOnASparePortWhenAProgramHasTheOneAfterMasterPort(String answer) throws Exception {
        try (ServerSocket other = new ServerSocket(port, 50, InetAddress.getLoopbackAddress())) {
            answerWith(other, answer);
            gather(3, this::underTorchrun);
        }
    }

    @Test
    void shouldMeetOnASparePortWhenAClosedConnectionHasTheOneAfterMasterPort() throws Exception {
        try (ServerSocket far = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            try (Socket closesFirst = holdPort()) {
                closesFirst.connect(far.getLocalSocketAddress());
            }
            far.accept().close();
        }
        assertThatThrownBy(() -> new ServerSocket(port, 1, InetAddress.getLoopbackAddress()).close())
                .isInstanceOf(BindException.class);
        gather(3, this::underTorchrun);
    }

    @Test
    void shouldWaitForAConnectionToGiveANamedPortBack() throws Exception {
        Socket holder = holdPort();
        CompletableFuture<String> warning = new CompletableFuture<>();
        CompletableFuture<Void> released = warning.thenRun(() -> close(holder));
        Log.Sink before = Log.redirect((level, line) -> {
            if (line.contains("cannot listen")) {
                warning.complete(line);
            }
        });
        try (holder) {
            gather(2, this::settings);
        } finally {
            Log.redirect(before);
        }
        assertThat(released).isCompleted();
        assertThat(warning.get()).contains("give the port back");
    }

    /** The proxy accepts also while rank 0 is not there, and cuts each connection after a seeded number of bytes. */
    @ParameterizedTest
    @ValueSource(strings = {"auto", "jdk"})
    void shouldMeetThroughAProxyThatResetsConnections(String sockets) throws Exception {
        try (ResettingProxy proxy = new ResettingProxy(port, 13)) {
            for (int round = 0; round < 3; round++) {
                gather(
                        4,
                        (rank, size) -> settings(rank, size)
                                .with("BRAID_SOCKETS", sockets)
                                .with("BRAID_RENDEZVOUS", "127.0.0.1:" + (rank == 0 ? port : proxy.port())));
            }
            assertThat(proxy.resets()).isGreaterThan(10);
        }
    }

    @Test
    void shouldAdmitRealRanksAmongUnknownClientsAndLeakNothing() throws Exception {
        Ranks.each(2, rank -> join(settings(rank, 2)).close());
        long descriptors = Descriptors.count();
        CapturedLog log = new CapturedLog();
        List<Socket> lingering = new ArrayList<>();
        try {
            Ranks.each(2, rank -> {
                if (rank == 1) {
                    connectUnknownClients(lingering);
                }
                try (Rendezvous rendezvous = join(settings(rank, 2))) {
                    assertThat(rendezvous.allGather("r" + rank)).containsExactly("r0", "r1");
                }
            });
        } finally {
            log.close();
            lingering.forEach(RendezvousTest::close);
        }
        assertThat(log.lines().stream().filter(line -> line.contains("not Braid peers")))
                .as("the 1st, the 10th and the 100th")
                .hasSize(3);
        assertThat(log.lines().stream().filter(line -> !line.contains("not Braid peers")))
                .singleElement()
                .asString()
                .contains("wire version 1");
        Await.until("the descriptors are closed", () -> Descriptors.count() <= descriptors);
    }

    @Test
    void shouldRefuseAnExchangeThatGoesWrong() throws Exception {
        Settings settings = Ranks.on("epoll");
        assertThatThrownBy(() -> Communicator.form(2, 2, List::of, settings)).hasMessageContaining("no rank 2 of 2");
        assertThatThrownBy(() -> Communicator.form(0, 2, List::of, settings)).hasMessageContaining("ranks [0]");
        assertThatThrownBy(() -> Communicator.form(0, 1, text -> List.of("hello"), settings))
                .hasMessageContaining("returned \"hello\"");
        assertThatThrownBy(() -> Communicator.form(
                        0,
                        1,
                        text -> {
                            throw new IOException("driver gone");
                        },
                        settings))
                .hasCauseInstanceOf(IOException.class);
        Exchange exchange = Ranks.exchange(2);
        Ranks.each(
                2,
                rank -> assertThatThrownBy(() ->
                                Communicator.form(rank, 2, exchange, settings.with("BRAID_SEGMENTS", "" + (rank + 1))))
                        .hasMessageContainingAll("BRAID_SEGMENTS=1", "BRAID_SEGMENTS=2"));
    }

    private void connectUnknownClients(List<Socket> lingering) throws Exception {
        for (int i = 0; i < 500; i++) {
            try (Socket reset = dial()) {
                reset.setSoLinger(true, 0);
            }
        }
        for (int i = 0; i < 300; i++) {
            lingering.add(dial());
        }
        dial().close();
        for (String words : List.of(
                "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n".repeat(3), "BRAD\1\0half", "BRAD\1\0" + "x".repeat(64))) {
            Socket client = dial();
            lingering.add(client);
            client.getOutputStream().write(words.getBytes(UTF_8));
        }
    }

    private void gather(int size, BiFunction<Integer, Integer, Settings> settings) throws Exception {
        List<String> texts = IntStream.range(0, size)
                .mapToObj(rank -> ("r" + rank).repeat(50))
                .toList();
        Ranks.each(size, rank -> {
            try (Rendezvous rendezvous = join(settings.apply(rank, size))) {
                for (int round = 0; round < 3; round++) {
                    assertThat(rendezvous.allGather(texts.get(rank))).isEqualTo(texts);
                }
            }
        });
    }

    /** Writes the words to every caller, and closes only when the caller has. */
    private static void answerWith(ServerSocket server, String words) {
        Threads.daemon("other program", () -> {
                    while (!server.isClosed()) {
                        try (Socket caller = server.accept()) {
                            caller.getOutputStream().write(words.getBytes(UTF_8));
                            caller.getInputStream().readAllBytes();
                        } catch (IOException e) {
                            // The caller has reset the connection, or the test is over.
                        }
                    }
                })
                .start();
    }

    private Socket holdPort() throws IOException {
        Socket socket = new Socket();
        socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        return socket;
    }

    private static void close(Socket socket) {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Socket dial() throws IOException, InterruptedException {
        while (true) {
            try {
                return new Socket(InetAddress.getLoopbackAddress(), port);
            } catch (ConnectException notYet) {
                Thread.sleep(20);
            }
        }
    }

    private Settings settings(int rank, int size) {
        return Settings.defaults()
                .with("BRAID_RANK", "" + rank)
                .with("BRAID_WORLD_SIZE", "" + size)
                .with("BRAID_RENDEZVOUS", "127.0.0.1:" + port)
                .with("BRAID_JOB_SECRET", "sesame");
    }

    private Settings underTorchrun(int rank, int size) {
        return settings(rank, size).with("BRAID_LOCAL_SIZE", "" + size).with("BRAID_RENDEZVOUS", "");
    }

    private Rendezvous join(Settings settings) {
        Map<String, String> variables = new HashMap<>(settings.toMap());
        variables.putAll(Map.of("MASTER_ADDR", "localhost", "MASTER_PORT", "" + (port - 1)));
        return Rendezvous.join(Config.of(variables));
    }
}
