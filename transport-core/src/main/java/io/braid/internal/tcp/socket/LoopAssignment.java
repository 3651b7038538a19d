package io.braid.internal.tcp.socket;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The event loop that watches one socket: a worker of the pool, or else the main loop. It changes only on that loop's
 * thread, and not while the socket is being closed.
 */
public final class LoopAssignment {
    private final TcpSocket socket;
    private final boolean sending;
    private final EventLoop mainLoop;
    private final EventLoopPool workers;
    private volatile EventLoop loop;
    private volatile EventLoopPool.@Nullable Worker worker;
    private volatile boolean refused;
    private Poller.@Nullable Registration registration;

    /** It starts on the main loop. */
    public LoopAssignment(TcpSocket socket, boolean sending, EventLoop mainLoop, EventLoopPool workers) {
        this.socket = socket;
        this.sending = sending;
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

    /** Whether it is on the main loop, and has not asked for a worker in vain. */
    public boolean mayOffload() {
        return worker == null && !refused;
    }

    /** Whether its worker has so much to do that it should be offered to {@link #rebalance}. */
    public boolean isOnSaturatedWorker() {
        EventLoopPool.Worker present = worker;
        return present != null && present.isSaturated();
    }

    /** Moves from the main loop to a worker, if there is one. */
    public void offload() {
        EventLoopPool.Worker acquired = workers.acquire(socket, sending);
        refused = acquired == null;
        moveTo(acquired);
    }

    /** Moves to another worker, if that helps. */
    public void rebalance() {
        EventLoopPool.Worker present = worker;
        if (present != null) {
            moveTo(workers.rebalance(present, socket, sending));
        }
    }

    public void returnToMainLoop() {
        release();
        moveTo(null);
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
