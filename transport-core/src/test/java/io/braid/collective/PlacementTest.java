package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Settings;
import io.braid.collective.RandomOperation.Kind;
import io.braid.internal.collective.reduce.Float16;
import io.braid.internal.reduction.ReductionServer;
import io.braid.testing.Ranks;
import io.braid.testing.TestServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Groups with several ranks on a host. {@code -Dcollectives.seed=N} draws other cases. */
@Timeout(120)
class PlacementTest {
    private static final long SEED = Long.getLong("collectives.seed", 1);
    private static final int MIB = 1 << 20;

    /** For the signatures, barriers and votes. */
    private static final long SLACK_BYTES = 4096;

    private static final List<Kind> PIPELINED = List.of(
            Kind.ALL_REDUCE,
            Kind.REDUCE,
            Kind.BROADCAST,
            Kind.ALL_GATHER,
            Kind.ALL_GATHER_VARYING,
            Kind.REDUCE_SCATTER,
            Kind.REDUCE_SCATTER_VARYING);

    private final List<TestServer> servers = new ArrayList<>();

    @AfterEach
    void stop() {
        servers.forEach(TestServer::close);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4})
    void shouldMatchTheReferenceForRandomPlacements(int hostCount) throws Exception {
        Random random = new Random(SEED * 31 + hostCount);
        // Small segments, so that modest tensors go through many batches and reuse every slot.
        Settings settings = Ranks.on("epoll")
                .with("BRAID_SEGMENT_BYTES", String.valueOf(4096 + random.nextInt(8000)))
                .with("BRAID_SEGMENTS", String.valueOf(1 + random.nextInt(4)))
                .with("BRAID_INLINE_BYTES", random.nextBoolean() ? "0" : "32768");
        long seed = random.nextLong();

        randomHosts(hostCount, random).run(settings, world -> {
            for (int i = 0; i < 5 * PIPELINED.size(); i++) {
                new RandomOperation(world, PIPELINED.get(i % PIPELINED.size()), seed + i, 400_000).run();
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4})
    void shouldLoadEachHostsLinkAsOneRankWouldAlsoAfterASplitAndAShrink(int hostCount) throws Exception {
        Random random = new Random(SEED * 37 + hostCount);
        SimulatedHosts hosts = randomHosts(hostCount, random);
        long seed = random.nextLong();

        hosts.run(Ranks.on("epoll"), world -> {
            assertTraffic(world, hosts, IntStream.range(0, world.size()).toArray(), seed);
            try (Communicator shuffled = world.split(0, new Random(seed + 7919L * world.rank()).nextInt())) {
                assertTraffic(shuffled, hosts, shuffled.previousRanks(), seed + 1);
            }
            // Its host gets another leader, or is gone.
            if (world.rank() > 0) {
                assertThatThrownBy(world::barrier).isInstanceOf(RankLostException.class);
                try (Communicator rest = world.shrink()) {
                    assertTraffic(rest, hosts, rest.previousRanks(), seed + 2);
                }
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void shouldGiveEveryRankTheSameBitsInEveryRun(int serverCount) throws Exception {
        Settings settings = withServers(serverCount);
        Set<Integer> results = ConcurrentHashMap.newKeySet();

        new SimulatedHosts(0, 1, 2, 0, 1, 0).run(settings, world -> {
            for (int run = 0; run < 3; run++) {
                results.add(Arrays.hashCode(averageOfNoise(world)));
            }
        });

        assertThat(results).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void shouldReduceEveryTypeAndAverageHalvesWhoseSumWouldOverflow(int serverCount) throws Exception {
        new SimulatedHosts(0, 1, 0, 2, 0, 1).run(withServers(serverCount), world -> {
            for (DataType type : DataType.values()) {
                int count = MIB / type.sizeBytes() + 5;
                GuardedTensor data =
                        new GuardedTensor(type, count, i -> i % 5 + 2 * world.rank(), new Random(world.rank()));
                world.allReduce(data.tensor(), ReduceOp.AVERAGE);
                data.check(i -> i % 5 + 5, type);
            }
            short[] halves = new short[MIB / 2];
            Arrays.fill(halves, Float16.toFloat16(61_440));
            world.allReduce(Tensor.of(halves, DataType.FLOAT16), ReduceOp.AVERAGE);
            assertThat(IntStream.range(0, halves.length).map(i -> halves[i]).distinct())
                    .containsExactly((int) Float16.toFloat16(61_440));
        });
    }

    @Test
    void shouldSendEachHostsSumToTheServersOnceAlsoAfterAShrink() throws Exception {
        SimulatedHosts hosts = new SimulatedHosts(0, 1, 2, 0, 1, 2, 0);

        hosts.run(withServers(3), world -> {
            assertHalvesAverage(world);
            if (world.rank() > 0) {
                assertThatThrownBy(world::barrier).isInstanceOf(RankLostException.class);
                try (Communicator rest = world.shrink()) {
                    assertHalvesAverage(rest);
                }
            }
        });

        assertThat(servers.stream()
                        .mapToLong(server -> server.totals().bytesReceived)
                        .sum())
                .as("two allreduces of 2 MiB from three hosts")
                .isBetween(12L * MIB, 13L * MIB);
        assertThat(IntStream.range(0, 3).mapToLong(hosts.sentBytes::get)).allMatch(bytes -> bytes < SLACK_BYTES);
    }

    /** With a minimum of 1 the other servers take over, and otherwise the ring does. */
    @ParameterizedTest
    @CsvSource({"1, 70", "auto, 70"})
    void shouldFinishWhenAServerDies(String minimum, int sends) throws Exception {
        Settings settings = withServers(3).with("BRAID_REDUCERS_MIN", minimum).with("BRAID_PEER_TIMEOUT", "3s");
        servers.get(1).dieAfter(sends);

        new SimulatedHosts(0, 1, 1, 2, 1, 0).run(settings, world -> {
            for (int round = 0; round < 2; round++) {
                assertHalvesAverage(world);
            }
        });
    }

    /** Results that some host has passed on may be worked out again, in another order. */
    @Test
    void shouldGiveEveryRankTheSameBitsWhenTheRingTakesOver() throws Exception {
        Settings settings = withServers(3).with("BRAID_PEER_TIMEOUT", "3s");
        servers.get(0).dieAfter(70);
        Set<Integer> results = ConcurrentHashMap.newKeySet();

        new SimulatedHosts(0, 0, 1, 1, 2, 2)
                .run(settings, world -> results.add(Arrays.hashCode(averageOfNoise(world))));

        assertThat(results).hasSize(1);
    }

    @Test
    void shouldUseTheRingWhereTheServersWouldNotGain() throws Exception {
        new SimulatedHosts(0, 1, 0, 1).run(withServers(3), world -> {
            assertHalvesAverage(world);
            assertHalvesAverage(world);
        });

        assertThat(servers.get(0).totals().linksOpened).isZero();
    }

    /** One to three ranks on each host, at least one host with several, and the ranks in any order. */
    private static SimulatedHosts randomHosts(int hostCount, Random random) {
        List<Integer> hostByRank = new ArrayList<>(List.of(0));
        for (int host = 0; host < hostCount; host++) {
            hostByRank.addAll(Collections.nCopies(1 + random.nextInt(3), host));
        }
        Collections.shuffle(hostByRank, random);
        return new SimulatedHosts(hostByRank.stream().mapToInt(host -> host).toArray());
    }

    /** @param firstRanks by rank, the number that each had in the first group */
    private static void assertTraffic(Communicator group, SimulatedHosts hosts, int[] firstRanks, long seed) {
        int[] hostByRank = IntStream.of(firstRanks).map(hosts::hostOf).toArray();
        int[] used = IntStream.of(hostByRank).distinct().toArray();
        Random random = new Random(seed);
        long[] counts = random.longs(group.size(), 50_000, 200_000).toArray();
        int root = random.nextInt(group.size());
        long sizeBytes = LongStream.of(counts).sum();
        Tensor all = Tensor.of(new byte[(int) sizeBytes]);
        Tensor own = Tensor.of(new byte[(int) counts[group.rank()]]);
        IntToLongFunction ofOthers = host -> IntStream.range(0, counts.length)
                .filter(rank -> hostByRank[rank] != host)
                .mapToLong(rank -> counts[rank])
                .sum();
        IntToLongFunction once = host -> sizeBytes;
        IntToLongFunction ring = host -> 2 * sizeBytes * (used.length - 1) / used.length;

        Traffic traffic = new Traffic(group, hosts, used);
        traffic.check("allReduce", () -> group.allReduce(all, ReduceOp.SUM), ring, ring);
        traffic.check("reduceScatter", () -> group.reduceScatter(all, own, counts, ReduceOp.SUM), ofOthers, once);
        traffic.check("allGather", () -> group.allGather(own, all, counts), once, ofOthers);
        traffic.check(
                "reduce",
                () -> group.reduce(all, all, ReduceOp.SUM, root),
                host -> host == hostByRank[root] ? 0 : sizeBytes,
                once);
        traffic.check(
                "broadcast", () -> group.broadcast(all, root), once, host -> host == hostByRank[root] ? 0 : sizeBytes);
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
    private record Traffic(Communicator group, SimulatedHosts hosts, int[] used) {
        /** The limits are by host. */
        void check(String name, Runnable operation, IntToLongFunction mostSent, IntToLongFunction mostReceived) {
            long[] sent = IntStream.of(used).mapToLong(hosts.sentBytes::get).toArray();
            long[] received =
                    IntStream.of(used).mapToLong(hosts.receivedBytes::get).toArray();
            group.barrier();
            operation.run();
            group.barrier();
            long totalBytes = 0;
            for (int i = 0; i < used.length; i++) {
                totalBytes += hosts.sentBytes.get(used[i]) - sent[i];
                assertThat(hosts.sentBytes.get(used[i]) - sent[i])
                        .as("sent by host %d in %s, %s", used[i], name, hosts)
                        .isLessThan(mostSent.applyAsLong(used[i]) + SLACK_BYTES);
                assertThat(hosts.receivedBytes.get(used[i]) - received[i])
                        .as("received by host %d in %s, %s", used[i], name, hosts)
                        .isLessThan(mostReceived.applyAsLong(used[i]) + SLACK_BYTES);
            }
            assertThat(totalBytes > SLACK_BYTES).isEqualTo(used.length > 1);
        }
    }

    private static float[] averageOfNoise(Communicator world) {
        Random random = new Random(world.rank());
        float[] data = new float[MIB / 2 + 13];
        for (int i = 0; i < data.length; i++) {
            data[i] = (float) random.nextGaussian();
        }
        world.allReduce(data, ReduceOp.AVERAGE);
        return data;
    }

    /** The type whose partial averages change their scale on the way. Odd ranks work in place. */
    private static void assertHalvesAverage(Communicator world) {
        Random layout = new Random(SEED + 7919L * world.rank());
        GuardedTensor input = new GuardedTensor(DataType.FLOAT16, MIB, i -> i % 97 + 2 * world.rank(), layout);
        GuardedTensor output = world.rank() % 2 == 1 ? input : new GuardedTensor(DataType.FLOAT16, MIB, i -> 0, layout);
        world.allReduce(input.tensor(), output.tensor(), ReduceOp.AVERAGE);
        output.check(i -> i % 97 + world.size() - 1, world);
    }

    private Settings withServers(int count) throws IOException {
        for (int i = 0; i < count; i++) {
            servers.add(new TestServer(new ReductionServer.Limits(256 * MIB, 64 * MIB)));
        }
        String addresses = servers.stream().map(server -> server.address).collect(Collectors.joining(","));
        Settings settings = Ranks.on("epoll").with("BRAID_JOB_SECRET", TestServer.SECRET);
        return count == 0 ? settings : settings.with("BRAID_REDUCERS", addresses);
    }
}
