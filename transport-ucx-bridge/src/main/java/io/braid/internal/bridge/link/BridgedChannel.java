package io.braid.internal.bridge.link;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.progress.PollingIdleStrategy;
import io.braid.internal.bridge.progress.ProgressTask;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.CloseBudget;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One end of a link over UCX or Aeron. It shares its {@link BridgedLinkEnd} between the caller and the progress thread,
 * which stays away while the caller polls. Whoever changes the state wakes the others, in {@link #unlock}.
 */
public final class BridgedChannel implements Channel, ProgressTask {
    /** How long polling goes on after the last request: a backend may hold a finished send's tail, or resend it. */
    private static final long DRAIN_NS = 100_000_000;

    /** A caller that has not polled for this long has stopped. */
    private static final long CALLER_TIMEOUT_NS = 1_000_000;

    private final ReentrantLock lock = new ReentrantLock();
    private final BridgedLinks links;
    private final CloseBudget closeBudget;
    private final BridgedLinkEnd end;
    private final long id;
    private final String host;
    private final Channel tcp;
    private final WaitList waiters = new WaitList();
    private final Wakeup wakeup;

    /** Signalled by the control connection, which is otherwise not read for an idle link. */
    private final Wakeup controlWakeup;

    private volatile String peer;
    private volatile LinkRole role = LinkRole.DATA;

    @SuppressWarnings("UnusedVariable") // The progress thread holds this channel, and through it the caller's buffers.
    private volatile @Nullable Object owner;

    /** Whether the progress thread must be signalled of new work, as it does not poll this link. */
    private boolean idle;

    /** Counts the caller's polls. The progress thread reads it without the lock, and at worst steps late or early. */
    private int polls;

    private volatile boolean callerSleeps;

    // These belong to the progress thread.
    private int pollsSeen;
    private long pollsSeenNs = System.nanoTime() - CALLER_TIMEOUT_NS;
    private long controlReadsSeen;

    /** @param tcp the link that {@code control} receives from, whose errors name the peer */
    public BridgedChannel(
            BridgeContext context,
            boolean sending,
            long id,
            DataPath path,
            ControlConnection control,
            Channel tcp,
            String host) {
        this.links = context.links();
        this.closeBudget = context.closeBudget();
        this.id = id;
        this.tcp = tcp;
        this.host = host;
        this.peer = host;
        this.end = new BridgedLinkEnd(context, sending, path, control, this::peer);
        this.wakeup = context.progress().newWakeup();
        this.controlWakeup = wakeup.child();
        // The first read posts the receive that later ones wait for.
        controlWakeup.signal();
    }

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    public void post(long address, long sizeBytes) {
        lock.lock();
        try {
            end.throwFailure();
            end.post(address, sizeBytes);
        } finally {
            unlock();
        }
    }

    @Override
    public long poll() {
        lock.lock();
        try {
            polls++;
            if (!end.hasFinishedRequest()) {
                end.advanceForCaller();
            }
            if (end.hasFinishedRequest()) {
                return end.requests.remove();
            }
            end.throwFailure();
            return PENDING;
        } finally {
            unlock();
        }
    }

    @Override
    public void signalOnProgress(Wakeup waiter) {
        lock.lock();
        try {
            waiters.add(waiter);
            callerSleeps = true;
        } finally {
            unlock();
        }
        wakeup.signal();
    }

    /** Releases the lock, and wakes the waiters and the progress thread if there is news for them. */
    private void unlock() {
        if (!waiters.isEmpty() && (end.hasFinishedRequest() || end.hasFailed())) {
            waiters.signalAll();
        }
        boolean newWork = idle && (end.needsPolling() || end.hasEnded());
        idle &= !newWork;
        lock.unlock();
        if (newWork) {
            wakeup.signal();
        }
    }

    @Override
    public Wakeup wakeup() {
        return wakeup;
    }

    @Override
    public NextStep step(long nowNs) {
        if (isCallerPolling(nowNs) || !lock.tryLock()) {
            return NextStep.POLL_SLOWLY;
        }
        try {
            idle = false;
            boolean moved = end.advance(controlWakeup.consume());
            if (end.hasEnded()) {
                retire();
                return NextStep.NEVER;
            }
            // A request for a signal lasts only until the next message, whichever thread has read that.
            if (controlReadsSeen != end.controlReads()) {
                controlReadsSeen = end.controlReads();
                end.signalOnControl(controlWakeup);
            }
            if (moved || end.needsPolling()) {
                return moved ? NextStep.AT_ONCE : NextStep.POLL;
            }
            idle = nowNs - end.movedNs() >= DRAIN_NS;
            return idle ? NextStep.ON_TICK : NextStep.POLL_SLOWLY;
        } finally {
            unlock();
        }
    }

    private boolean isCallerPolling(long nowNs) {
        if (callerSleeps) {
            callerSleeps = false;
            pollsSeen = polls;
            pollsSeenNs = nowNs - CALLER_TIMEOUT_NS;
        } else if (polls != pollsSeen) {
            pollsSeen = polls;
            pollsSeenNs = nowNs;
        }
        return nowNs - pollsSeenNs < CALLER_TIMEOUT_NS;
    }

    private void retire() {
        owner = null;
        links.retire(this);
    }

    @Override
    public void register(long address, long sizeBytes) {
        locked(() -> end.register(address, sizeBytes));
    }

    @Override
    public void deregister(long address, long sizeBytes) {
        lock.lock();
        try {
            if (end.tryDeregister(address, sizeBytes)) {
                return;
            }
        } finally {
            unlock();
        }
        closeWith(new UsageException("memory of the " + end
                + " was deregistered while a request in it was open: let requests complete first"));
    }

    @Override
    public void keepReachable(Object buffers) {
        owner = buffers;
    }

    @Override
    public void labelPeer(String label, LinkRole linkRole) {
        role = linkRole;
        peer = linkRole.annotate(label) + " at " + host;
        tcp.labelPeer(linkRole.annotate(label), LinkRole.BACKEND_CONTROL);
    }

    @Override
    public String peer() {
        return peer;
    }

    @Override
    public void close() {
        closeWith(closedException());
    }

    /** Closes without waiting for the peer. */
    public void closeNow() {
        abort(closedException());
    }

    private BraidException closedException() {
        return new BraidException("the " + end + " is closed");
    }

    private void closeWith(BraidException cause) {
        closeAll(List.of(this), closeBudget, channel -> cause);
    }

    /**
     * Closes links within one wait, and hands their memory back. A sender whose peer has not answered by then stays
     * live until it has delivered its completed sends.
     */
    public static void closeAll(List<BridgedChannel> channels, CloseBudget budget) {
        closeAll(channels, budget, BridgedChannel::closedException);
    }

    private static void closeAll(
            List<BridgedChannel> channels, CloseBudget budget, Function<BridgedChannel, BraidException> cause) {
        Deadline shared = budget.beginWait();
        Deadline full = Deadline.after(CloseBudget.FULL);
        channels.forEach(channel -> channel.locked(channel.end::beginClose));
        for (BridgedChannel channel : channels) {
            // See CONTROL_STALE_NS for why this wait cannot be cut short.
            boolean exposed = channel.holds(BridgedLinkEnd::exposesOpenSends);
            if (!channel.holds(BridgedLinkEnd::hasFailed)) {
                channel.awaitAck(exposed ? full : shared);
            }
            channel.locked(() -> channel.finishClose(cause.apply(channel)));
        }
        budget.endWait(shared);
    }

    private void finishClose(BraidException cause) {
        end.finishClose(cause);
        owner = null;
        if (end.hasEnded()) {
            retire();
        }
    }

    public boolean hasCompletedSends() {
        return holds(BridgedLinkEnd::hasCompletedSends);
    }

    private boolean holds(Predicate<BridgedLinkEnd> condition) {
        lock.lock();
        try {
            return condition.test(end);
        } finally {
            lock.unlock();
        }
    }

    /** Tells the peer that this process may exit. */
    public void beginSync() {
        locked(end::beginSync);
    }

    /**
     * Tells whether the peer acknowledged in time. The calling thread moves the data itself, as the progress thread may
     * be busy opening a path for longer than the linger. An interrupt does not end the wait: memory must not go back
     * early.
     */
    public boolean awaitAck(Deadline deadline) {
        boolean interrupted = false;
        try (Wakeup onControl = new Wakeup()) {
            PollingIdleStrategy polling = new PollingIdleStrategy(onControl);
            while (!pollAck(onControl)) {
                if (deadline.passed()) {
                    return false;
                }
                interrupted |= Thread.interrupted();
                polling.idle();
            }
            return true;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private boolean pollAck(Wakeup onControl) {
        lock.lock();
        try {
            if (!end.isAcknowledged()) {
                end.advance(true);
                end.signalOnControl(onControl);
            }
            return end.isAcknowledged();
        } finally {
            unlock();
        }
    }

    @Override
    public void abort(BraidException cause) {
        locked(() -> {
            end.abort(cause);
            retire();
        });
    }

    /** For calls that are not per message. */
    private void locked(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            unlock();
        }
    }

    /** Fills in every field of {@code stats}. */
    void describe(StatsSink.LinkStats stats) {
        lock.lock();
        try {
            stats.id = id;
            stats.peer = peer;
            stats.role = role;
            end.describe(stats);
            // Neither backend tells a slow network from a late peer, so data that does not move is put down to the
            // peer.
            stats.waiting = stats.openRequests == 0
                    ? StatsSink.Waiting.NOTHING
                    : stats.silentNs < DRAIN_NS ? StatsSink.Waiting.NETWORK : StatsSink.Waiting.PEER;
        } finally {
            lock.unlock();
        }
    }
}
