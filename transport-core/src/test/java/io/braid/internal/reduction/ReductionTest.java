package io.braid.internal.reduction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Settings;
import io.braid.UsageException;
import io.braid.collective.Communicator;
import io.braid.collective.DataType;
import io.braid.collective.Exchange;
import io.braid.collective.Operation;
import io.braid.collective.RankMismatchException;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import io.braid.internal.Engines;
import io.braid.internal.collective.reduce.Float16;
import io.braid.internal.config.Config;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.Secret;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import io.braid.testing.Ranks;
import io.braid.testing.TestServer;
import io.braid.testing.Variables;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class ReductionTest {
    private static final int MIB = 1 << 20;
    private static final int COUNT = MIB / 2 + 13;
    private static final ReductionServer.Limits AMPLE = new ReductionServer.Limits(256 * MIB, 64 * MIB);

    private final List<TestServer> servers = new ArrayList<>();
    private final CapturedLog log = new CapturedLog();

    @AfterEach
    void stop() {
        servers.forEach(TestServer::close);
        log.close();
    }

    @Test
    void shouldSumInRankOrderOnAllServersAndLeaveNothingBehind() throws Exception {
        Ranks.run(4, start(3, AMPLE), world -> {
            float[] inPlace = noise(world.rank());
            ByteBuffer direct = ByteBuffer.allocateDirect(4 * COUNT).order(ByteOrder.nativeOrder());
            Operation first = world.allReduceAsync(
                    Tensor.of(noise(world.rank())), Tensor.of(direct, DataType.FLOAT32), ReduceOp.SUM);
            world.allReduce(new float[1000], ReduceOp.SUM);
            world.allReduce(inPlace, ReduceOp.SUM);
            first.await();

            assertThat(Arrays.mismatch(inPlace, sumInRankOrder(4))).isEqualTo(-1);
            assertThat(direct.asFloatBuffer().mismatch(FloatBuffer.wrap(inPlace)))
                    .isEqualTo(-1);
        });

        for (TestServer server : servers) {
            assertThat(server.totals().bytesReceived).isBetween(5L * MIB, 6L * MIB);
            awaitEmpty(server);
        }
        assertThat(warnings()).isEmpty();
    }

    /** The values are small and whole, so every order gives the same result. */
    @Test
    void shouldAgreeWithTheRanksOwnArithmeticForEveryTypeAndReduction() throws Exception {
        Ranks.run(3, start(3, AMPLE), world -> {
            for (DataType type : DataType.values()) {
                for (ReduceOp op : ReduceOp.values()) {
                    byte[] small = smallNumbers(type, world.rank());
                    byte[] large = repeated(small);
                    world.allReduce(Tensor.of(wrap(small), type), op);
                    world.allReduce(Tensor.of(wrap(large), type), op);

                    assertThat(Arrays.mismatch(large, repeated(small)))
                            .as("%s %s", type, op)
                            .isEqualTo(-1);
                }
            }
        });

        assertThat(servers.get(0).totals().bytesReceived).isGreaterThan(39L * MIB);
    }

    @Test
    void shouldAccumulateHalfPrecisionInFloat32() throws Exception {
        Ranks.run(3, start(3, AMPLE), world -> {
            short[] half = new short[MIB / 2];
            short[] brain = new short[MIB / 2];
            // Either 1 alone would be rounded away.
            Arrays.fill(half, Float16.toFloat16(world.rank() == 0 ? 2048 : 1));
            Arrays.fill(brain, Float16.toBfloat16(world.rank() == 0 ? 256 : 1));
            world.allReduce(Tensor.of(half, DataType.FLOAT16), ReduceOp.SUM);
            world.allReduce(Tensor.of(brain, DataType.BFLOAT16), ReduceOp.SUM);

            assertThat(Float16.fromFloat16(half[777])).isEqualTo(2050);
            assertThat(Float16.fromBfloat16(brain[777])).isEqualTo(258);
        });
    }

    /** Each server sends 3 welcomes, and 129 results for an allreduce. None has the memory for a second group. */
    @ParameterizedTest
    @CsvSource({"3", "70", "130", "140"})
    void shouldMoveADeadServersShareAndGiveTheSameBits(int sends) throws Exception {
        Settings settings =
                start(3, new ReductionServer.Limits(10 * MIB, 10 * MIB)).with("BRAID_REDUCERS_MIN", "1");
        servers.get(1).dieAfter(sends);

        Ranks.run(3, settings, world -> {
            for (int round = 0; round < 3; round++) {
                float[] data = noise(world.rank());
                world.allReduce(data, ReduceOp.SUM);
                assertThat(Arrays.mismatch(data, sumInRankOrder(3))).isEqualTo(-1);
            }
        });

        assertThat(warnings()).singleElement().asString().contains("lost", servers.get(1).address, "the other 2");
        awaitEmpty(servers.get(0));
    }

    @ParameterizedTest
    @CsvSource({
        "1, 1, 100, none is left",
        "1, 1, 193, none is left",
        "3, auto, 70, 'need 3 servers to beat the ring, and 2'"
    })
    void shouldFinishOnTheRingWhenTooFewAreLeft(int count, String min, int sends, String reason) throws Exception {
        Settings settings = start(count, AMPLE).with("BRAID_REDUCERS_MIN", min).with("BRAID_PEER_TIMEOUT", "3s");
        servers.get(0).dieAfter(sends);

        Ranks.run(3, settings, world -> {
            for (int round = 0; round < 3; round++) {
                assertExactSum(world);
            }
        });

        assertThat(warnings()).singleElement().asString().contains("use the ring", servers.get(0).address, reason);
    }

    @Test
    void shouldLeaveAServerThatStopsBetweenOperations() throws Exception {
        Ranks.run(3, start(2, AMPLE).with("BRAID_REDUCERS_MIN", "1"), world -> {
            assertExactSum(world);
            if (world.rank() == 0) {
                servers.get(0).close();
            }
            assertExactSum(world);
        });

        assertThat(warnings()).singleElement().asString().contains(servers.get(0).address, "the other 1");
    }

    @Test
    void shouldUseTheRingWithTooFewServers() throws Exception {
        Ranks.run(4, start(2, AMPLE), ReductionTest::assertExactSum);

        assertThat(warnings()).singleElement().asString().contains("4 nodes need 3 servers", "names 2");
        assertThat(servers.get(0).totals().linksOpened).isZero();
    }

    @Test
    void shouldUseTheRingWhenAServerRefusesOrIsSilent() throws Exception {
        try (ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            String closed = "127.0.0.1:" + Ranks.freePort();
            String mute = "127.0.0.1:" + silent.getLocalPort();
            Settings settings = start(1, AMPLE)
                    .with("BRAID_REDUCERS", String.join(",", servers.get(0).address, closed, mute))
                    .with("BRAID_PEER_TIMEOUT", "2s");

            Ranks.run(3, settings, world -> {
                assertExactSum(world);
                awaitEmpty(servers.get(0));
            });

            assertThat(warnings()).singleElement().asString().contains("use the ring", closed, "refused", mute);
        }
    }

    @Test
    void shouldStartWithoutAServerThatNeverComesIfTheOthersAreEnough() throws Exception {
        String closed = "127.0.0.1:" + Ranks.freePort();
        Settings settings = start(1, AMPLE)
                .with("BRAID_REDUCERS", closed + "," + servers.get(0).address)
                .with("BRAID_REDUCERS_MIN", "1")
                .with("BRAID_PEER_TIMEOUT", "3s");

        Ranks.run(3, settings, ReductionTest::assertExactSum);

        assertThat(warnings()).singleElement().asString().contains("cannot use", closed, "the other 1");
        assertThat(servers.get(0).totals().bytesReceived).isGreaterThan(4L * MIB);
    }

    @Test
    void shouldUseTheRingWhenOneRankHasAnotherSecret() throws Exception {
        Settings settings = start(3, AMPLE).with("BRAID_PEER_TIMEOUT", "2s");
        Exchange exchange = Ranks.exchange(3);

        Ranks.each(3, rank -> {
            Settings own = rank == 2 ? settings.with("BRAID_JOB_SECRET", "another") : settings;
            try (Communicator world = Communicator.form(rank, 3, exchange, own)) {
                assertExactSum(world);
            }
        });

        assertThat(warnings()).singleElement().asString().contains("use the ring", "BRAID_JOB_SECRET");
    }

    /** A server with both asks for both. One with only a certificate ignores the secret that a launcher made up. */
    @ParameterizedTest
    @CsvSource({
        "TLS, TLS BRAID_JOB_SECRET=any, ''",
        "TLS BRAID_JOB_SECRET=ours, TLS BRAID_JOB_SECRET=ours, ''",
        "TLS BRAID_JOB_SECRET=ours, TLS, another secret",
        "TLS, '', TLS",
        "BRAID_JOB_SECRET=ours, TLS BRAID_JOB_SECRET=ours, TLS",
        "BRAID_JOB_SECRET=ours, '', another secret"
    })
    void shouldAdmitByCertificateAndSecret(String server, String job, String refusal) throws Exception {
        servers.add(new TestServer(AMPLE, Variables.parse(server)));
        Settings settings = Variables.apply(job, Ranks.on("epoll").with("BRAID_REDUCERS", servers.get(0).address));

        Ranks.run(2, settings.with("BRAID_REDUCERS_MIN", "1"), ReductionTest::assertExactSum);

        if (refusal.isEmpty()) {
            assertThat(servers.get(0).totals().bytesReceived).isGreaterThan(4L * MIB);
        } else {
            assertThat(warnings()).singleElement().asString().contains("use the ring", refusal);
            assertThat(servers.get(0).totals().bytesReceived).isZero();
        }
    }

    @Test
    void shouldRecoverAfterTheSecretsFileWasRotatedOnOnlySomeServers(@TempDir Path folder) throws Exception {
        Path file = Files.writeString(folder.resolve("secret"), TestServer.SECRET);
        servers.add(new TestServer(AMPLE, Map.of("BRAID_JOB_SECRET_FILE", file.toString())));
        Settings settings = start(2, AMPLE)
                .with("BRAID_JOB_SECRET", "")
                .with("BRAID_JOB_SECRET_FILE", file.toString())
                .with("BRAID_REDUCERS_MIN", "1");

        Ranks.run(3, settings, world -> {
            assertExactSum(world);
            if (world.rank() == 0) {
                Files.writeString(file, "the next secret");
                servers.get(0).server.reloadSecret();
                servers.get(1).close();
            }
            assertExactSum(world);
        });

        assertThat(warnings()).singleElement().asString().contains(servers.get(1).address, "the other 2");
    }

    @Test
    void shouldShowBothListsToRanksThatDisagree() throws Exception {
        Exchange exchange = Ranks.exchange(2);

        Ranks.each(2, rank -> {
            Settings own = Ranks.on("epoll").with("BRAID_REDUCERS", "127.0.0.1:1,127.0.0.1:" + (2 + rank));
            assertThatThrownBy(() -> Communicator.form(rank, 2, exchange, own))
                    .isInstanceOf(RankMismatchException.class)
                    .hasMessageContainingAll("=127.0.0.1:1,127.0.0.1:2", "=127.0.0.1:1,127.0.0.1:3");
        });
    }

    @Test
    void shouldBoundItsMemoryForEachGroupAndInAll() throws Exception {
        Settings settings =
                start(1, new ReductionServer.Limits(12 * MIB, 10 * MIB)).with("BRAID_REDUCERS_MIN", "1");

        Ranks.run(4, settings, world -> {
            assertExactSum(world);
            try (Communicator first = world.split(world.rank() / 2, 0)) {
                for (int turn = 0; turn < 2; turn++) {
                    if (world.rank() / 2 == turn) {
                        assertExactSum(first);
                    }
                    world.barrier();
                }
            }
        });

        assertThat(warnings()).hasSize(2);
        assertThat(warnings().get(0)).contains("4 ranks needs 12 MiB", "raise --group-memory");
        assertThat(warnings().get(1)).contains("2 ranks needs 7 MiB", "raise --memory");
    }

    @Test
    void shouldServeOthersWhileAGroupWaitsForARankAndFreeItWhenThatLeaves() throws Exception {
        Settings settings = start(1, AMPLE).with("BRAID_REDUCERS_MIN", "1");
        List<byte[]> twoRanks = List.of(new byte[0], new byte[0]);
        try (FixedAddressEngine engine = Engines.openForFixedAddresses(Config.of(Map.of()))) {
            ReductionClient[] pair = new ReductionClient[2];
            Arrays.setAll(
                    pair,
                    rank -> ReductionClient.create(
                            engine, ReductionSettings.of(Config.of(settings.toMap())), rank, twoRanks, false));
            advanceUntil(pair, () -> pair[0].isRunning() && pair[1].isRunning());
            while (pair[0].nextPiece() != 0) {
                pair[0].submit(DataType.INT8, ReduceOp.SUM, 100_000);
            }

            Ranks.run(2, settings, ReductionTest::assertExactSum);
            assertThat(pair[0].nextResult()).isZero();
            pair[1].close();
            advanceUntil(pair, () -> pair[0].vote() != null);

            assertThat(pair[0].problem()).contains("rank 1 has left");
            pair[0].close();
            awaitEmpty(servers.get(0));
            assertThat(warnings()).isEmpty();
        }
    }

    @Test
    void shouldGiveUpOnRanksWhosePiecesNeverMatch() throws Exception {
        Config config =
                Config.of(start(1, AMPLE).with("BRAID_REDUCERS_MIN", "1").toMap());
        try (FixedAddressEngine engine = Engines.openForFixedAddresses(config)) {
            ReductionClient[] pair = new ReductionClient[2];
            Arrays.setAll(
                    pair,
                    rank -> ReductionClient.create(
                            engine, ReductionSettings.of(config), rank, List.of(new byte[0], new byte[0]), false));
            advanceUntil(pair, () -> pair[0].isRunning() && pair[1].isRunning());

            pair[0].submit(DataType.FLOAT32, ReduceOp.SUM, 400);
            pair[1].submit(DataType.INT32, ReduceOp.SUM, 400);
            advanceUntil(pair, () -> pair[0].hasGivenUp() && pair[1].hasGivenUp());

            assertThat(pair[1].problem()).contains("400 bytes of FLOAT32", "400 bytes of INT32");
            pair[0].close();
            pair[1].close();
        }
    }

    @Test
    void shouldRefuseToServeWithNeitherSecretNorCertificate() {
        assertThatThrownBy(() -> ReductionServer.engineConfig(Config.of(Map.of())))
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("BRAID_JOB_SECRET", "BRAID_TLS_CERT");
    }

    @ParameterizedTest
    @CsvSource({
        "4, 4, 1, 3, ''",
        "8, 8, 1, 6, ''",
        "8, 8, 1, 5, need 6",
        "2, 2, 1, 8, two nodes",
        "8, 4, 1, 8, share a network interface",
        "4, 1, 1, 8, share a network interface",
        "4, 4, 2, 8, several network cards"
    })
    void shouldObjectWhereTheRingIsFaster(int ranks, int hosts, int cards, int count, String words) {
        String list =
                IntStream.range(0, count).mapToObj(i -> "server" + i + ":1").collect(Collectors.joining(","));
        List<byte[]> addresses = IntStream.range(0, ranks)
                .mapToObj(rank -> new Endpoint(new byte[] {10, 0, 0, (byte) (rank % hosts)}, 1 + rank))
                .map(endpoint -> new ListenerAddress(
                                1, Secret.of(new byte[Secret.BYTES]), Collections.nCopies(cards, endpoint))
                        .encode())
                .toList();

        String objection =
                ReductionSettings.of(Config.of(Map.of("BRAID_REDUCERS", list))).objection(addresses);

        assertThat(String.valueOf(objection)).contains(words.isEmpty() ? "null" : words);
    }

    private List<String> warnings() {
        return log.warnings().stream()
                .filter(line -> line.contains("reduction server"))
                .toList();
    }

    private Settings start(int count, ReductionServer.Limits limits) throws IOException {
        for (int i = 0; i < count; i++) {
            servers.add(new TestServer(limits));
        }
        return Ranks.on("epoll")
                .with("BRAID_JOB_SECRET", TestServer.SECRET)
                .with(
                        "BRAID_REDUCERS",
                        servers.stream().map(server -> server.address).collect(Collectors.joining(",")));
    }

    private static void advanceUntil(ReductionClient[] pair, BooleanSupplier done) throws InterruptedException {
        while (!done.getAsBoolean()) {
            Thread.sleep(1);
            pair[0].advance();
            pair[1].advance();
            long[] first = pair[0].vote();
            long[] second = pair[1].vote();
            if (first != null && second != null) {
                Arrays.setAll(first, i -> second[i] = Math.min(first[i], second[i]));
                pair[0].onVoted();
                pair[1].onVoted();
            }
        }
    }

    private static void awaitEmpty(TestServer server) {
        Await.until(
                "the server has freed its memory", () -> server.server.load().memoryBytes() == 0);
    }

    private static void assertExactSum(Communicator world) {
        int[] data = IntStream.range(0, COUNT).map(i -> i * (world.rank() + 1)).toArray();
        int factor = world.size() * (world.size() + 1) / 2;
        world.allReduce(Tensor.of(data), ReduceOp.SUM);
        assertThat(Arrays.mismatch(
                        data, IntStream.range(0, COUNT).map(i -> i * factor).toArray()))
                .isEqualTo(-1);
    }

    /** Floats whose sum depends on the order. */
    private static float[] noise(int rank) {
        Random random = new Random(rank);
        float[] data = new float[COUNT];
        for (int i = 0; i < COUNT; i++) {
            data[i] = Math.scalb(random.nextFloat() - 0.5f, i % 7 * rank);
        }
        return data;
    }

    private static float[] sumInRankOrder(int size) {
        float[] sum = noise(0);
        for (int rank = 1; rank < size; rank++) {
            float[] next = noise(rank);
            for (int i = 0; i < COUNT; i++) {
                sum[i] += next[i];
            }
        }
        return sum;
    }

    private static byte[] smallNumbers(DataType type, int rank) {
        Random random = new Random(rank);
        byte[] numbers = new byte[1000];
        ByteBuffer bytes = wrap(numbers);
        while (bytes.hasRemaining()) {
            int value = random.nextInt(11) - 5;
            switch (type) {
                case FLOAT32 -> bytes.putFloat(value);
                case FLOAT64 -> bytes.putDouble(value);
                case FLOAT16 -> bytes.putShort(Float16.toFloat16(value));
                case BFLOAT16 -> bytes.putShort(Float16.toBfloat16(value));
                case INT32 -> bytes.putInt(value);
                case INT64 -> bytes.putLong(value);
                case INT8, UINT8 -> bytes.put((byte) value);
            }
        }
        return numbers;
    }

    private static byte[] repeated(byte[] part) {
        ByteBuffer whole = ByteBuffer.allocate((MIB / part.length + 1) * part.length);
        while (whole.hasRemaining()) {
            whole.put(part);
        }
        return whole.array();
    }

    private static ByteBuffer wrap(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    }
}
