package io.braid.internal.stats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.within;

import com.sun.management.ThreadMXBean;
import io.braid.internal.config.Config;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.spi.StatsSink.Waiting;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CounterPublisherTest {
    private static final long SECOND = 1_000_000_000;

    private final ScriptedEngine engine = new ScriptedEngine();
    private final JobStats job = new JobStats(Config.of(Map.of("BRAID_JOB_NAME", "llama")));
    private Path folder;
    private CounterPublisher publisher;

    @BeforeEach
    void open(@TempDir Path parent) throws IOException {
        folder = parent.resolve("own");
        StatsFolder own = new StatsFolder(folder);
        own.prepare();
        publisher = new CounterPublisher(engine, job, own, 0);
    }

    @AfterEach
    void close() {
        publisher.close();
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void shouldCarryEveryFigureToTheReader() throws IOException {
        engine.totals.strangers = 9;
        engine.link.sending = true;
        engine.link.peer = "rank 3 at host";
        engine.link.bytes = 1000;
        engine.link.messages = 2;
        engine.link.openRequests = 3;
        engine.link.redials = 4;
        engine.link.silentNs = 5;
        engine.link.waiting = Waiting.NETWORK;
        engine.link.streamCount = 1;
        engine.stream.device = "eth0";
        engine.stream.localPort = 4242;
        engine.stream.bytesPerSecond = 6;
        engine.stream.roundTripNs = 7;
        engine.stream.retransmits = 8;
        publisher.publish(SECOND);
        engine.link.bytes = 5000;
        engine.link.redials = 24;
        engine.stream.bytes = 600;
        publisher.publish(3 * SECOND);

        CounterSnapshot snapshot = CounterSnapshot.read(file());

        assertThat(snapshot.pid()).isEqualTo(ProcessHandle.current().pid());
        assertThat(snapshot.totals()).containsEntry(ProcessCounter.STRANGERS, 9L);
        List<CounterSnapshot.Stream> streams = List.of(new CounterSnapshot.Stream(0, "eth0", 4242, 600, 300, 6, 7, 8));
        assertThat(snapshot.links())
                .containsExactly(new CounterSnapshot.Link(
                        0,
                        true,
                        "tcp",
                        "",
                        "rank 3 at host",
                        LinkRole.DATA,
                        5000,
                        2,
                        2000,
                        3,
                        24,
                        10,
                        Waiting.NETWORK,
                        0,
                        5,
                        streams));
    }

    @Test
    void shouldTimeAStallUntilSomethingMoves() throws IOException {
        engine.link.waiting = Waiting.PEER;
        for (int second = 1; second <= 4; second++) {
            publisher.publish(second * SECOND);
        }
        assertThat(CounterSnapshot.read(file()).links().get(0).stalledNs()).isEqualTo(3 * SECOND);

        engine.link.messages++;
        publisher.publish(5 * SECOND);
        assertThat(CounterSnapshot.read(file()).links().get(0).stalledNs()).isZero();
    }

    @Test
    void shouldGrowWithTheLinksAndCountThoseBeyondTheLimit() throws IOException {
        publisher.publish(SECOND);
        engine.linkCount = 256;
        engine.link.streamCount = 8;
        publisher.publish(2 * SECOND);
        assertThat(CounterSnapshot.read(file()).links())
                .hasSize(256)
                .allMatch(link -> link.streams().size() == 8);

        engine.linkCount = 3000;
        publisher.publish(3 * SECOND);
        CounterSnapshot full = CounterSnapshot.read(file());
        assertThat(full.omittedLinks())
                .isPositive()
                .isEqualTo(3000 - full.links().size());
    }

    @Test
    void shouldKeepAPeersCountsWhenItsLinksAndStreamsEnd() throws IOException {
        engine.linkCount = 40;
        engine.link.peer = "rank 3 at host (10.0.0.7:4242)";
        engine.link.waiting = Waiting.PEER;
        engine.link.bytes = 1000;
        engine.link.redials = 1;
        engine.link.damagedFrames = 7;
        engine.link.streamCount = 2;
        engine.stream.retransmits = 5;
        publisher.publish(SECOND);
        engine.linkCount = 1;
        engine.link.waiting = Waiting.NETWORK;
        engine.link.bytes = 1007;
        engine.link.streamCount = 1;
        engine.stream.retransmits = 6;
        publisher.publish(3 * SECOND);
        engine.linkCount = 0;
        publisher.publish(4 * SECOND);

        Map<Waiting, Long> waitedNs =
                Map.of(Waiting.PEER, SECOND, Waiting.NETWORK, 2 * SECOND, Waiting.CALLER, 0L, Waiting.CONNECTION, 0L);
        assertThat(CounterSnapshot.read(file()).peers())
                .containsExactly(
                        new CounterSnapshot.Peer("rank 3 at host", false, 40_007, 40, 401, 280, waitedNs, 0, 0));

        publisher.publish(4 * SECOND + PeerTotals.KEEP_NS);
        assertThat(CounterSnapshot.read(file()).peers()).isEmpty();

        engine.linkCount = 1;
        publisher.publish(5 * SECOND + PeerTotals.KEEP_NS);
        assertThat(CounterSnapshot.read(file()).peers().get(0).bytes()).isEqualTo(41_014);
    }

    @Test
    void shouldListAPeerByItsAddressOnlyUntilItAnswers() throws IOException {
        engine.link.peer = "10.0.0.7:4242";
        engine.link.waiting = Waiting.CONNECTION;
        publisher.publish(SECOND);
        assertThat(CounterSnapshot.read(file()).peers())
                .extracting(CounterSnapshot.Peer::name)
                .containsExactly("10.0.0.7:4242");

        engine.link.peer = "host (10.0.0.7:4242)";
        engine.link.waiting = Waiting.NOTHING;
        publisher.publish(2 * SECOND);
        assertThat(CounterSnapshot.read(file()).peers())
                .extracting(CounterSnapshot.Peer::name)
                .containsExactly("host");
    }

    @Test
    void shouldCountPeersBeyondTheLimitAsOneAndFindRoomForThemInAFullFile() throws IOException {
        for (int peer = 1; peer <= 300; peer++) {
            engine.link.peer = "host" + peer / 2;
            engine.link.sending = peer % 2 == 0;
            engine.linkCount = peer < 300 ? 1 : CounterPublisher.MAX_ENTRIES;
            publisher.publish(peer * SECOND / 2);
        }

        assertThat(CounterSnapshot.read(file()).peers())
                .hasSize(2 * (PeerTotals.MAX_PEERS + 1))
                .filteredOn(peer -> peer.name().equals(PeerTotals.OTHER))
                .hasSize(2);
    }

    @Test
    void shouldNameTheJobAndTheFirstRankAndAddUpAllGroups() throws IOException {
        for (int rank : new int[] {5, 0}) {
            OperationTimes group = new OperationTimes();
            job.onGroup(rank, group);
            group.add("allReduce", 10 + rank);
        }
        publisher.publish(SECOND);

        CounterSnapshot snapshot = CounterSnapshot.read(file());
        assertThat(snapshot.job()).isEqualTo("llama");
        assertThat(snapshot.rank()).isEqualTo(5);
        assertThat(snapshot.operations()).isEqualTo(Map.of("allReduce", new OperationTimes.Sums(2, 25, 15)));
    }

    @Test
    void shouldTakeTheRankOfTheFirstGroupsSuccessorsAndOfNoOtherGroup() {
        OperationTimes world = new OperationTimes();
        OperationTimes split = new OperationTimes();
        OperationTimes shrunk = new OperationTimes();
        job.onGroup(5, world);
        job.onGroup(1, split);
        job.onSuccessor(split, 0, new OperationTimes());
        assertThat(job.groupRank()).isEqualTo(5);

        job.onSuccessor(world, 4, shrunk);
        job.onSuccessor(shrunk, 3, new OperationTimes());
        assertThat(job.groupRank()).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({"far-away, 5000000", "'', 0"})
    void shouldMeasureWaitsAndSpeedBetweenSnapshotsAndForgetThemWhenIdle(String host, long speed) throws IOException {
        engine.link.peer = "rank 3 at " + (host.isEmpty() ? ProcFiles.hostName() : host);
        // Each step takes as long as a snapshot's interval, and every snapshot falls into its idle part.
        for (int tick = 1; tick <= 1200; tick++) {
            int phase = tick % 10;
            engine.link.waiting = phase < 5 ? Waiting.NOTHING : phase < 8 ? Waiting.PEER : Waiting.NETWORK;
            engine.link.messages++;
            engine.link.bytes += phase < 8 ? 0 : 250_000;
            if (phase == 0) {
                publisher.publish(tick * SECOND / 20);
            } else {
                publisher.sample(tick * SECOND / 20);
            }
            if (tick == 100) {
                assertThat(CounterSnapshot.read(file()).waitShare()).isNegative();
            }
        }
        CounterSnapshot busy = CounterSnapshot.read(file());
        assertThat(busy.waitShare()).isCloseTo(0.5, within(0.01));
        assertThat(busy.peers().get(0).speed()).isCloseTo(speed, within(1000L));

        publisher.publish(200 * SECOND);
        CounterSnapshot idle = CounterSnapshot.read(file());
        assertThat(idle.waitShare()).isNegative();
        assertThat(idle.peers().get(0).speed()).isZero();
    }

    @Test
    void shouldNotAllocateInTheSteadyState() throws IOException {
        engine.linkCount = 256;
        engine.link.streamCount = 2;
        engine.link.peer = "h\u00f4te ".repeat(100);
        for (int i = 1; i <= 3; i++) {
            publisher.publish(i * SECOND);
        }
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 4; i < 204; i++) {
            publisher.sample(i * SECOND - 1);
            publisher.publish(i * SECOND);
        }
        // Less than the smallest object for each snapshot; the JIT compiler may resolve a few strings.
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(200 * 16);
    }

    @Test
    void shouldLetOnlyTheOwnerRead() throws IOException {
        publisher.publish(SECOND);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file())))
                .isEqualTo("rw-------");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder)))
                .isEqualTo("rwx------");
    }

    @Test
    void shouldRefuseAFileThatIsDamagedOrCutShort(@TempDir Path other) throws IOException {
        engine.linkCount = 100;
        publisher.publish(SECOND);
        byte[] sound = Files.readAllBytes(file());
        byte[] changed = sound.clone();
        changed[sound.length / 2] ^= 1;
        Path copy = other.resolve("copy");

        assertThat(CounterSnapshot.read(Files.write(copy, sound)).links()).hasSize(100);
        for (byte[] bytes : List.of(changed, Arrays.copyOf(sound, sound.length - 1), new byte[10])) {
            Files.write(copy, bytes);
            assertThatIOException().isThrownBy(() -> CounterSnapshot.read(copy));
        }
    }

    @Test
    void shouldShowAReaderOnlyWholeSnapshotsWhileTheFileIsRewritten() throws Exception {
        publisher.publish(SECOND);
        Path file = file();
        FutureTask<Void> writer = new FutureTask<>(() -> {
            for (int round = 2; round < 300; round++) {
                engine.linkCount = 1 + round % 3 * 200;
                engine.link.messages = round;
                engine.totals.messagesSent = round;
                publisher.publish(round * SECOND);
            }
            return null;
        });
        new Thread(writer).start();
        do {
            CounterSnapshot snapshot = CounterSnapshot.read(file);
            long round = snapshot.totals().get(ProcessCounter.MESSAGES_SENT);
            assertThat(snapshot.links()).hasSize(1 + (int) round % 3 * 200).allMatch(link -> link.messages() == round);
        } while (!writer.isDone());
        writer.get();
    }

    @Test
    void shouldCarryAServersLoad() throws IOException {
        job.server = () -> new ServerLoad(1, 2, 3, 4, 5);
        publisher.publish(SECOND);

        assertThat(CounterSnapshot.read(file()).server()).isEqualTo(new ServerLoad(1, 2, 3, 4, 5));
    }

    private Path file() throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            List<Path> all = files.toList();
            assertThat(all).hasSize(1);
            return all.get(0);
        }
    }
}
