package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.Option;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.os.Cpus;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.util.AdaptiveIdleStrategy;
import io.braid.internal.util.AgentThread;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.agrona.concurrent.Agent;

/** Admits ranks, and gathers them into groups for as long as its memory lasts. */
public final class ReductionServer implements AutoCloseable {
    /** The most memory for the pieces and results of all groups, and of one. */
    public record Limits(long memoryBytes, long groupMemoryBytes) {}

    private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(10);
    private static final long RETRY_NS = 100_000_000;

    /** Enough for a link of 100 Gbit/s. They all start with the first group. */
    private static final int MAX_LOOPS = 16;

    /** A rank that is in no group: it has not named one, waits for memory, or is being told why it is refused. */
    private static final class Newcomer {
        final PieceLink link;
        final Deadline deadline = Deadline.after(HANDSHAKE_TIMEOUT);
        boolean refused;

        Newcomer(PieceLink link) {
            this.link = link;
        }
    }

    private record Attempt(long groupId, int number) {}

    private record Running(ServedGroup group, Thread thread) {}

    private final FixedAddressEngine.PairListener listener;
    private final Config config;
    private final Limits limits;
    private final SumHelpers helpers;
    private final Wakeup wakeup = new Wakeup();
    private final AgentThread admission =
            new AgentThread(new Admission(), new AdaptiveIdleStrategy(0, 0, this::sleep), wakeup);
    private final ArrayDeque<Newcomer> newcomers = new ArrayDeque<>();
    private final Map<Attempt, Running> groups = new ConcurrentHashMap<>();
    private final AtomicLong usedBytes = new AtomicLong();
    private final LongAdder inputBytes = new LongAdder();
    private final LongAdder refusedRanks = new LongAdder();
    private String jobSecret;

    private ReductionServer(FixedAddressEngine.PairListener listener, Config config, String jobSecret, Limits limits) {
        this.listener = listener;
        this.config = config;
        this.jobSecret = jobSecret;
        this.limits = limits;
        this.helpers = new SumHelpers(cores(config) - 1, work -> Threads.daemon("braid-sum", work));
    }

    /**
     * The settings for a server's engine. Its event loops move the bytes, since no thread could poll hundreds of links.
     * That is most of its work, so each core has a loop. None spins, as that would take the core from the sums.
     *
     * @throws UsageException if nothing would keep strangers out
     */
    public static Config engineConfig(Config config) {
        if (GroupOptions.jobSecret(config).isEmpty() && !TlsOptions.isOn(config)) {
            throw new UsageException("a reduction server would admit anybody: give it and its jobs the same"
                    + " BRAID_JOB_SECRET, such as the output of `openssl rand -hex 32`, or set BRAID_TLS_CERT,"
                    + " BRAID_TLS_KEY and BRAID_TLS_CA");
        }
        String loops = Integer.toString(Math.min(cores(config), MAX_LOOPS));
        Map<Option<?>, String> defaults =
                new HashMap<>(Map.of(TcpOptions.PROGRESS, "threads", TcpOptions.THREADS, loops, TcpOptions.SPIN, "0"));
        defaults.keySet().removeIf(config::isSet);
        return config.with(defaults);
    }

    /** The engine must have been opened with {@link #engineConfig}, and the caller closes it after this server. */
    public static ReductionServer start(
            FixedAddressEngine engine, InetSocketAddress local, Config config, Limits limits) throws BindException {
        String secret = GroupOptions.jobSecret(config);
        ReductionServer server =
                new ReductionServer(engine.listenAt(local, ReductionSettings.secret(secret)), config, secret, limits);
        server.admission.start();
        return server;
    }

    public ServerLoad load() {
        return new ServerLoad(groups.size(), usedBytes.get(), limits.memoryBytes, inputBytes.sum(), refusedRanks.sum());
    }

    /** Admits by what the secret's file holds now. For a thread with no other work, as the file's mount may stall. */
    public synchronized void reloadSecret() {
        try {
            String latest = GroupOptions.jobSecret(config);
            if (!latest.equals(jobSecret)) {
                jobSecret = latest;
                listener.changeSecret(ReductionSettings.secret(latest));
                Log.info("BRAID_JOB_SECRET_FILE has changed, and only its new text admits ranks from now on");
            }
        } catch (UsageException e) {
            Log.once(Level.WARNING, "keeps its former secret: " + e.getMessage());
        }
    }

    /** Tells the groups to go elsewhere, and waits up to a second for them to hear it. */
    @Override
    public void close() {
        admission.stop();
        List<Running> running = List.copyOf(groups.values());
        running.forEach(each -> each.group.end("the server is stopping"));
        Deadline deadline = Deadline.after(Duration.ofSeconds(1));
        running.forEach(each -> Threads.join(each.thread, deadline));
        helpers.close();
    }

    private static int cores(Config config) {
        return Math.max(1, Cpus.perRank(config));
    }

    private void sleep() {
        listener.signalOnProgress(wakeup);
        newcomers.forEach(newcomer -> newcomer.link.signalOnProgress(wakeup));
        wakeup.await(newcomers.isEmpty() ? Deadline.NEVER : newcomers.getFirst().deadline);
    }

    /** Whether the link has been handed to a group or closed. */
    private boolean handle(Newcomer newcomer) {
        PieceLink link = newcomer.link;
        link.poll();
        if (!newcomer.refused && link.handshake() != 0) {
            try {
                if (place(PieceHeader.Join.read(link.handshake()), link)) {
                    return true;
                }
            } catch (BraidException refusal) {
                newcomer.refused = true;
                refusedRanks.increment();
                link.sendEnd(String.valueOf(refusal.getMessage()));
            }
        }
        // The rank closes first, so that this close has nothing to wait for.
        if (link.isBroken() || newcomer.deadline.passed()) {
            link.close();
            return true;
        }
        return false;
    }

    /**
     * Whether its group has taken the link. If not, it must wait until an earlier attempt of that group has ended.
     *
     * @throws BraidException if the rank is refused
     */
    private boolean place(PieceHeader.Join join, PieceLink link) {
        if (join.version() != PieceHeader.VERSION
                || join.size() > GroupOptions.MAX_RANKS
                || join.rank() < 0
                || join.rank() >= join.size()
                || join.pieceBytes() < PieceHeader.MIN_PIECE_BYTES
                || join.pieceBytes() > PieceHeader.MAX_PIECE_BYTES) {
            throw refusal("the server speaks version " + PieceHeader.VERSION + " and cannot serve " + join
                    + ": run the same release of Braid");
        }
        Attempt attempt = new Attempt(join.groupId(), join.attempt());
        Running running = groups.get(attempt);
        if (running != null) {
            running.group.admit(join, link);
            return true;
        }
        long neededBytes = ServedGroup.memoryBytes(join);
        String needs = "a group of " + join.size() + " ranks needs " + mebibytes(neededBytes) + " on the server, ";
        if (neededBytes > limits.groupMemoryBytes) {
            throw refusal(needs + "which allows one " + mebibytes(limits.groupMemoryBytes) + ": raise --group-memory");
        }
        boolean holdsMemory = supersedeEarlier(attempt);
        if (usedBytes.get() + neededBytes <= limits.memoryBytes) {
            startGroup(attempt, join).admit(join, link);
            return true;
        }
        if (holdsMemory) {
            return false;
        }
        throw refusal(needs + "where " + groups.size() + " others use " + mebibytes(usedBytes.get()) + " of "
                + mebibytes(limits.memoryBytes) + ": raise --memory");
    }

    /** Whether there was any. */
    private boolean supersedeEarlier(Attempt latest) {
        boolean found = false;
        for (Map.Entry<Attempt, Running> each : groups.entrySet()) {
            if (each.getKey().groupId == latest.groupId && each.getKey().number < latest.number) {
                each.getValue().group.supersede();
                found = true;
            }
        }
        return found;
    }

    private ServedGroup startGroup(Attempt attempt, PieceHeader.Join terms) {
        ServedGroup group = new ServedGroup(terms, helpers, inputBytes);
        long memoryBytes = ServedGroup.memoryBytes(terms);
        Runnable release = () -> {
            // In this order, a later attempt that no longer finds this one finds its memory free.
            usedBytes.addAndGet(-memoryBytes);
            groups.remove(attempt);
            wakeup.signal();
        };
        Thread thread = Threads.daemon("braid-group", () -> {
            try {
                group.run();
            } finally {
                release.run();
            }
        });
        usedBytes.addAndGet(memoryBytes);
        groups.put(attempt, new Running(group, thread));
        try {
            thread.start();
        } catch (OutOfMemoryError noThread) {
            release.run();
            helpers.pause();
            throw refusal("the server can start no thread for another group: raise its limit on threads");
        }
        return group;
    }

    private static BraidException refusal(String reason) {
        Log.once(Level.WARNING, "refused a group: " + reason);
        return new BraidException(reason);
    }

    private static String mebibytes(long sizeBytes) {
        return ((sizeBytes + (1 << 20) - 1) >> 20) + " MiB";
    }

    private final class Admission implements Agent {
        @Override
        public int doWork() {
            newcomers.removeIf(ReductionServer.this::handle);
            LinkPair pair = null;
            try {
                pair = listener.poll();
            } catch (BraidException e) {
                // As when descriptors have run out. Nothing signals that some are free again.
                Log.once(Level.WARNING, "cannot admit a rank: " + e.getMessage());
                new Wakeup().awaitNanos(RETRY_NS);
            }
            if (pair != null) {
                newcomers.add(new Newcomer(new PieceLink(pair)));
            }
            return pair == null ? 0 : 1;
        }

        @Override
        public void onClose() {
            listener.close();
            newcomers.forEach(newcomer -> newcomer.link.close());
        }

        @Override
        public String roleName() {
            return "braid-admission";
        }
    }
}
