package io.braid.internal.stats;

import io.braid.internal.os.ProcFiles;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.stats.CounterFileLayout.JobField;
import io.braid.internal.stats.CounterFileLayout.LinkField;
import io.braid.internal.stats.CounterFileLayout.OperationField;
import io.braid.internal.stats.CounterFileLayout.StreamField;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.agrona.collections.Long2LongHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes snapshots of one engine into its counters file. Rates and stalls are worked out here, so that one look at
 * the file tells everything. Allocates only when there are more links and streams than ever before.
 */
final class CounterPublisher implements StatsSink {
    private static final int FIRST_CAPACITY = 64;
    private static final long MISSING = Long.MIN_VALUE;
    private static final ProcessCounter[] TOTALS = ProcessCounter.values();

    private static final AtomicInteger PUBLISHERS = new AtomicInteger();

    /** What is remembered of a link, beside its streams' bytes, which go by the streams' ids. */
    private static final long BYTES = -1L << 32;

    private static final long PROGRESS = BYTES - 1;
    private static final long SINCE = BYTES - 2;
    private static final long REDIALS = BYTES - 3;
    private static final long DAMAGED_FRAMES = BYTES - 4;

    /** Added to a stream's id. */
    private static final long RETRANSMITS = 1L << 32;

    private final Engine engine;
    private final Path path;
    private final JobStats job;
    private final String jobName;
    private final String program = JobStats.program();
    private final long launcherRank = JobStats.launcherRank();
    private final int number = PUBLISHERS.getAndIncrement();
    private final PeerTotals peers = new PeerTotals(ProcFiles.hostName());
    private final WaitSampler sampler;
    private PeerTotals.@Nullable Row peer;
    private CounterFile file;
    private Long2LongHashMap before = new Long2LongHashMap(MISSING);
    private Long2LongHashMap now = new Long2LongHashMap(MISSING);
    private long nowNs;
    private long elapsedNs;
    private long linkKey;
    private int used;
    private int wanted;
    private int omittedLinks;

    /** @param startNs when the engine was opened */
    CounterPublisher(Engine engine, JobStats job, StatsFolder folder, long startNs) throws IOException {
        folder.prepare();
        this.engine = engine;
        this.job = job;
        jobName = job.jobName();
        path = folder.newFile();
        file = CounterFile.create(path, FIRST_CAPACITY);
        nowNs = startNs;
        sampler = new WaitSampler(peers, startNs);
    }

    /** Looks at the links between two snapshots. */
    void sample(long timeNs) {
        sampler.begin(timeNs);
        engine.report(sampler);
    }

    /** How long the next look should wait. */
    long pauseNs() {
        return sampler.pauseNs();
    }

    void publish(long timeNs) throws IOException {
        elapsedNs = Math.max(1, timeNs - nowNs);
        nowNs = timeNs;
        Long2LongHashMap oldest = before;
        before = now;
        now = oldest;
        now.clear();
        write();
        if (wanted > file.capacity() && file.capacity() < CounterFileLayout.MAX_COUNTERS) {
            // The small file stays in mid-snapshot, so that a reader does not take a part for the whole.
            CounterFile small = file;
            file = CounterFile.create(path, Math.min(2 * wanted, CounterFileLayout.MAX_COUNTERS));
            try {
                write();
                file.endSnapshot(used, omittedLinks);
            } finally {
                small.close();
            }
        } else {
            file.endSnapshot(used, omittedLinks);
        }
    }

    void close() {
        file.delete();
        file.close();
    }

    @Override
    @SuppressWarnings("EnumOrdinal") // The order is the format; CounterFileLayout.MAGIC changes with it.
    public void link(LinkStats link) {
        // Both ends of a link may live in one engine.
        linkKey = (link.id * 2 + (link.sending ? 1 : 0)) * 0x9E37_79B9_7F4A_7C15L + (link.id >>> 63);
        sampler.link(link);
        peer = link.role == LinkRole.FAILURE_DETECTION ? null : peers.rowOf(link);
        if (peer != null) {
            peer.bytes += uncounted(BYTES, link.bytes);
            peer.redials += uncounted(REDIALS, link.redials);
            peer.damagedFrames += uncounted(DAMAGED_FRAMES, link.damagedFrames);
        }
        long throughput = perSecond(BYTES, link.bytes);
        long redialsPerSecond = perSecond(REDIALS, link.redials);
        long progress = (link.bytes + link.messages) * 8 + link.waiting.ordinal();
        long sinceNs = remember(PROGRESS, progress) == progress ? before.get(linkKey + SINCE) : nowNs;
        remember(SINCE, sinceNs);
        if (++wanted > linkCapacity()) {
            omittedLinks++;
            return;
        }
        int id = used++;
        file.describe(id, CounterFileLayout.LINK_TYPE, link.backend);
        file.extendLabel(id, link.cipher.isEmpty() ? "" : "/");
        file.extendLabel(id, link.cipher);
        file.extendLabel(id, " ");
        file.extendLabel(id, link.peer);
        file.setBytes(id, link.bytes);
        file.set(id, LinkField.ID, link.id);
        file.set(id, LinkField.SENDING, link.sending ? 1 : 0);
        file.set(id, LinkField.MESSAGES, link.messages);
        file.set(id, LinkField.OPEN_REQUESTS, link.openRequests);
        file.set(id, LinkField.REDIALS, link.redials);
        file.set(id, LinkField.REDIALS_PER_SECOND, redialsPerSecond);
        file.set(id, LinkField.WAITING, link.waiting.ordinal());
        file.set(id, LinkField.SILENT_NS, link.silentNs);
        file.set(id, LinkField.STALLED_NS, nowNs - sinceNs);
        file.set(id, LinkField.THROUGHPUT, throughput);
        file.set(id, LinkField.ROLE, link.role.ordinal());
    }

    @Override
    public void stream(StreamStats stream) {
        if (peer != null) {
            peer.retransmits += uncounted(RETRANSMITS + stream.id, stream.retransmits);
        }
        long throughput = perSecond(stream.id, stream.bytes);
        if (++wanted > linkCapacity()) {
            return;
        }
        int id = used++;
        file.describe(id, CounterFileLayout.STREAM_TYPE, stream.device);
        file.setBytes(id, stream.bytes);
        file.set(id, StreamField.ID, stream.id);
        file.set(id, StreamField.LOCAL_PORT, stream.localPort);
        file.set(id, StreamField.RATE, stream.bytesPerSecond);
        file.set(id, StreamField.ROUND_TRIP_NS, stream.roundTripNs);
        file.set(id, StreamField.RETRANSMITS, stream.retransmits);
        file.set(id, StreamField.THROUGHPUT, throughput);
    }

    @Override
    public void totals(Totals totals) {
        sampler.totals(totals);
        file.setBytes(0, totals.bytesSent + totals.bytesReceived);
        for (ProcessCounter total : TOTALS) {
            file.set(0, total, total.of(totals));
        }
    }

    private void write() {
        used = CounterFileLayout.PROCESS_COUNTERS;
        wanted = used;
        omittedLinks = 0;
        file.beginSnapshot();
        file.describe(0, CounterFileLayout.PROCESS_TYPE, program);
        sampler.begin(nowNs);
        engine.report(this);
        writeJob();
    }

    /** If these do not fit, the file is about to grow. */
    private void writeJob() {
        peers.onSnapshot(nowNs, elapsedNs);
        Map<String, OperationTimes.Sums> operations = job.operations.snapshot();
        Supplier<ServerLoad> server = job.server;
        int count = (server == null ? 1 : 2) + peers.size() + operations.size();
        wanted += count;
        if (used + count > file.capacity()) {
            return;
        }
        long rank = job.groupRank();
        file.describe(used, CounterFileLayout.JOB_TYPE, jobName);
        file.set(used, JobField.ENGINE, number);
        file.set(used, JobField.WAIT_SHARE, sampler.waitShare());
        file.set(used++, JobField.RANK, rank >= 0 ? rank : launcherRank);
        peers.write(file, used);
        used += peers.size();
        if (server != null) {
            ServerCounter.write(file, used++, server.get());
        }
        if (operations.isEmpty()) {
            return; // Even an empty iteration allocates.
        }
        for (Map.Entry<String, OperationTimes.Sums> operation : operations.entrySet()) {
            int id = used++;
            file.describe(id, CounterFileLayout.OPERATION_TYPE, operation.getKey());
            file.set(id, OperationField.COUNT, operation.getValue().count());
            file.set(id, OperationField.TOTAL_NS, operation.getValue().totalNs());
            file.set(id, OperationField.LONGEST_NS, operation.getValue().longestNs());
        }
    }

    private int linkCapacity() {
        return Math.min(file.capacity(), CounterFileLayout.MAX_COUNTERS - CounterFileLayout.RESERVED_COUNTERS);
    }

    /** A count's growth since it was last seen, which is in this snapshot if the file has just grown. */
    private long uncounted(long item, long count) {
        long earlier = now.containsKey(linkKey + item) ? now.get(linkKey + item) : before.get(linkKey + item);
        remember(item, count);
        return Math.max(0, count - (earlier == MISSING ? 0 : earlier));
    }

    /** A count's growth since the last snapshot. What was not in that one has started since, from nothing. */
    private long perSecond(long item, long count) {
        long earlier = remember(item, count);
        return (long) (Math.max(0, count - (earlier == MISSING ? 0 : earlier)) * 1e9 / elapsedNs);
    }

    /** Keeps a figure of the current link, and returns its value in the last snapshot. */
    private long remember(long item, long value) {
        now.put(linkKey + item, value);
        return before.get(linkKey + item);
    }
}
