package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.Option;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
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
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.Agent;
import org.jspecify.annotations.Nullable;

/** Admits ranks, and gathers them into groups for as long as its memory lasts. */
public final class ReductionServer implements AutoCloseable {
    /** The most memory for the pieces and results of all groups, and of one. */
    public record Limits(long memoryBytes, long groupMemoryBytes) {}

    private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(10);
    private static final long RETRY_NS = 100_000_000;
    private static final int MAX_LOOPS = 64;
    private static final int MAX_WAITING_SUMS = 1024;

    /** A rank that has not said which group it belongs to, or that has been refused and is being told why. */
    private static final class Newcomer {
        final PieceLink link;
        final Deadline deadline = Deadline.after(HANDSHAKE_TIMEOUT);
        boolean refused;

        Newcomer(PieceLink link) {
            this.link = link;
        }
    }

    private record Running(ServedGroup group, Thread thread) {}

    private final FixedAddressEngine.PairListener listener;
    private final Limits limits;
    private final int helperCount = Runtime.getRuntime().availableProcessors() - 1;
    private final ExecutorService helpers;
    private final Wakeup wakeup = new Wakeup();
    private final AgentThread admission =
            new AgentThread(new Admission(), new AdaptiveIdleStrategy(0, 0, this::sleep), wakeup);
    private final ArrayDeque<Newcomer> newcomers = new ArrayDeque<>();
    private final Map<Long, Running> groups = new ConcurrentHashMap<>();
    private final AtomicLong usedBytes = new AtomicLong();

    private ReductionServer(FixedAddressEngine.PairListener listener, Limits limits) {
        this.listener = listener;
        this.limits = limits;
        int threads = Math.max(1, helperCount);
        // A group does the sums itself that no helper takes.
        helpers = new ThreadPoolExecutor(
                threads,
                threads,
                0,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(MAX_WAITING_SUMS),
                work -> Threads.daemon("braid-sum", work),
                new ThreadPoolExecutor.DiscardPolicy());
    }

    /**
     * The settings for a server's engine. Its event loops move the bytes, since no thread could poll hundreds of links.
     * That is most of its work, so each core has a loop. None spins, as that would take the core from the sums.
     *
     * @throws UsageException if nothing would keep strangers out
     */
    public static Config engineConfig(Config config) {
        if (GroupOptions.jobSecret(config).isEmpty() && !TlsOptions.isOn(config)) {
            throw new UsageException("a reduction server would admit anybody: set BRAID_JOB_SECRET to the text that its"
                    + " jobs have, or set BRAID_TLS_CERT, BRAID_TLS_KEY and BRAID_TLS_CA");
        }
        String loops = Integer.toString(Math.min(Runtime.getRuntime().availableProcessors(), MAX_LOOPS));
        Map<Option<?>, String> defaults =
                new HashMap<>(Map.of(TcpOptions.PROGRESS, "threads", TcpOptions.THREADS, loops, TcpOptions.SPIN, "0"));
        defaults.keySet().removeIf(config::isSet);
        return config.with(defaults);
    }

    /** The engine must have been opened with {@link #engineConfig}, and the caller closes it after this server. */
    public static ReductionServer start(
            FixedAddressEngine engine, InetSocketAddress local, Config config, Limits limits) throws BindException {
        ReductionServer server = new ReductionServer(
                engine.listenAt(local, ReductionSettings.secret(GroupOptions.jobSecret(config))), limits);
        server.admission.start();
        return server;
    }

    /** The memory that the present groups hold. */
    public long usedBytes() {
        return usedBytes.get();
    }

    /** Tells the groups to go elsewhere, and waits up to a second for them to hear it. */
    @Override
    public void close() {
        admission.stop();
        List<Running> running = List.copyOf(groups.values());
        running.forEach(each -> each.group.end("the server is stopping"));
        Deadline deadline = Deadline.after(Duration.ofSeconds(1));
        running.forEach(each -> Threads.join(each.thread, deadline));
        helpers.shutdown();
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
            String refusal = place(PieceHeader.Join.read(link.handshake()), link);
            if (refusal == null) {
                return true;
            }
            newcomer.refused = true;
            link.sendEnd(refusal);
        }
        // The rank closes first, so that this close has nothing to wait for.
        if (link.isBroken() || newcomer.deadline.passed()) {
            link.close();
            return true;
        }
        return false;
    }

    /** Returns why the rank is refused, or null if its group has taken the link. */
    private @Nullable String place(PieceHeader.Join join, PieceLink link) {
        if (join.version() != PieceHeader.VERSION
                || join.size() > GroupOptions.MAX_RANKS
                || join.rank() < 0
                || join.rank() >= join.size()
                || join.pieceBytes() < PieceHeader.MIN_PIECE_BYTES
                || join.pieceBytes() > PieceHeader.MAX_PIECE_BYTES) {
            return refuse("the server speaks version " + PieceHeader.VERSION + " and cannot serve " + join
                    + ": run the same release of Braid");
        }
        Running running = groups.get(join.groupId());
        if (running != null) {
            return running.group.admit(join, link);
        }
        long neededBytes = ServedGroup.memoryBytes(join);
        String needs = "a group of " + join.size() + " ranks needs " + mebibytes(neededBytes) + " on the server, ";
        if (neededBytes > limits.groupMemoryBytes) {
            return refuse(needs + "which allows one " + mebibytes(limits.groupMemoryBytes) + ": raise --group-memory");
        }
        if (usedBytes.get() + neededBytes > limits.memoryBytes) {
            return refuse(needs + "where " + groups.size() + " others use " + mebibytes(usedBytes.get()) + " of "
                    + mebibytes(limits.memoryBytes) + ": raise --memory");
        }
        ServedGroup group = new ServedGroup(join, helpers, helperCount);
        Runnable release = () -> {
            groups.remove(join.groupId());
            usedBytes.addAndGet(-neededBytes);
        };
        Thread thread = Threads.daemon("braid-group", () -> {
            try {
                group.run();
            } finally {
                release.run();
            }
        });
        usedBytes.addAndGet(neededBytes);
        groups.put(join.groupId(), new Running(group, thread));
        try {
            thread.start();
        } catch (OutOfMemoryError noThread) {
            release.run();
            return refuse("the server can start no thread for another group: raise its ulimit -u");
        }
        return group.admit(join, link);
    }

    private static String refuse(String reason) {
        Log.once(Level.WARNING, "refused a group: " + reason);
        return reason;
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
