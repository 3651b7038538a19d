package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The thread that admits a rank's links and spreads bad news, whatever the rank's own threads are busy with.
 *
 * <p>Each rank keeps a link to and from up to four neighbours, and passes on every notice that is new to it. A rank
 * always sends its notice before it closes these links, so one that ends without a notice has died. Other links may
 * break merely because their rank has heard of a failure and is leaving; they raise a suspicion, which stands only if
 * no notice names the real cause in time.
 */
public final class FailureDetector {
    private static final long SUSPICION_NS = 1_500_000_000;
    private static final long FAREWELL_NS = 500_000_000;
    private static final long NAP_NS = 200_000_000;

    /** Beyond this many ranks, links across the ring shorten the way and lead round ranks that are paused. */
    private static final int MAX_PLAIN_RING = 4;

    private record Suspicion(GroupFailure failure, long dueNs) {}

    private final PeerLinks switchboard;
    private final List<Neighbour> neighbours = new ArrayList<>();
    private final AtomicReference<@Nullable GroupFailure> failure = new AtomicReference<>();
    private final AtomicReference<@Nullable Suspicion> suspicion = new AtomicReference<>();
    private final Thread thread;
    private Runnable onNews = () -> {};
    private volatile @Nullable MembershipEvent earliestDeparture;
    private volatile @Nullable MembershipEvent farewell;
    private volatile boolean linked;
    private boolean failureTold;

    FailureDetector(PeerLinks switchboard) {
        this.switchboard = switchboard;
        this.thread = Threads.daemon("braid-watch-" + switchboard.rank, this::run);
    }

    /** @param listener told of a new link, a departure or a failure */
    void start(Runnable listener) {
        onNews = listener;
        thread.start();
    }

    /** Whether the links to and from all neighbours are up. */
    boolean isLinked() {
        return linked;
    }

    @Nullable
    public GroupFailure failure() {
        return failure.get();
    }

    /** Of the ranks that have left, the one that completed the fewest collectives. */
    @Nullable
    public MembershipEvent earliestDeparture() {
        return earliestDeparture;
    }

    /** Ends the group on all ranks, unless it has failed before. */
    public void fail(GroupFailure reason) {
        if (failure.compareAndSet(null, reason)) {
            LockSupport.unpark(thread);
            onNews.run();
        }
    }

    /** Reports a link, if it is broken. */
    public void inspect(PeerLink link) {
        BraidException fault = link.fault();
        if (fault instanceof PeerLostException) {
            if (suspicion.get() == null
                    && suspicion.compareAndSet(
                            null, new Suspicion(loss(link.peer, fault), System.nanoTime() + SUSPICION_NS))) {
                LockSupport.unpark(thread);
            }
        } else if (fault != null) {
            fail(GroupFailure.local(switchboard.rank, fault));
        }
    }

    /** Tells the neighbours that this rank leaves, and ends the thread. */
    void stop(long collectivesCompleted) {
        farewell = new MembershipEvent(switchboard.rank, collectivesCompleted, null);
        LockSupport.unpark(thread);
        Threads.join(thread);
    }

    private GroupFailure loss(int peer, BraidException fault) {
        return GroupFailure.lost(
                peer, "was lost (rank " + switchboard.rank + " saw: " + fault.getMessage() + ")", fault);
    }

    private void run() {
        int size = switchboard.size;
        int across = size > MAX_PLAIN_RING ? (int) Math.sqrt(size) : 1;
        IntStream.of(1, -1, across, -across)
                .map(distance -> Math.floorMod(switchboard.rank + distance, size))
                .filter(peer -> peer != switchboard.rank)
                .distinct()
                .forEach(peer -> neighbours.add(new Neighbour(peer)));
        MembershipEvent last;
        while ((last = farewell) == null) {
            boolean healthy = work();
            if (healthy) {
                switchboard.signalOnProgress(Wakeup.unparking(thread));
                neighbours.forEach(Neighbour::signalOnProgress);
            }
            LockSupport.parkNanos(NAP_NS);
        }
        work();
        tell(last);
        long endNs = System.nanoTime() + FAREWELL_NS;
        while (!neighbours.stream().allMatch(Neighbour::flush) && System.nanoTime() - endNs < 0) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** False after an error, which would wake the thread again at once if it asked to be. */
    private boolean work() {
        boolean healthy = true;
        try {
            if (switchboard.admit()) {
                onNews.run();
            }
            neighbours.forEach(Neighbour::listen);
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(GroupFailure.local(switchboard.rank, e));
            healthy = false;
        }
        Suspicion suspected = suspicion.get();
        if (suspected != null && System.nanoTime() - suspected.dueNs >= 0) {
            fail(suspected.failure);
        }
        GroupFailure failed = failure.get();
        if (failed != null && !failureTold) {
            failureTold = true;
            tell(new MembershipEvent(failed.rank(), failed.collectivesCompleted(), failed));
        }
        neighbours.forEach(Neighbour::flush);
        if (!linked && neighbours.stream().allMatch(each -> each.out.isLinked() && each.in.isLinked())) {
            linked = true;
            onNews.run();
        }
        return healthy;
    }

    private void hear(MembershipEvent notice) {
        MembershipEvent earliest = earliestDeparture;
        if (notice.failure() != null) {
            fail(notice.failure());
        } else if (failure.get() == null && (earliest == null || notice.collectives() < earliest.collectives())) {
            earliestDeparture = notice;
            tell(notice);
            onNews.run();
        }
    }

    private void tell(MembershipEvent notice) {
        ByteBuffer bytes = notice.encode();
        for (Neighbour neighbour : neighbours) {
            if (neighbour.isPresent()) {
                neighbour.unsent.add(bytes);
                neighbour.out.post(Memory.addressOf(bytes), bytes.remaining());
            }
        }
    }

    private final class Neighbour {
        final PeerLink out;
        final PeerLink in;
        final ArrayDeque<ByteBuffer> unsent = new ArrayDeque<>();
        private final ByteBuffer inbox = PeerLinks.nativeBuffer(MembershipEvent.MAX_BYTES);
        private boolean listening;
        private boolean left;

        Neighbour(int peer) {
            this.out = PeerLink.to(switchboard, LinkPurpose.MEMBERSHIP, peer);
            this.in = PeerLink.from(switchboard, LinkPurpose.MEMBERSHIP, peer);
        }

        boolean isPresent() {
            return !left && out.fault() == null && in.fault() == null;
        }

        void listen() {
            while (!left && in.isReady()) {
                if (!listening) {
                    in.post(Memory.addressOf(inbox), MembershipEvent.MAX_BYTES);
                    listening = true;
                }
                long sizeBytes = in.poll();
                if (sizeBytes == Channel.PENDING) {
                    break;
                }
                listening = false;
                MembershipEvent notice = MembershipEvent.decode(inbox.clear().limit((int) sizeBytes), switchboard.size);
                left = notice.failure() == null && notice.rank() == in.peer;
                hear(notice);
            }
            if (!left) {
                if (listening && in.fault() instanceof PeerLostException fault) {
                    fail(loss(in.peer, fault));
                }
                inspect(in);
                if (!in.isLinked()) {
                    inspect(out);
                }
            }
        }

        /** Whether nothing is left that could still be sent. */
        boolean flush() {
            while (out.poll() != Channel.PENDING) {
                unsent.remove();
            }
            if (!out.isLinked()) {
                inspect(out);
            }
            return unsent.isEmpty() || !isPresent();
        }

        void signalOnProgress() {
            if (!left) {
                in.signalOnProgress(Wakeup.unparking(thread));
                out.signalOnProgress(Wakeup.unparking(thread));
            }
        }
    }
}
