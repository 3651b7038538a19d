package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.internal.collective.algorithm.Planner;
import io.braid.internal.collective.algorithm.RankContext;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.collective.progress.ProgressDriver;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.ShutdownHook;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One rank's side of a group, from its forming to its close. Thread-safe. */
public final class Group {

    private enum State {
        OPEN,
        /** It has failed, and its one shrink has begun. */
        SHRUNK,
        CLOSED
    }

    private final SharedEngine shared;
    private final GroupConfig config;
    private final int rank;
    private final List<Integer> previousRanks;
    private final List<Peer> members = new ArrayList<>();
    private final PeerLinks links;
    private final FailureDetector detector;
    private final ProgressDriver driver;
    private final Planner planner;
    private final @Nullable ReductionClient servers;

    /** A process that exits with the group open says so, or the others would take it for dead in mid-operation. */
    private final ShutdownHook exitHook = new ShutdownHook(ShutdownHook.Phase.GROUPS, this::close);

    private State state = State.OPEN;

    private Group(SharedEngine shared, Acceptor acceptor, Membership membership) {
        this.shared = shared;
        this.config = membership.config();
        this.rank = membership.rank();
        this.previousRanks = membership.previousRanks();
        List<byte[]> addresses = membership.addresses();
        this.links = new PeerLinks(shared.engine, acceptor, rank);
        for (int member = 0; member < addresses.size(); member++) {
            members.add(links.addPeer(member, "rank " + member, addresses.get(member)));
        }
        Wakeup driverWakeup = new Wakeup();
        RankContext context = new RankContext(rank, members, links, config.segmentBytes(), config.segmentsInFlight());
        this.detector = new FailureDetector(rank, members, links, driverWakeup);
        this.driver =
                new ProgressDriver(rank, links, context.scratch(), detector, driverWakeup, config.oversubscribed());
        ReductionSettings settings = config.servers();
        this.servers = settings == null
                ? null
                : ReductionClient.create(shared.engine.fixedAddresses(), settings, rank, addresses, true);
        this.planner = new Planner(context, servers);
    }

    /**
     * Takes over the engine, closing it on failure too, and returns once all ranks are connected. This rank's
     * own address is the acceptor's.
     */
    public static Group form(Engine engine, Acceptor acceptor, Membership membership) {
        Group group = null;
        try {
            if (membership.config().limitsCompiler()) {
                CompilerDirective.install();
            }
            group = new Group(new SharedEngine(engine), acceptor, membership);
        } finally {
            if (group == null) {
                engine.close();
            }
        }
        return group.join();
    }

    /** As {@link #form}, on an engine that stays open whatever becomes of the group. */
    public static Group formOnBorrowedEngine(Engine engine, Acceptor acceptor, Membership membership) {
        SharedEngine shared = new SharedEngine(engine);
        shared.retain();
        return new Group(shared, acceptor, membership).join();
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return members.size();
    }

    public int localRank() {
        return config.localRank();
    }

    public List<Integer> previousRanks() {
        return previousRanks;
    }

    public Engine engine() {
        return shared.engine;
    }

    public Planner planner() {
        return planner;
    }

    public ProgressDriver driver() {
        return driver;
    }

    /** Whether it has failed or is closed. */
    public boolean isStopped() {
        return driver.isStopped();
    }

    /** For a rank that waits outside any operation. It asks {@link #isStopped} after this call. */
    public void signalOnFailure(Wakeup wakeup) {
        detector.signalOnFailure(wakeup);
    }

    /** Runs an operation to its end, or ends the group. */
    public void run(QueuedOperation operation) {
        driver.run(operation, config.operationTimeout(), "BRAID_OPERATION_TIMEOUT");
    }

    public Group split(int color, int key) {
        return derive("split", address -> {
            ByteBuffer own = new MemberInfo(rank, color, key, address).write(ByteBuffer.allocate(MemberInfo.BYTES));
            ByteBuffer all = ByteBuffer.allocate(MemberInfo.BYTES * size());
            run(planner.split(TensorView.ofBuffer(own.flip(), DataType.INT8), TensorView.ofBuffer(all, DataType.INT8)));
            List<MemberInfo> chosen = new ArrayList<>();
            while (all.hasRemaining()) {
                chosen.add(MemberInfo.read(all));
            }
            chosen.removeIf(member -> member.color() != color);
            chosen.sort(Comparator.comparingInt(MemberInfo::key));
            return among("split", chosen);
        });
    }

    public Group shrink() {
        GroupFailure failure = detector.failure();
        if (failure == null) {
            throw new UsageException("shrink is for a communicator that has failed, and this one works: use split");
        }
        Peer lost = failure.kind() == GroupFailure.Kind.LOST ? members.get(failure.rank()) : null;
        if (lost != null && lost.id() == rank) {
            throw new BraidException("shrink failed: the others go on without this rank, as " + failure.reason());
        }
        beginShrink();
        return derive("shrink", address -> {
            MemberInfo own = new MemberInfo(rank, 0, 0, address);
            Deadline deadline = Deadline.after(config.joinTimeout());
            return among("shrink", new ShrinkProtocol(links, members, own, lost, deadline).findSurvivors());
        });
    }

    public synchronized void close() {
        if (state == State.CLOSED) {
            return;
        }
        state = State.CLOSED;
        boolean interrupted = Thread.interrupted();
        detector.stop(driver.close());
        if (servers != null) {
            servers.close();
        }
        shared.release(links::close);
        exitHook.deregister();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized void beginShrink() {
        checkNotClosed("shrink");
        if (state == State.SHRUNK) {
            throw new UsageException("shrink was called before: use the communicator that it returned");
        }
        state = State.SHRUNK;
    }

    private void checkNotClosed(String call) {
        if (state == State.CLOSED) {
            throw new UsageException(call + " failed: the communicator is closed");
        }
    }

    private Membership among(String call, List<MemberInfo> found) {
        List<Integer> ranks = found.stream().map(MemberInfo::rank).toList();
        if (!ranks.contains(rank)) {
            throw new BraidException(
                    call + " failed: the others took rank " + rank + " for lost, and go on without it");
        }
        return new Membership(
                ranks.indexOf(rank), found.stream().map(MemberInfo::address).toList(), ranks, config);
    }

    /**
     * Forms another group on the same engine.
     *
     * @param findMembers turns this rank's new address into the new group's members
     */
    public Group derive(String call, Function<byte[], Membership> findMembers) {
        synchronized (this) {
            checkNotClosed(call);
            shared.retain();
        }
        Acceptor acceptor = null;
        Group derived = null;
        try {
            acceptor = shared.engine.listen(0);
            derived = new Group(shared, acceptor, findMembers.apply(acceptor.address()));
        } finally {
            if (derived == null) {
                shared.release(acceptor == null ? () -> {} : acceptor::close);
            }
        }
        return derived.join();
    }

    /** No rank gets past this before every rank's failure would be detected. */
    private Group join() {
        boolean joined = false;
        try {
            detector.start();
            OperationPhase connecting =
                    () -> detector.isConnected() ? OperationPhase.Progress.DONE : OperationPhase.Progress.IDLE;
            driver.run(
                    planner.barrierAfter(connecting, "forming the group"), config.joinTimeout(), "BRAID_JOIN_TIMEOUT");
            exitHook.register();
            joined = true;
            return this;
        } finally {
            if (!joined) {
                close();
            }
        }
    }
}
