package io.braid.internal.tcp.socket;

import io.braid.internal.util.SpareTime;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The event loop that watches one socket: a worker of the pool, or else the main loop. It changes only on that loop's
 * thread, and not while the socket is being closed.
 *
 * <p>A primary stream is the caller's, which spares its small messages a hand-over. But one thread cannot copy a fast
 * link's data in both directions, so such a stream goes <em>on loan</em> to a worker while its caller is too busy.
 */
public final class LoopAssignment {
    /** A collective's transfers come in bursts, so on average even a caller that holds the link back is often idle. */
    private static final double MOST_CALLER_BUSY = 0.4;

    /** A loan ends after this long without bulk data. */
    private static final long BULK_OVER_NS = 100_000_000;

    private final TcpSocket socket;
    private final boolean sending;
    private final boolean lendable;
    private final EventLoop mainLoop;
    private final EventLoopPool workers;
    private volatile EventLoop loop;
    private volatile EventLoopPool.@Nullable Worker worker;
    private volatile boolean refused;
    private volatile boolean wantsLoan;
    private volatile long bulkNs;
    private Poller.@Nullable Registration registration;

    /** It starts on the main loop. */
    public LoopAssignment(
            TcpSocket socket, boolean sending, boolean lendable, EventLoop mainLoop, EventLoopPool workers) {
        this.socket = socket;
        this.sending = sending;
        this.lendable = lendable;
        this.mainLoop = mainLoop;
        this.workers = workers;
        this.loop = mainLoop;
    }

    public EventLoop loop() {
        return loop;
    }

    public boolean isOffloaded() {
        return worker != null;
    }

    /** Whether it has a worker, and this is another thread. */
    public boolean isAwayFromWorker() {
        return isOffloaded() && !loop.isCurrent();
    }

    public boolean isOnLoan() {
        return lendable && isOffloaded();
    }

    public boolean mayGoOnLoan() {
        return lendable && worker == null && !refused;
    }

    /** The calling thread has read, written or coded bulk data for it. */
    public void onBulkWork() {
        if (lendable) {
            bulkNs = System.nanoTime();
            wantsLoan = mayGoOnLoan() && SpareTime.current().busyShare() > MOST_CALLER_BUSY;
        }
    }

    public boolean wantsLoan() {
        return wantsLoan;
    }

    public boolean wantsToMove() {
        EventLoopPool.Worker present = worker;
        return wantsLoan || isLoanOver() || (present != null && present.isSaturated());
    }

    private boolean isLoanOver() {
        return isOnLoan() && System.nanoTime() - bulkNs > BULK_OVER_NS;
    }

    /** Begins or ends a loan, or leaves a saturated worker if that helps. */
    public void move() {
        EventLoopPool.Worker present = worker;
        wantsLoan = false;
        if (present == null) {
            offload();
        } else if (isLoanOver()) {
            release();
            moveTo(null);
        } else if (present.isSaturated()) {
            moveTo(workers.rebalance(present, socket, sending));
        }
    }

    /** Moves from the main loop to a worker, if there is one. */
    public void offload() {
        EventLoopPool.Worker acquired = workers.acquire(socket, sending);
        refused = acquired == null;
        moveTo(acquired);
    }

    private void moveTo(EventLoopPool.@Nullable Worker next) {
        if (next != worker) {
            stopWatching();
            // In this order, as the main loop takes the socket over as soon as it sees no worker.
            loop = next != null ? next.loop() : mainLoop;
            worker = next;
        }
    }

    /** On the loop's thread: has it run the handler when the socket is ready for these. */
    public void watch(EventLoop.Handler handler, boolean reading, boolean writing) throws IOException {
        if (registration == null) {
            registration = loop.register(socket, handler);
        }
        registration.interest(reading, writing);
    }

    /** On the loop's thread. */
    public void stopWatching() {
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    /** The socket no longer counts towards its worker's load. */
    public void release() {
        EventLoopPool.Worker present = worker;
        if (present != null) {
            present.release();
        }
    }
}
