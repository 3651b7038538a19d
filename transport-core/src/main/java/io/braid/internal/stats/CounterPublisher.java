package io.braid.internal.stats;

import io.braid.internal.os.ProcFiles;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.stats.CounterSnapshot.Entry;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.agrona.collections.Long2LongHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes snapshots of one engine into its counters file. Rates and stalls are worked out here, so that one look at
 * the file tells everything. Allocates only when there are more links and streams than ever before.
 */
final class CounterPublisher implements StatsSink, AutoCloseable {
    /** The most links and streams in a file. */
    static final int MAX_ENTRIES = 16_000;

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
    private final CounterFile file;
    private final JobStats job;
    private final String jobName;
    private final long pid = ProcessHandle.current().pid();
    private final String program = JobStats.program();
    private final long launcherRank = JobStats.launcherRank();
    private final int number = PUBLISHERS.getAndIncrement();
    private final PeerTotals peers = new PeerTotals(ProcFiles.hostName());
    private final WaitSampler sampler;
    private PeerTotals.@Nullable Row peer;
    private Long2LongHashMap before = new Long2LongHashMap(MISSING);
    private Long2LongHashMap now = new Long2LongHashMap(MISSING);
    private long nowNs;
    private long elapsedNs;
    private long linkKey;
    private int entries;
    private int omittedLinks;

    /** @param startNs when the engine was opened */
    CounterPublisher(Engine engine, JobStats job, StatsFolder folder, long startNs) throws IOException {
        this.engine = engine;
        this.job = job;
        jobName = job.jobName();
        file = new CounterFile(folder.newFile());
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
        entries = 0;
        omittedLinks = 0;
        sampler.begin(nowNs);
        engine.report(this);
        putProcess();
        peers.onSnapshot(nowNs, elapsedNs);
        peers.putInto(file);
        putOperations();
        putServer();
        file.commit();
    }

    @Override
    public void close() {
        file.delete();
    }

    @Override
    @SuppressWarnings("EnumOrdinal") // Only to notice a change.
    public void link(LinkStats link) {
        // Both ends of a link may live in one engine.
        linkKey = (link.id * 2 + (link.sending ? 1 : 0)) * 0x9E37_79B9_7F4A_7C15L + (link.id >>> 63);
        sampler.link(link);
        peer = link.role == LinkRole.FAILURE_DETECTION ? null : peers.rowOf(link);
        long newBytes = growth(BYTES, link.bytes);
        long newRedials = growth(REDIALS, link.redials);
        if (peer != null) {
            peer.bytes += newBytes;
            peer.redials += newRedials;
            peer.damagedFrames += growth(DAMAGED_FRAMES, link.damagedFrames);
        }
        long progress = (link.bytes + link.messages) * 8 + link.waiting.ordinal();
        long sinceNs = remember(PROGRESS, progress) == progress ? before.get(linkKey + SINCE) : nowNs;
        remember(SINCE, sinceNs);
        if (++entries > MAX_ENTRIES) {
            omittedLinks++;
            return;
        }
        file.put(Entry.LINK);
        file.put(link.id);
        file.put(link.sending);
        file.put(link.backend);
        file.put(link.cipher);
        file.put(link.peer);
        file.put(link.role);
        file.put(link.bytes);
        file.put(link.messages);
        file.put(perSecond(newBytes));
        file.put(link.openRequests);
        file.put(link.redials);
        file.put(perSecond(newRedials));
        file.put(link.waiting);
        file.put(nowNs - sinceNs);
        file.put(link.silentNs);
    }

    @Override
    public void stream(StreamStats stream) {
        if (peer != null) {
            peer.retransmits += growth(RETRANSMITS + stream.id, stream.retransmits);
        }
        long newBytes = growth(stream.id, stream.bytes);
        if (++entries > MAX_ENTRIES) {
            return;
        }
        file.put(Entry.STREAM);
        file.put(stream.id);
        file.put(stream.device);
        file.put(stream.localPort);
        file.put(stream.bytes);
        file.put(perSecond(newBytes));
        file.put(stream.bytesPerSecond);
        file.put(stream.roundTripNs);
        file.put(stream.retransmits);
    }

    @Override
    public void totals(Totals totals) {
        sampler.totals(totals);
        file.put(Entry.END);
        for (ProcessCounter total : TOTALS) {
            file.put(total.of(totals));
        }
    }

    private void putProcess() {
        long rank = job.groupRank();
        file.put(pid);
        file.put(program);
        file.put(jobName);
        file.put(rank >= 0 ? rank : launcherRank);
        file.put(number);
        file.put(sampler.waitShare());
        file.put(System.currentTimeMillis());
        file.put(omittedLinks);
    }

    private void putOperations() {
        Map<String, OperationTimes.Sums> operations = job.operations.snapshot();
        file.put(operations.size());
        if (operations.isEmpty()) {
            return; // Even an empty iteration allocates.
        }
        for (Map.Entry<String, OperationTimes.Sums> operation : operations.entrySet()) {
            file.put(operation.getKey());
            file.put(operation.getValue().count());
            file.put(operation.getValue().totalNs());
            file.put(operation.getValue().longestNs());
        }
    }

    private void putServer() {
        Supplier<ServerLoad> server = job.server;
        file.put(server != null);
        if (server != null) {
            ServerLoad load = server.get();
            file.put(load.groups());
            file.put(load.memoryBytes());
            file.put(load.memoryLimitBytes());
            file.put(load.inputBytes());
            file.put(load.refusedRanks());
        }
    }

    /** A count's growth since the last snapshot. What was not in that one has started since, from nothing. */
    private long growth(long item, long count) {
        long earlier = remember(item, count);
        return Math.max(0, count - (earlier == MISSING ? 0 : earlier));
    }

    private long perSecond(long growth) {
        return (long) (growth * 1e9 / elapsedNs);
    }

    /** Keeps a figure of the current link, and returns its value in the last snapshot. */
    private long remember(long item, long value) {
        now.put(linkKey + item, value);
        return before.get(linkKey + item);
    }
}
