package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.collective.group.StatusMessage.Departure;
import io.braid.internal.collective.membership.Agreement;
import io.braid.internal.collective.membership.Exclusion;
import io.braid.internal.collective.membership.MemberStatus;
import io.braid.internal.collective.membership.View;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.LinkRouter;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.AdaptiveIdleStrategy;
import io.braid.internal.util.AgentThread;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.agrona.concurrent.Agent;
import org.jspecify.annotations.Nullable;

/**
 * The thread that admits a rank's links and runs its {@link Agreement}, whatever the rank's own threads are busy with.
 * It serves a group and all its successors. It only carries statuses, and turns what the links and the agreement find
 * into the {@link ViewHealth} that operations see.
 *
 * <p>A rank announces its departure or its exit before it closes the links to its neighbours, so one that closes them without is
 * lost.
 */
final class FailureDetector implements Agent, StatusLink.Events {
    private static final Duration DEPARTURE_FLUSH_TIMEOUT = Duration.ofMillis(500);

    /** An error such as a lack of descriptors would repeat at once, and nothing signals its end. */
    private static final Duration ERROR_BACKOFF = Duration.ofMillis(200);

    /** After this long without use, a link that leads to no neighbour is closed. */
    private static final long IDLE_LINK_NS = 10_000_000_000L;

    /**
     * The agreement as other threads see it.
     *
     * @param health of the latest view
     */
    record Standing(
            ViewHealth health,
            boolean established,
            @Nullable Exclusion exclusion,
            BitSet late,
            BitSet answered) {}

    final LinkRouter router;
    final int id;

    private final Duration peerTimeout;
    private final long startNs = System.nanoTime();
    private final Wakeup wakeup = new Wakeup();
    private final WaitList waiters = new WaitList();
    private final WaitList flushWaiters = new WaitList();
    private final AgentThread thread;
    private final Agreement agreement;
    private final ByteBuffer header;
    private final Map<Integer, Member> members = new ConcurrentHashMap<>();
    private final Map<Integer, StatusLink> links = new HashMap<>();
    private final Queue<Runnable> commands = new ConcurrentLinkedQueue<>();
    private ViewHealth health;
    private volatile Standing standing;
    private long timerNs;
    private @Nullable Deadline backoff;

    /** @param members by id, with every member of the view and this process among them */
    FailureDetector(LinkRouter router, int id, View view, Map<Integer, Member> members, GroupConfig config) {
        this.router = router;
        this.id = id;
        this.peerTimeout = config.peerTimeout();
        this.header = router.header(LinkPurpose.MEMBERSHIP, 0);
        this.health = new ViewHealth(view, id, wakeup);
        this.standing = new Standing(health, false, null, new BitSet(), new BitSet());
        this.agreement = new Agreement(id, view, peerTimeout.toNanos(), config.minRanks(), this::send, 0);
        this.thread = new AgentThread(this, new AdaptiveIdleStrategy(0, 0, this::sleep), wakeup);
        introduce(members);
    }

    void start() {
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            throw new BraidException(
                    "rank " + id + " cannot join its group, as the system refuses a thread for it:"
                            + " raise ulimit -u, ulimit -v or the container's limit on processes",
                    e);
        }
    }

    /** Announces that this rank leaves after so many collectives of that view, and ends the thread. */
    void stop(ViewHealth left, long collectives) {
        commands.add(() -> {
            if (health.rank >= 0) {
                health.onDeparture(new Departure(health.rank, health.equals(left) ? collectives : 0));
            }
            agreement.leave();
        });
        thread.stop();
        waiters.signalAll();
    }

    /** Tells the neighbours that this process's end, should it come next, is a departure after so many collectives. */
    void announceExit(ViewHealth of, long collectives) {
        try (Wakeup flushed = new Wakeup()) {
            submit(() -> {
                of.exitsAfter = Math.max(of.exitsAfter, collectives);
                agreement.announce();
                flushWaiters.add(flushed);
            });
            flushed.awaitUninterruptibly(Deadline.after(DEPARTURE_FLUSH_TIMEOUT));
        }
    }

    /** For after {@link #stop}. */
    void closeLinks() {
        router.close();
        links.values().forEach(StatusLink::closeOutgoing);
        links.values().forEach(StatusLink::closeIncoming);
    }

    Standing standing() {
        return standing;
    }

    /** Signals {@code waiter} once, when the {@link #standing} changes or its view fails. Look after this call. */
    void signalOnChange(Wakeup waiter) {
        waiters.add(waiter);
    }

    Member member(int memberId) {
        return Objects.requireNonNull(members.get(memberId));
    }

    /** Asks for a successor of a view, unless that has one already. */
    void shrink(ViewHealth failed) {
        submit(() -> {
            if (health.equals(failed)) {
                agreement.shrink(nowNs());
            }
        });
    }

    void invite(Map<Integer, Member> newcomers) {
        introduce(newcomers);
        BitSet ids = new BitSet();
        newcomers.keySet().forEach(ids::set);
        submit(() -> agreement.invite(ids, nowNs()));
    }

    void admit(BitSet newcomers) {
        submit(() -> agreement.admit(newcomers));
    }

    @Override
    public String roleName() {
        return "braid-failure-detector-" + id;
    }

    /** Does all that can be done now, and so reports no work: what is left needs a signal or a timer. */
    @Override
    public int doWork() {
        timerNs = Wakeup.NO_TIMER_NS;
        try {
            if (backoff == null || backoff.passed()) {
                backoff = null;
                router.admit(this::onLink);
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            onError(e);
        }
        try {
            links.values().forEach(StatusLink::serve);
            decide();
            if (!flushWaiters.isEmpty() && links.values().stream().allMatch(this::isFlushed)) {
                flushWaiters.signalAll();
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            onError(e);
        }
        return 0;
    }

    @Override
    public void onClose() {
        Deadline deadline = Deadline.after(DEPARTURE_FLUSH_TIMEOUT);
        for (doWork(); !links.values().stream().allMatch(this::isFlushed) && !deadline.passed(); doWork()) {
            // A stray flag would keep the thread from sleeping.
            Thread.interrupted();
            wakeup.awaitNanos(Math.min(timerNs, deadline.remainingNs()));
        }
    }

    @Override
    public void onMessage(StatusLink link, StatusMessage message) {
        MemberStatus status = message.status();
        agreement.onStatus(link.id, status, nowNs());
        followView();
        if (status.ended().get(link.id)) {
            link.leftEpoch = status.view().epoch();
        }
        if (health.rank >= 0 && health.view.has(link.id) && status.view().equals(health.view)) {
            if (message.exitsAfter() != StatusMessage.NOT_EXITING) {
                link.announcedExit = new Departure(health.view.rankOf(link.id), message.exitsAfter());
            }
            if (message.failure() != null) {
                health.failAsTold(message.failure());
            }
            if (message.departure() != null && health.onDeparture(message.departure())) {
                agreement.announce();
            }
        }
    }

    @Override
    public void onBroken(StatusLink link, BraidException fault, boolean incoming) {
        if (link.announcedExit != null) {
            link.leftEpoch = health.view.epoch();
            if (health.onDeparture(link.announcedExit)) {
                submit(agreement::announce);
            }
        } else if (isWatched(link)) {
            health.onBroken(health.view.rankOf(link.id), fault, incoming);
        }
    }

    @Override
    public void onRefused(StatusLink link) {
        submit(() -> agreement.onRefused(link.id, nowNs()));
    }

    private void decide() {
        followFailure();
        for (Runnable command; (command = commands.poll()) != null; ) {
            command.run();
        }
        long nowNs = nowNs();
        long dueNs = agreement.poll(nowNs);
        followView();
        timerNs = Math.min(dueNs - nowNs, health.checkSuspicion());
        for (StatusLink link : links.values()) {
            if (isWatched(link) && agreement.hasEnded(link.id) && !link.hasIncoming()) {
                health.failAsTold(loss(link.id, "has ended"));
            }
            long idleNs = agreement.isNeighbour(link.id) ? -1 : link.idleNs();
            if (idleNs >= IDLE_LINK_NS) {
                link.closeOutgoing();
            } else if (idleNs >= 0) {
                timerNs = Math.min(timerNs, IDLE_LINK_NS - idleNs);
            }
            timerNs = Math.min(timerNs, link.timerNs());
        }
        links.values().removeIf(link -> link.isUnused() && !health.view.has(link.id));
        Exclusion exclusion = agreement.exclusion();
        if (exclusion != null && exclusion.reason() != Exclusion.Reason.LEFT) {
            health.failAsTold(loss(id, "was taken for lost by the others"));
        }
        Standing now =
                new Standing(health, agreement.isEstablished(), exclusion, agreement.late(), agreement.answered(nowNs));
        if (!now.equals(standing)) {
            standing = now;
            waiters.signalAll();
        }
    }

    private void followFailure() {
        GroupFailure failure = health.failure();
        if (failure != null && !agreement.hasFailed()) {
            if (failure.kind() == GroupFailure.Kind.LOST && failure.cause() != null && failure.rank() != health.rank) {
                agreement.onLinkBroken(health.view.idOf(failure.rank()));
            }
            agreement.onFailure();
        }
        if (health.hasGivenUp()) {
            agreement.leave();
        }
    }

    private void followView() {
        if (!agreement.view().equals(health.view)) {
            ViewHealth replaced = health;
            health = new ViewHealth(agreement.view(), id, wakeup);
            standing = new Standing(health, false, null, new BitSet(), new BitSet());
            replaced.failAsTold(new GroupFailure(
                    GroupFailure.Kind.CLOSED,
                    replaced.rank,
                    "the group has grown: use the communicator that grow() returned",
                    null,
                    0));
            waiters.signalAll();
            links.values().forEach(this::label);
            links.values().forEach(link -> link.announcedExit = null);
        }
    }

    private void send(int peerId, MemberStatus status) {
        followView();
        if (agreement.hasFailed() && health.failure() == null) {
            health.failAsTold(loss(agreement.blamed(), "was lost. It was silent for longer than BRAID_PEER_TIMEOUT"));
        }
        link(peerId).send(new StatusMessage(status, health.exitsAfter, health.earliestDeparture(), health.failure()));
    }

    private GroupFailure loss(int lostId, String how) {
        return GroupFailure.lost(health.view.rankOf(lostId), how, null);
    }

    /** Whether it is a neighbour that has not said that it leaves this view. */
    private boolean isWatched(StatusLink link) {
        return agreement.isNeighbour(link.id) && link.leftEpoch != health.view.epoch();
    }

    private boolean isFlushed(StatusLink link) {
        return link.isFlushed() || !health.view.has(link.id) || link.leftEpoch >= 0 || agreement.hasEnded(link.id);
    }

    private void onLink(Channel channel, int peerId) {
        if (members.containsKey(peerId)) {
            link(peerId).accept(channel);
        } else {
            channel.close();
        }
    }

    private StatusLink link(int peerId) {
        return links.computeIfAbsent(peerId, peer -> {
            StatusLink link = new StatusLink(peer, member(peer).address(), router, header, peerTimeout, this, wakeup);
            label(link);
            return link;
        });
    }

    private void label(StatusLink link) {
        int rank = health.view.rankOf(link.id);
        link.label(rank < 0 ? "a process outside the group" : "rank " + rank);
    }

    private void introduce(Map<Integer, Member> more) {
        members.putAll(more);
        more.keySet().forEach(router::expect);
    }

    private void submit(Runnable command) {
        commands.add(command);
        wakeup.signal();
    }

    private void onError(Throwable error) {
        backoff = Deadline.after(ERROR_BACKOFF);
        health.fail(GroupFailure.local(health.rank, error));
    }

    private void sleep() {
        if (backoff == null) {
            router.signalOnIncoming(wakeup);
        }
        wakeup.awaitNanos(backoff == null ? timerNs : Math.min(timerNs, backoff.remainingNs()));
    }

    private long nowNs() {
        return System.nanoTime() - startNs;
    }
}
