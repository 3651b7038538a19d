package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.internal.collective.algorithm.CallSignature;
import io.braid.internal.collective.algorithm.Planner;
import io.braid.internal.collective.algorithm.RankContext;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.collective.progress.ProgressDriver;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.ShutdownHook;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;

/** One rank's side of a group, from its forming to its close. Thread-safe. */
public final class Group {

    private final SharedEngine shared;
    private final GroupConfig config;
    private final PeerLinks switchboard;
    private final FailureDetector watch;
    private final ProgressDriver driver;
    private final Planner planner;
    private final AtomicBoolean shrunk = new AtomicBoolean();

    /** A process that exits with the group open says so, or the others would take it for dead in mid-operation. */
    private final ShutdownHook exitHook = new ShutdownHook(ShutdownHook.Phase.GROUPS, this::close);

    private boolean closed;

    private Group(SharedEngine shared, Acceptor acceptor, int rank, List<byte[]> addresses, GroupConfig config) {
        this.shared = shared;
        this.config = config;
        this.switchboard = new PeerLinks(shared.engine, acceptor, rank, addresses);
        this.watch = new FailureDetector(switchboard);
        RankContext context = new RankContext(switchboard, config);
        this.driver = new ProgressDriver(context, watch, config);
        this.planner = new Planner(context);
    }

    /**
     * Takes over the engine, closing it on failure too, and returns once all ranks are in touch.
     *
     * @param addresses each rank's, of which this rank's own is the acceptor's
     */
    public static Group form(Engine engine, Acceptor acceptor, int rank, List<byte[]> addresses, GroupConfig config) {
        return new Group(new SharedEngine(engine), acceptor, rank, addresses, config).join();
    }

    public int rank() {
        return switchboard.rank;
    }

    public int size() {
        return switchboard.size;
    }

    public Planner planner() {
        return planner;
    }

    public ProgressDriver driver() {
        return driver;
    }

    public Group split(int color, int key) {
        return derive("split", address -> {
            ByteBuffer own = new MemberInfo(rank(), color, key, address).write(ByteBuffer.allocate(MemberInfo.BYTES));
            ByteBuffer all = ByteBuffer.allocate(MemberInfo.BYTES * size());
            driver.run(planner.allGather(
                    CallSignature.of(CallSignature.Kind.SPLIT),
                    TensorView.ofBuffer(own.flip(), DataType.INT8),
                    TensorView.ofBuffer(all, DataType.INT8)));
            List<MemberInfo> seats = new ArrayList<>();
            while (all.hasRemaining()) {
                seats.add(MemberInfo.read(all));
            }
            seats.removeIf(seat -> seat.color() != color);
            seats.sort(Comparator.comparingInt(MemberInfo::key));
            return seats;
        });
    }

    public Group shrink() {
        GroupFailure failure = watch.failure();
        if (failure == null) {
            throw new UsageException("shrink is for a communicator that has failed, and this one works: use split");
        }
        int lost = failure.kind() == GroupFailure.Kind.LOST ? failure.rank() : RankContext.NO_RANK;
        if (lost == rank()) {
            throw new BraidException("shrink failed: the others go on without this rank, as " + failure.reason());
        }
        if (shrunk.getAndSet(true)) {
            throw new UsageException("shrink was called before: use the communicator that it returned");
        }
        return derive(
                "shrink",
                address -> new ShrinkProtocol(
                                switchboard,
                                new MemberInfo(rank(), 0, 0, address),
                                lost,
                                Deadline.after(config.joinTimeout()))
                        .hold());
    }

    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        boolean interrupted = Thread.interrupted();
        watch.stop(driver.close());
        shared.release(switchboard::close);
        exitHook.deregister();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** @param seating turns this rank's new address into the new group's members, in their order */
    private Group derive(String call, Function<byte[], List<MemberInfo>> seating) {
        synchronized (this) {
            if (closed) {
                throw new UsageException(call + " failed: the communicator is closed");
            }
            shared.retain();
        }
        Acceptor acceptor = null;
        Group derived = null;
        try {
            acceptor = shared.engine.listen(0);
            List<MemberInfo> seats = seating.apply(acceptor.address());
            int rank = seats.stream().map(MemberInfo::rank).toList().indexOf(rank());
            if (rank < 0) {
                throw new BraidException(
                        call + " failed: the others took rank " + rank() + " for lost, and go on without it");
            }
            derived = new Group(
                    shared,
                    acceptor,
                    rank,
                    seats.stream().map(MemberInfo::address).toList(),
                    config);
        } finally {
            if (derived == null) {
                shared.release(acceptor == null ? () -> {} : acceptor::close);
            }
        }
        return derived.join();
    }

    /** No rank gets past this before every rank is watched. */
    private Group join() {
        boolean joined = false;
        try {
            watch.start(driver::wake);
            OperationPhase watched =
                    () -> watch.isLinked() ? OperationPhase.Progress.DONE : OperationPhase.Progress.IDLE;
            OperationPhase barrier = planner.signatureCheck(CallSignature.of(CallSignature.Kind.BARRIER));
            driver.run(
                    QueuedOperation.collective("forming the group", watched.then(barrier)),
                    config.joinTimeout(),
                    "BRAID_JOIN_TIMEOUT");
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
