package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.GroupHealth;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.AdaptiveIdleStrategy;
import io.braid.internal.util.AgentThread;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Memory;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.agrona.concurrent.Agent;
import org.jspecify.annotations.Nullable;

/**
 * The thread that admits a rank's links, and detects and announces failures and departures, whatever the rank's own
 * threads are busy with.
 *
 * <p>Each rank keeps a link to and from up to four neighbours, and forwards every {@link MembershipEvent} that is new
 * to it. A rank always announces its departure before it closes these links, so one that closes them without has died.
 * Other links may break merely because their rank has learnt of a failure and is leaving; they raise a suspicion, which
 * becomes the failure only if no event names the real cause in time.
 */
final class FailureDetector implements Agent, GroupHealth {
    private static final Duration SUSPICION_TIMEOUT = Duration.ofMillis(1500);
    private static final Duration DEPARTURE_FLUSH_TIMEOUT = Duration.ofMillis(500);

    /** An error such as a lack of descriptors would repeat at once, and nothing signals its end. */
    private static final Duration ERROR_BACKOFF = Duration.ofMillis(200);

    /** Beyond this many ranks, links across the ring shorten the way and lead round ranks that are paused. */
    private static final int MAX_PLAIN_RING = 4;

    private record Suspicion(GroupFailure failure, Deadline deadline) {}

    private final int rank;
    private final List<Peer> members;
    private final PeerLinks links;
    private final Wakeup driverWakeup;
    private final Wakeup wakeup = new Wakeup();
    private final WaitList failureWaiters = new WaitList();
    private final AgentThread thread;
    private final List<Neighbour> neighbours = new ArrayList<>();
    private final AtomicReference<@Nullable GroupFailure> failure = new AtomicReference<>();
    private final AtomicReference<@Nullable Suspicion> suspicion = new AtomicReference<>();
    private volatile @Nullable MembershipEvent earliestDeparture;
    private volatile long collectivesAtDeparture;
    private volatile boolean connected;
    private boolean failureAnnounced;
    private @Nullable Deadline backoff;

    /** @param driverWakeup signalled of a failure, a departure, and once {@link #isConnected} */
    FailureDetector(int rank, List<Peer> members, PeerLinks links, Wakeup driverWakeup) {
        this.rank = rank;
        this.members = members;
        this.links = links;
        this.driverWakeup = driverWakeup;
        this.thread = new AgentThread(this, new AdaptiveIdleStrategy(0, 0, this::sleep), wakeup);
    }

    void start() {
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            throw new BraidException(
                    "rank " + rank + " cannot join its group, as the system refuses a thread for it:"
                            + " raise ulimit -u, ulimit -v or the container's limit on processes",
                    e);
        }
    }

    /** Announces that this rank leaves, and ends the thread. */
    void stop(long collectivesCompleted) {
        collectivesAtDeparture = collectivesCompleted;
        thread.stop();
    }

    /** Whether the links to and from all neighbours are up. */
    boolean isConnected() {
        return connected;
    }

    @Override
    public @Nullable GroupFailure failure() {
        return failure.get();
    }

    @Override
    public void fail(GroupFailure reason) {
        if (failure.compareAndSet(null, reason)) {
            wakeup.signal();
            driverWakeup.signal();
            failureWaiters.signalAll();
        }
    }

    void signalOnFailure(Wakeup waiter) {
        failureWaiters.add(waiter);
    }

    @Override
    public void reportIfBroken(PeerLink link) {
        BraidException fault = link.fault();
        if (fault instanceof PeerLostException) {
            if (suspicion.get() == null
                    && suspicion.compareAndSet(
                            null, new Suspicion(lossOf(link.peer(), fault), Deadline.after(SUSPICION_TIMEOUT)))) {
                wakeup.signal();
            }
        } else if (fault != null) {
            fail(GroupFailure.local(rank, fault));
        }
    }

    @Override
    public @Nullable GroupFailure departureBefore(long collectiveIndex) {
        MembershipEvent departure = earliestDeparture;
        return departure == null || collectiveIndex < departure.collectives()
                ? null
                : GroupFailure.lost(departure.rank(), "closed its communicator or exited without taking part", null);
    }

    @Override
    public String roleName() {
        return "braid-failure-detector-" + rank;
    }

    @Override
    public void onStart() {
        int size = members.size();
        int across = size > MAX_PLAIN_RING ? (int) Math.sqrt(size) : 1;
        try {
            IntStream.of(1, -1, across, -across)
                    .map(distance -> Math.floorMod(rank + distance, size))
                    .filter(other -> other != rank)
                    .distinct()
                    .forEach(other -> neighbours.add(new Neighbour(members.get(other))));
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(GroupFailure.local(rank, e));
        }
    }

    /** Does all that can be done now, and so reports no work: what is left needs a signal or a timer. */
    @Override
    public int doWork() {
        if (backoff == null || backoff.passed()) {
            receive();
        }
        Suspicion suspected = suspicion.get();
        if (suspected != null && suspected.deadline.passed()) {
            fail(suspected.failure);
        }
        GroupFailure failed = failure.get();
        if (failed != null && !failureAnnounced) {
            failureAnnounced = true;
            announce(new MembershipEvent(failed.rank(), failed.collectivesCompleted(), failed));
        }
        flush();
        if (!connected && neighbours.stream().allMatch(Neighbour::isConnected)) {
            connected = true;
            driverWakeup.signal();
        }
        return 0;
    }

    @Override
    public void onClose() {
        doWork();
        announce(new MembershipEvent(rank, collectivesAtDeparture, null));
        Deadline deadline = Deadline.after(DEPARTURE_FLUSH_TIMEOUT);
        while (!flush() && !deadline.passed()) {
            // A stray flag would keep the thread from sleeping.
            Thread.interrupted();
            wakeup.awaitNanos(Math.min(signalOnSent(), deadline.remainingNs()));
        }
    }

    private void sleep() {
        long timerNs = Math.min(signalOnSent(), backoff == null ? signalOnReceived() : backoff.remainingNs());
        Suspicion suspected = suspicion.get();
        if (suspected != null && failure.get() == null) {
            timerNs = Math.min(timerNs, suspected.deadline.remainingNs());
        }
        wakeup.awaitNanos(timerNs);
    }

    private long signalOnSent() {
        long timerNs = Wakeup.NO_TIMER_NS;
        for (Neighbour neighbour : neighbours) {
            timerNs = Math.min(timerNs, neighbour.signalOnProgress(neighbour.out));
        }
        return timerNs;
    }

    private long signalOnReceived() {
        links.signalOnIncoming(wakeup);
        long timerNs = Wakeup.NO_TIMER_NS;
        for (Neighbour neighbour : neighbours) {
            timerNs = Math.min(timerNs, neighbour.signalOnProgress(neighbour.in));
        }
        return timerNs;
    }

    private void receive() {
        backoff = null;
        try {
            links.admit();
            neighbours.forEach(Neighbour::receive);
        } catch (RuntimeException | OutOfMemoryError e) {
            backoff = Deadline.after(ERROR_BACKOFF);
            fail(GroupFailure.local(rank, e));
        }
    }

    private void onEvent(MembershipEvent event) {
        MembershipEvent earliest = earliestDeparture;
        if (event.failure() != null) {
            fail(event.failure());
        } else if (failure.get() == null && (earliest == null || event.collectives() < earliest.collectives())) {
            earliestDeparture = event;
            announce(event);
            driverWakeup.signal();
        }
    }

    private void announce(MembershipEvent event) {
        ByteBuffer bytes = event.encode();
        for (Neighbour neighbour : neighbours) {
            neighbour.send(bytes);
        }
    }

    /** Whether nothing is left that could still be sent. */
    private boolean flush() {
        boolean flushed = true;
        for (Neighbour neighbour : neighbours) {
            flushed &= neighbour.flush();
        }
        return flushed;
    }

    private GroupFailure lossOf(Peer peer, BraidException fault) {
        return GroupFailure.lost(
                peer.id(), "was lost. Rank " + rank + " saw: " + Exceptions.firstSentence(fault), fault);
    }

    private final class Neighbour {
        final PeerLink out;
        final PeerLink in;

        /** Keeps the memory of open sends from the collector: one failure, and at most one departure for each rank. */
        private final ArrayDeque<ByteBuffer> unsent = new ArrayDeque<>();

        private final ByteBuffer received = PeerLinks.nativeBuffer(MembershipEvent.MAX_BYTES);
        private boolean departed;

        Neighbour(Peer peer) {
            this.out = links.to(LinkPurpose.MEMBERSHIP, peer);
            this.in = links.from(LinkPurpose.MEMBERSHIP, peer);
        }

        boolean isConnected() {
            return out.isEstablished() && in.isEstablished();
        }

        void receive() {
            while (!departed && in.isReady()) {
                if (!in.hasOpenRequest()) {
                    in.post(Memory.addressOf(received), MembershipEvent.MAX_BYTES);
                }
                long sizeBytes = in.poll();
                if (sizeBytes == Channel.PENDING) {
                    break;
                }
                MembershipEvent event = MembershipEvent.decode(received.clear().limit((int) sizeBytes), members.size());
                departed = event.failure() == null && event.rank() == in.peer().id();
                onEvent(event);
            }
            if (!departed) {
                if (in.hasOpenRequest() && in.fault() instanceof PeerLostException fault) {
                    fail(lossOf(in.peer(), fault));
                }
                reportIfBroken(in);
            }
        }

        void send(ByteBuffer bytes) {
            if (isReachable()) {
                unsent.add(bytes);
                out.post(Memory.addressOf(bytes), bytes.remaining());
            }
        }

        boolean flush() {
            while (out.poll() != Channel.PENDING) {
                unsent.remove();
            }
            // Once both links are up, the incoming one tells a departure from a death.
            if (!isConnected()) {
                reportIfBroken(out);
            }
            return unsent.isEmpty() || !isReachable();
        }

        long signalOnProgress(PeerLink link) {
            return departed ? Wakeup.NO_TIMER_NS : link.signalOnProgress(wakeup);
        }

        private boolean isReachable() {
            return !departed && out.fault() == null && in.fault() == null;
        }
    }
}
