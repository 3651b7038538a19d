package io.braid.internal.stats;

import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.stats.CounterFileLayout.JobField;
import io.braid.internal.stats.CounterFileLayout.LinkField;
import io.braid.internal.stats.CounterFileLayout.OperationField;
import io.braid.internal.stats.CounterFileLayout.PeerField;
import io.braid.internal.stats.CounterFileLayout.StreamField;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.agrona.concurrent.IdleStrategy;
import org.agrona.concurrent.SleepingIdleStrategy;
import org.agrona.concurrent.status.CountersReader;
import org.jspecify.annotations.Nullable;

/**
 * What a counters file said at one moment. A throughput is in bytes per second over the last half second.
 *
 * @param rank negative if the process has none
 * @param engine which of the process's engines this is, from 0
 * @param waitShare the recent share of the time with a request open; negative if it says nothing
 * @param timeMs when it was written, in ms since 1970
 */
public record CounterSnapshot(
        long pid,
        String program,
        String job,
        long rank,
        long engine,
        double waitShare,
        long timeMs,
        Map<ProcessCounter, Long> totals,
        List<Link> links,
        long omittedLinks,
        List<Peer> peers,
        Map<String, OperationTimes.Sums> operations,
        @Nullable ServerLoad server) {
    private static final int READ_ATTEMPTS = 50;

    /** One end of a link; {@code stalledNs} is how long it has waited for the same thing with nothing moved. */
    public record Link(
            long id,
            boolean sending,
            String backend,
            String cipher,
            String peer,
            LinkRole role,
            long bytes,
            long messages,
            long throughput,
            long openRequests,
            long redials,
            long redialsPerSecond,
            Waiting waiting,
            long stalledNs,
            long silentNs,
            List<Stream> streams) {}

    /** One stream; {@code rate} is its bytes per second with data outstanding, known on the sending end only. */
    public record Stream(
            long id,
            String device,
            long localPort,
            long bytes,
            long throughput,
            long rate,
            long roundTripNs,
            long retransmits) {}

    /**
     * The counts of all data links to a peer or from it, closed ones included.
     *
     * @param busyShare the recent share of the time with data on its way
     * @param speed bytes per second of that time; 0, as is the share, at the sender, within a host or with too little data
     */
    public record Peer(
            String name,
            boolean sending,
            long bytes,
            long redials,
            long retransmits,
            long damagedFrames,
            Map<Waiting, Long> waitedNs,
            double busyShare,
            long speed) {}

    /** For example "python3, rank 3". */
    public String process() {
        return rank < 0 ? program : program + ", rank " + rank;
    }

    /** Copies the file rather than mapping it, so that nothing that happens to it can crash the reader. */
    public static CounterSnapshot read(Path file) throws IOException {
        // The writer is another process, which cannot signal.
        IdleStrategy retry = new SleepingIdleStrategy(10_000_000);
        for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
            // Opened each time, as a larger file may have taken its place.
            try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, LinkOption.NOFOLLOW_LINKS)) {
                long sizeBytes = channel.size();
                if (sizeBytes < CounterFileLayout.fileBytes(1)
                        || sizeBytes > CounterFileLayout.fileBytes(CounterFileLayout.MAX_COUNTERS)
                        || copy(channel, Long.BYTES).getLong(0) != CounterFileLayout.MAGIC) {
                    throw new IOException("not a counters file of this release");
                }
                long sequence = sequence(channel);
                ByteBuffer content = copy(channel, (int) sizeBytes);
                if (sequence % 2 == 0 && sequence == sequence(channel)) {
                    return parse(content);
                }
            } catch (IndexOutOfBoundsException | IllegalArgumentException | NegativeArraySizeException e) {
                throw new IOException("the file is damaged", e);
            }
            retry.idle();
        }
        throw new IOException("its process stopped in the middle of writing it");
    }

    private static long sequence(FileChannel channel) throws IOException {
        return copy(channel, CounterFileLayout.SEQUENCE_OFFSET + Long.BYTES).getLong(CounterFileLayout.SEQUENCE_OFFSET);
    }

    private static ByteBuffer copy(FileChannel channel, int sizeBytes) throws IOException {
        ByteBuffer content = ByteBuffer.allocate(sizeBytes).order(ByteOrder.nativeOrder());
        while (content.hasRemaining()) {
            if (channel.read(content, content.position()) < 0) {
                throw new IOException("the file was cut short");
            }
        }
        return content;
    }

    private static CounterSnapshot parse(ByteBuffer content) {
        CountersReader counters = new CountersReader(
                CounterFileLayout.metadata(content), CounterFileLayout.values(content), StandardCharsets.US_ASCII);
        Map<ProcessCounter, Long> totals = new EnumMap<>(ProcessCounter.class);
        Counter process = new Counter(counters, 0);
        for (ProcessCounter total : ProcessCounter.values()) {
            totals.put(total, process.get(total));
        }
        List<Link> links = new ArrayList<>();
        List<Peer> peers = new ArrayList<>();
        Map<String, OperationTimes.Sums> operations = new TreeMap<>();
        String job = "";
        long rank = -1;
        long engine = 0;
        double waitShare = -1;
        ServerLoad server = null;
        for (int id = CounterFileLayout.PROCESS_COUNTERS; id < content.getLong(CounterFileLayout.USED_OFFSET); id++) {
            Counter counter = new Counter(counters, id);
            switch (counters.getCounterTypeId(id)) {
                case CounterFileLayout.LINK_TYPE -> links.add(counter.asLink());
                case CounterFileLayout.STREAM_TYPE ->
                    links.get(links.size() - 1).streams().add(counter.asStream());
                case CounterFileLayout.PEER_TYPE -> peers.add(counter.asPeer());
                case CounterFileLayout.OPERATION_TYPE -> operations.put(counter.label(), counter.asOperation());
                case CounterFileLayout.SERVER_TYPE -> server = ServerCounter.read(counter::get);
                case CounterFileLayout.JOB_TYPE -> {
                    job = counter.label();
                    rank = counter.get(JobField.RANK);
                    engine = counter.get(JobField.ENGINE);
                    waitShare = counter.get(JobField.WAIT_SHARE) / 1e9;
                }
                default -> throw new IllegalArgumentException("a counter of an unknown type");
            }
        }
        return new CounterSnapshot(
                content.getLong(CounterFileLayout.PID_OFFSET),
                process.label(),
                job,
                rank,
                engine,
                waitShare,
                content.getLong(CounterFileLayout.TIME_OFFSET),
                totals,
                links,
                content.getLong(CounterFileLayout.OMITTED_OFFSET),
                peers,
                operations,
                server);
    }

    private record Counter(CountersReader counters, int id) {
        long get(Enum<?> field) {
            return counters.metaDataBuffer().getLong(CounterFileLayout.offsetOf(id, field));
        }

        String label() {
            int length =
                    counters.metaDataBuffer().getInt(CountersReader.metaDataOffset(id) + CountersReader.LABEL_OFFSET);
            if (length > CountersReader.MAX_LABEL_LENGTH) {
                throw new IllegalArgumentException("a label of " + length + " bytes");
            }
            return counters.getCounterLabel(id);
        }

        @SuppressWarnings("EnumOrdinal") // The order is the format; CounterFileLayout.MAGIC changes with it.
        Link asLink() {
            String[] backendAndPeer = label().split(" ", 2);
            String[] backendAndCipher = (backendAndPeer[0] + "/").split("/", -1);
            return new Link(
                    get(LinkField.ID),
                    get(LinkField.SENDING) != 0,
                    backendAndCipher[0],
                    backendAndCipher[1],
                    backendAndPeer[1],
                    LinkRole.values()[(int) get(LinkField.ROLE)],
                    counters.getCounterValue(id),
                    get(LinkField.MESSAGES),
                    get(LinkField.THROUGHPUT),
                    get(LinkField.OPEN_REQUESTS),
                    get(LinkField.REDIALS),
                    get(LinkField.REDIALS_PER_SECOND),
                    Waiting.values()[(int) get(LinkField.WAITING)],
                    get(LinkField.STALLED_NS),
                    get(LinkField.SILENT_NS),
                    new ArrayList<>());
        }

        Peer asPeer() {
            return new Peer(
                    label(),
                    get(PeerField.SENDING) != 0,
                    counters.getCounterValue(id),
                    get(PeerField.REDIALS),
                    get(PeerField.RETRANSMITS),
                    get(PeerField.DAMAGED_FRAMES),
                    new EnumMap<>(Map.of(
                            Waiting.CONNECTION, get(PeerField.CONNECTION_NS),
                            Waiting.NETWORK, get(PeerField.NETWORK_NS),
                            Waiting.PEER, get(PeerField.PEER_NS),
                            Waiting.CALLER, get(PeerField.CALLER_NS))),
                    get(PeerField.BUSY_SHARE) / 1e9,
                    get(PeerField.SPEED));
        }

        OperationTimes.Sums asOperation() {
            return new OperationTimes.Sums(
                    get(OperationField.COUNT), get(OperationField.TOTAL_NS), get(OperationField.LONGEST_NS));
        }

        Stream asStream() {
            return new Stream(
                    get(StreamField.ID),
                    label(),
                    get(StreamField.LOCAL_PORT),
                    counters.getCounterValue(id),
                    get(StreamField.THROUGHPUT),
                    get(StreamField.RATE),
                    get(StreamField.ROUND_TRIP_NS),
                    get(StreamField.RETRANSMITS));
        }
    }
}
