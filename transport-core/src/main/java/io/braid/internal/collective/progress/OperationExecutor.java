package io.braid.internal.collective.progress;

import io.braid.collective.RankMismatchException;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the driving thread does: it advances the queued operations, or fails them once the group has stopped. It never
 * waits. {@link #advance}, {@link #diagnoseStall} and {@link #signalOnProgress} are for that thread alone.
 */
final class OperationExecutor {
    /** How long earlier collectives may go on after a failure. Bounded, as a second fault would go unreported. */
    private static final Duration GRACE_PERIOD = Duration.ofSeconds(2);

    private final int rank;
    private final OperationQueue queue;
    private final List<PeerLink> links;
    private final ScratchMemory scratch;
    private final GroupHealth health;
    private volatile @Nullable GroupFailure closeReason;
    private volatile @Nullable Throwable fault;
    private volatile @Nullable Peer awaitedPeer;
    private @Nullable Deadline graceDeadline;

    OperationExecutor(int rank, OperationQueue queue, PeerLinks links, ScratchMemory scratch, GroupHealth health) {
        this.rank = rank;
        this.queue = queue;
        this.links = links.operationLinks();
        this.scratch = scratch;
        this.health = health;
        HeapReserve.ensure();
    }

    /** Whether anything moved. What it throws must be passed to {@link #onFault}. */
    boolean advance() {
        Throwable thrown = fault;
        if (thrown != null && health.failure() == null) {
            fail(
                    thrown instanceof RankMismatchException
                            ? new GroupFailure(
                                    GroupFailure.Kind.MISMATCH, rank, String.valueOf(thrown.getMessage()), null)
                            : GroupFailure.local(rank, thrown));
        }
        GroupFailure stop = stopReason();
        // A phase that threw must not be advanced again.
        if (stop != null && (thrown != null || !isInGracePeriod(stop))) {
            abort(stop);
            return true;
        }
        return queue.advance();
    }

    /**
     * Has the next {@link #advance} end the group. For any thread, and it allocates nothing.
     *
     * @return whether to try that: it may have failed before, and only a lack of memory passes
     */
    boolean onFault(Throwable thrown) {
        boolean first = fault == null;
        if (first) {
            fault = thrown;
        }
        HeapReserve.release();
        return first || thrown instanceof OutOfMemoryError;
    }

    /** Finds out why nothing moves: a broken link, a late peer, or a rank that has left. */
    void diagnoseStall() {
        for (int i = 0; i < links.size(); i++) {
            if (links.get(i).isBusy()) {
                health.reportIfBroken(links.get(i));
            }
        }
        awaitedPeer = queue.awaitedPeer();
        GroupFailure departure = queue.isInCollective() ? health.departureBefore(queue.collectivesCompleted()) : null;
        if (departure != null) {
            fail(departure);
        }
    }

    /** As {@link PeerLink#signalOnProgress}, for every link that an operation waits on, and the grace period. */
    long signalOnProgress(Wakeup wakeup) {
        long timerNs = graceDeadline == null ? Wakeup.NO_TIMER_NS : graceDeadline.remainingNs();
        for (int i = 0; i < links.size(); i++) {
            if (links.get(i).isBusy()) {
                timerNs = Math.min(timerNs, links.get(i).signalOnProgress(wakeup));
            }
        }
        return Math.min(timerNs, queue.signalOnProgress(wakeup));
    }

    /** Whom the running collective waited for at the last {@link #diagnoseStall}. */
    @Nullable
    Peer awaitedPeer() {
        return awaitedPeer;
    }

    void fail(GroupFailure failure) {
        health.fail(failure.afterCollectives(queue.collectivesCompleted()));
    }

    /** From now on {@link #advance} fails every operation. */
    void close() {
        closeReason = new GroupFailure(GroupFailure.Kind.CLOSED, rank, "the communicator is closed", null);
    }

    boolean isClosed() {
        return closeReason != null;
    }

    /** Whether the group has failed or is closed. */
    boolean isStopped() {
        return fault != null || stopReason() != null;
    }

    private @Nullable GroupFailure stopReason() {
        GroupFailure stop = closeReason;
        return stop == null ? health.failure() : stop;
    }

    /** A fault in a later collective should not fail an earlier one just because this rank is slower. */
    private boolean isInGracePeriod(GroupFailure failure) {
        if (queue.collectivesCompleted() >= failure.collectivesCompleted() || !queue.isInCollective()) {
            return false;
        }
        if (graceDeadline == null) {
            graceDeadline = Deadline.after(GRACE_PERIOD);
        }
        return !graceDeadline.passed();
    }

    /** Links hand back what they borrowed before the scratch memory is freed and the callers get theirs back. */
    private void abort(GroupFailure reason) {
        for (PeerLink link : links) {
            if (link.isBusy()) {
                link.close();
            }
        }
        scratch.freeAll();
        queue.failAll(reason);
    }
}
