package io.braid.internal.collective.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.internal.collective.algorithm.BytesPlanner;
import io.braid.internal.collective.algorithm.Planner;
import io.braid.internal.collective.group.FailureDetector.Standing;
import io.braid.internal.collective.membership.View;
import io.braid.internal.collective.pipeline.Placement;
import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.LinkRouter;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.collective.progress.ProgressDriver;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.ShutdownHook;
import io.braid.internal.util.Wakeup;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One rank's side of a group, from its forming to its close. Thread-safe. */
public final class Group {

    private enum State {
        OPEN,
        /** Its successor has taken the failure detector over. */
        REPLACED,
        CLOSED
    }

    private final SharedEngine shared;
    private final GroupConfig config;
    private final int rank;
    private final List<Integer> previousRanks;
    private final List<Member> members;
    private final ViewHealth health;
    private final PeerLinks links;
    private final FailureDetector detector;
    private final ProgressDriver driver;
    private final Planner planner;
    private final @Nullable ReductionClient servers;

    /** A process that exits with the group open says so, or the others would take it for dead in mid-operation. */
    private final ShutdownHook exitHook = new ShutdownHook(ShutdownHook.Phase.GROUPS, this::announceExit);

    private volatile State state = State.OPEN;

    private Group(
            SharedEngine shared,
            FailureDetector detector,
            ViewHealth health,
            GroupConfig config,
            List<Integer> previousRanks) {
        this.shared = shared;
        this.detector = detector;
        this.health = health;
        this.config = config;
        this.rank = health.rank;
        this.previousRanks = previousRanks;
        this.members = health.view.members().stream().mapToObj(detector::member).toList();
        this.links = new PeerLinks(detector.router, health.view.epoch());
        List<byte[]> addresses = members.stream().map(Member::address).toList();
        List<Peer> peers = new ArrayList<>();
        health.view.members().stream()
                .forEach(id -> peers.add(links.addPeer(peers.size(), id, addresses.get(peers.size()))));
        Placement placement = new Placement(members.stream().map(Member::host).toList());
        RankContext context =
                new RankContext(rank, peers, placement, links, config.segmentBytes(), config.segmentsInFlight(members));
        this.driver = new ProgressDriver(
                rank, links, context.scratch(), health, health.driverWakeup, config.oversubscribed());
        ReductionSettings settings = config.servers();
        List<byte[]> leaders =
                IntStream.of(placement.leaders()).mapToObj(addresses::get).toList();
        this.servers = settings == null || !placement.isLeader(rank)
                ? null
                : ReductionClient.create(
                        shared.engine.fixedAddresses(), settings, placement.hostOf(rank), leaders, true);
        this.planner = new Planner(context, settings != null, servers);
    }

    /**
     * Takes over the engine, closing it on failure too, and returns once all ranks are connected. This rank's
     * own address is the acceptor's.
     */
    public static Group form(Engine engine, Acceptor acceptor, Membership membership) {
        Group group = null;
        try {
            group = first(new SharedEngine(engine), acceptor, membership);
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
        return first(shared, acceptor, membership).join();
    }

    /** The group that a newcomer has been voted into. It takes over the engine and the detector. */
    static Group admitted(Engine engine, FailureDetector detector, View invitedBy, GroupConfig config) {
        return successor(new SharedEngine(engine), detector, detector.standing().health(), invitedBy, config);
    }

    private static Group first(SharedEngine shared, Acceptor acceptor, Membership membership) {
        Map<Integer, Member> byId = new HashMap<>();
        membership.members().forEach(member -> byId.put(byId.size(), member));
        FailureDetector detector = new FailureDetector(
                new LinkRouter(shared.engine, acceptor, membership.rank()),
                membership.rank(),
                View.first(byId.size()),
                byId,
                membership.config());
        return new Group(
                shared, detector, detector.standing().health(), membership.config(), membership.previousRanks());
    }

    /** It needs no barrier: its members have voted for it, and their failure detectors run already. */
    private static Group successor(
            SharedEngine shared, FailureDetector detector, ViewHealth health, View previous, GroupConfig config) {
        List<Integer> previousRanks =
                health.view.members().stream().mapToObj(previous::rankOf).toList();
        Group group = new Group(shared, detector, health, config, previousRanks);
        group.exitHook.register();
        ShutdownHook.repeatIfExiting();
        return group;
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return members.size();
    }

    /** By rank. */
    public List<Member> members() {
        return members;
    }

    public View view() {
        return health.view;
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
        health.signalOnFailure(wakeup);
    }

    /** Runs an operation to its end, or ends the group. */
    public void run(QueuedOperation operation) {
        driver.run(operation, config.operationTimeout(), "BRAID_OPERATION_TIMEOUT");
    }

    public void barrier() {
        run(planner.barrier());
    }

    /** Every rank's text, by rank. */
    public List<String> allGather(String text) {
        return texts(planner.bytes().allGather(text.getBytes(UTF_8)));
    }

    /** Forms another group on the same engine. */
    public Group split(int color, int key) {
        synchronized (this) {
            checkOpen("split");
            shared.retain();
        }
        Acceptor acceptor = null;
        Group part = null;
        try {
            acceptor = shared.engine.listen(0);
            SplitChoice own =
                    new SplitChoice(color, key, new Member(members.get(rank).host(), acceptor.address()));
            List<String> all = texts(planner.bytes().split(own.toText().getBytes(UTF_8)));
            part = first(shared, acceptor, SplitChoice.membership(all, rank, config));
        } finally {
            if (part == null) {
                shared.release(acceptor == null ? () -> {} : acceptor::close);
            }
        }
        return part.join();
    }

    /** Ends the group on all ranks, unless it has ended already. */
    public void fail(GroupFailure failure) {
        health.failAsTold(failure);
    }

    /** Waits until the agreement has a successor that works. Any loss on the way only starts another round. */
    public Group shrink() {
        if (health.failure() == null) {
            throw new UsageException("shrink is for a communicator that has failed, and this one works: use split");
        }
        Deadline deadline = Deadline.after(config.joinTimeout());
        Standing standing = await("shrink", deadline, now -> {
            if (now.exclusion() == null && now.health().failure() != null) {
                detector.shrink(now.health());
                return false;
            }
            return true;
        });
        if (standing.exclusion() != null) {
            throw ExclusionText.toException(standing.exclusion(), standing.health());
        }
        if (standing.health().equals(health)) {
            throw Thread.currentThread().isInterrupted()
                    ? new BraidException("shrink was interrupted", new InterruptedException())
                    : new WaitTimeoutException("shrink waited " + deadline + " for ranks "
                            + ExclusionText.ranks(standing.late(), health.view)
                            + ": every survivor must call shrink() or close(), within BRAID_JOIN_TIMEOUT");
        }
        return handOver("shrink", standing.health(), config);
    }

    /** The lowest id that no member or newcomer has had, as far as this rank knows. */
    public int nextId() {
        return detector.router.idLimit();
    }

    /** Begins to call these newcomers. All ranks do, and later call {@link #admit}. */
    public void invite(Map<Integer, Member> newcomers) {
        detector.invite(newcomers);
    }

    /** Those of the invited newcomers that have answered this rank, once all have or the time is up. */
    public BitSet awaitAnswers(BitSet invited, Deadline deadline) {
        return await("grow", deadline, now -> now.answered().equals(invited) || isStopped())
                .answered();
    }

    /** The group with these invited newcomers, or null if there are none. All ranks give the same. */
    public @Nullable Group admit(BitSet newcomers, GroupConfig grown) {
        detector.admit(newcomers);
        if (newcomers.isEmpty()) {
            return null;
        }
        await("grow", Deadline.NEVER, now -> health.failure() != null);
        if (Thread.currentThread().isInterrupted()) {
            detector.standing().health().fail(GroupFailure.lost(rank, "was interrupted in grow", null));
            throw new BraidException("grow was interrupted, which ends the communicator", new InterruptedException());
        }
        GroupFailure end = Objects.requireNonNull(health.failure());
        if (end.kind() != GroupFailure.Kind.CLOSED) {
            throw end.toException("grow");
        }
        return handOver("grow", detector.standing().health(), grown);
    }

    public synchronized void close() {
        if (state == State.CLOSED) {
            return;
        }
        boolean last = state == State.OPEN;
        state = State.CLOSED;
        boolean interrupted = Thread.interrupted();
        long collectives = driver.close();
        if (last) {
            detector.stop(health, collectives);
        }
        if (servers != null) {
            servers.close();
        }
        shared.release(() -> {
            links.close();
            if (last) {
                detector.closeLinks();
            }
        });
        exitHook.deregister();
        ShutdownHook.repeatIfExiting();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private List<String> texts(BytesPlanner.Plan<byte[][]> gathering) {
        run(gathering.operation());
        return Stream.of(gathering.result().get())
                .map(each -> new String(each, UTF_8))
                .toList();
    }

    private void announceExit() {
        if (state == State.OPEN) {
            detector.announceExit(health, driver.collectivesCompleted());
        }
    }

    /** Returns the standing that is wanted, or the latest at the deadline or an interruption. */
    private Standing await(String call, Deadline deadline, Predicate<Standing> wanted) {
        try (Wakeup wakeup = new Wakeup()) {
            while (true) {
                detector.signalOnChange(wakeup);
                Standing standing = detector.standing();
                standing.health().signalOnFailure(wakeup);
                checkOpen(call);
                if (wanted.test(standing) || !wakeup.await(deadline)) {
                    return standing;
                }
            }
        }
    }

    private synchronized Group handOver(String call, ViewHealth next, GroupConfig nextConfig) {
        checkOpen(call);
        Group successor = successor(shared, detector, next, health.view, nextConfig);
        shared.retain();
        state = State.REPLACED;
        return successor;
    }

    private synchronized void checkOpen(String call) {
        if (state != State.OPEN) {
            throw new UsageException(call + " failed: "
                    + (state == State.CLOSED
                            ? "the communicator is closed"
                            : "shrink or grow was called before, so use the communicator that it returned"));
        }
    }

    /** No rank gets past this before every rank's failure would be detected. */
    private Group join() {
        boolean joined = false;
        try {
            detector.start();
            OperationPhase connecting = () -> {
                detector.signalOnChange(health.driverWakeup);
                return detector.standing().established() ? OperationPhase.Progress.DONE : OperationPhase.Progress.IDLE;
            };
            driver.run(
                    planner.barrierAfter(connecting, "forming the group"), config.joinTimeout(), "BRAID_JOIN_TIMEOUT");
            exitHook.register();
            ShutdownHook.repeatIfExiting();
            joined = true;
            return this;
        } finally {
            if (!joined) {
                close();
            }
        }
    }
}
