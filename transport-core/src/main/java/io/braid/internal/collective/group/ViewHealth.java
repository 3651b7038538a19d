package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.internal.collective.group.StatusMessage.Departure;
import io.braid.internal.collective.membership.View;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.GroupHealth;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Whether one view can still run operations. An operation's link may break merely because its rank has learnt of a
 * failure and is leaving. So that only raises a suspicion, which becomes the failure if no status names the real cause
 * in time. Thread-safe.
 */
final class ViewHealth implements GroupHealth {
    private static final Duration SUSPICION_TIMEOUT = Duration.ofMillis(1500);

    private record Suspicion(GroupFailure failure, Deadline deadline) {}

    final View view;

    /** -1 on a newcomer that waits. */
    final int rank;

    /** Signalled of a failure and a departure. */
    final Wakeup driverWakeup = new Wakeup();

    /** See {@link StatusMessage#exitsAfter}. For the detector's thread. */
    long exitsAfter = StatusMessage.NOT_EXITING;

    private final Wakeup detectorWakeup;
    private final WaitList failureWaiters = new WaitList();
    private final AtomicReference<@Nullable GroupFailure> failure = new AtomicReference<>();
    private final AtomicReference<@Nullable Suspicion> suspicion = new AtomicReference<>();
    private volatile @Nullable Departure earliestDeparture;
    private volatile boolean givenUp;

    ViewHealth(View view, int id, Wakeup detectorWakeup) {
        this.view = view;
        this.rank = view.rankOf(id);
        this.detectorWakeup = detectorWakeup;
    }

    @Override
    public @Nullable GroupFailure failure() {
        return failure.get();
    }

    @Override
    public void fail(GroupFailure reason) {
        if (reason.kind() == GroupFailure.Kind.LOST && reason.rank() == rank) {
            givenUp = true;
            detectorWakeup.signal();
        }
        failAsTold(reason);
    }

    /** For a failure that this rank's own program did not cause. */
    void failAsTold(GroupFailure reason) {
        if (failure.compareAndSet(null, reason)) {
            detectorWakeup.signal();
            driverWakeup.signal();
            failureWaiters.signalAll();
        }
    }

    /** Whether this rank has called itself lost, as an interrupted one does. */
    boolean hasGivenUp() {
        return givenUp;
    }

    void signalOnFailure(Wakeup waiter) {
        failureWaiters.add(waiter);
    }

    @Override
    public void reportIfBroken(PeerLink link) {
        BraidException fault = link.fault();
        if (fault != null) {
            onBroken(link.peer().rank(), fault, false);
        }
    }

    /** @param certain whether a rank that lives would have said so before it closed this link */
    void onBroken(int peerRank, BraidException fault, boolean certain) {
        if (!(fault instanceof PeerLostException)) {
            fail(GroupFailure.local(rank, fault));
        } else if (certain) {
            fail(lossOf(peerRank, fault));
        } else if (suspicion.get() == null
                && suspicion.compareAndSet(
                        null, new Suspicion(lossOf(peerRank, fault), Deadline.after(SUSPICION_TIMEOUT)))) {
            detectorWakeup.signal();
        }
    }

    /** Makes a failure of a suspicion that has stood, and returns how long the next call can wait. */
    long checkSuspicion() {
        Suspicion suspected = suspicion.get();
        if (suspected != null && suspected.deadline.passed()) {
            fail(suspected.failure);
        }
        return suspected == null || failure.get() != null ? Wakeup.NO_TIMER_NS : suspected.deadline.remainingNs();
    }

    @Nullable
    Departure earliestDeparture() {
        return earliestDeparture;
    }

    /** For the detector's thread. Returns whether it is news. */
    boolean onDeparture(Departure departure) {
        Departure earliest = earliestDeparture;
        if (earliest != null && earliest.collectives() <= departure.collectives()) {
            return false;
        }
        earliestDeparture = departure;
        driverWakeup.signal();
        return true;
    }

    @Override
    public @Nullable GroupFailure departureBefore(long collectiveIndex) {
        Departure departure = earliestDeparture;
        return departure == null || collectiveIndex < departure.collectives()
                ? null
                : GroupFailure.lost(departure.rank(), "closed its communicator or exited without taking part", null);
    }

    private GroupFailure lossOf(int peerRank, BraidException fault) {
        return GroupFailure.lost(
                peerRank, "was lost. Rank " + rank + " saw: " + Exceptions.firstSentence(fault), fault);
    }
}
