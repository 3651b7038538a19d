package io.braid.internal.stats;

import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.spi.StatsSink.Waiting;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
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
    /** What comes next in the first part of the file. Each link is followed by its streams. */
    enum Entry {
        LINK,
        STREAM,
        END
    }

    /** The order of a peer's times in the file. */
    static final List<Waiting> WAITS = List.of(Waiting.CONNECTION, Waiting.NETWORK, Waiting.PEER, Waiting.CALLER);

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

    /** Reads what {@link CounterPublisher} has written, which has each record's components in their order. */
    public static CounterSnapshot read(Path file) throws IOException {
        ByteBuffer in = CounterFile.read(file);
        List<Link> links = new ArrayList<>();
        for (Entry entry; (entry = constant(in, Entry.values())) != Entry.END; ) {
            if (entry == Entry.LINK) {
                links.add(link(in));
            } else {
                links.get(links.size() - 1).streams().add(stream(in));
            }
        }
        Map<ProcessCounter, Long> totals = numbers(in, List.of(ProcessCounter.values()));
        return new CounterSnapshot(
                in.getLong(),
                text(in),
                text(in),
                in.getLong(),
                in.getLong(),
                in.getLong() / 1e9,
                in.getLong(),
                totals,
                links,
                in.getLong(),
                peers(in),
                operations(in),
                flag(in) ? new ServerLoad(in.getLong(), in.getLong(), in.getLong(), in.getLong(), in.getLong()) : null);
    }

    private static Link link(ByteBuffer in) {
        return new Link(
                in.getLong(),
                flag(in),
                text(in),
                text(in),
                text(in),
                constant(in, LinkRole.values()),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                constant(in, Waiting.values()),
                in.getLong(),
                in.getLong(),
                new ArrayList<>());
    }

    private static Stream stream(ByteBuffer in) {
        return new Stream(
                in.getLong(),
                text(in),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong());
    }

    private static List<Peer> peers(ByteBuffer in) {
        List<Peer> peers = new ArrayList<>();
        for (long left = in.getLong(); left > 0; left--) {
            peers.add(new Peer(
                    text(in),
                    flag(in),
                    in.getLong(),
                    in.getLong(),
                    in.getLong(),
                    in.getLong(),
                    numbers(in, WAITS),
                    in.getLong() / 1e9,
                    in.getLong()));
        }
        return peers;
    }

    private static Map<String, OperationTimes.Sums> operations(ByteBuffer in) {
        Map<String, OperationTimes.Sums> operations = new TreeMap<>();
        for (long left = in.getLong(); left > 0; left--) {
            operations.put(text(in), new OperationTimes.Sums(in.getLong(), in.getLong(), in.getLong()));
        }
        return operations;
    }

    private static <K> Map<K, Long> numbers(ByteBuffer in, List<K> keys) {
        Map<K, Long> numbers = new LinkedHashMap<>();
        keys.forEach(key -> numbers.put(key, in.getLong()));
        return numbers;
    }

    private static boolean flag(ByteBuffer in) {
        return in.getLong() != 0;
    }

    private static <E> E constant(ByteBuffer in, E[] values) {
        return values[(int) in.getLong()];
    }

    private static String text(ByteBuffer in) {
        byte[] bytes = new byte[in.getInt()];
        in.get(bytes);
        return new String(bytes, StandardCharsets.US_ASCII);
    }
}
