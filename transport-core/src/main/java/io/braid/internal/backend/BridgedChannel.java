package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.NativeHooks;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One end of a link over UCX or Aeron: shares its {@link Flow} between a caller that polls and the {@link Pump}. */
final class BridgedChannel implements Channel, Pump.Task {
    /** How long a close waits for the peer's answer; the rest of its second is for releasing the pipe. */
    static final long LINGER_NS = 700_000_000;

    /** A backend may still hold the tail of a finished send, or be asked to repeat it. */
    private static final long AFTERCARE_NS = 100_000_000;

    private static final long CALLER_GONE_NS = 1_000_000;

    private final ReentrantLock lock = new ReentrantLock();
    private final Bridge bridge;
    private final Flow flow;
    private final boolean sending;
    private final long id;
    private final String host;
    private final Channel tcp;
    private volatile String peer;
    private volatile LinkRole role = LinkRole.DATA;
    final WaitList waiters = new WaitList();

    @SuppressWarnings("UnusedVariable") // The pump holds this channel, and through it the caller's buffers.
    private volatile @Nullable Object owner;

    /** Counts the caller's polls. The pump reads it without the lock, and at worst takes a turn late or early. */
    private int polls;

    private volatile boolean callerParked;
    private int pollsSeen;
    private long pollsSeenNs = System.nanoTime() - CALLER_GONE_NS;

    /** @param tcp the link that {@code control} receives from, whose errors name the peer */
    BridgedChannel(Bridge bridge, boolean sending, long id, Pipe pipe, Control control, Channel tcp, String host) {
        this.bridge = bridge;
        this.sending = sending;
        this.id = id;
        this.tcp = tcp;
        this.host = host;
        this.peer = host;
        this.flow = new Flow(bridge, sending, pipe, control, this::peer);
    }

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    public void post(long address, long sizeBytes) {
        lock.lock();
        try {
            throwFailure();
            flow.post(address, sizeBytes);
        } finally {
            lock.unlock();
        }
        bridge.pump().wakeIfIdle();
    }

    @Override
    public long poll() {
        lock.lock();
        try {
            polls++;
            if (flow.requests.first() == flow.finished()) {
                flow.advance(false);
            }
            if (flow.requests.first() < flow.finished()) {
                return flow.requests.remove();
            }
            throwFailure();
            return PENDING;
        } finally {
            lock.unlock();
        }
    }

    private void throwFailure() {
        BraidException failure = flow.failure();
        if (failure != null) {
            throw failure;
        }
    }

    @Override
    public void signalOnProgress(Wakeup thread) {
        lock.lock();
        try {
            waiters.add(thread);
            callerParked = true;
        } finally {
            unlock();
        }
        bridge.pump().wake();
    }

    /** Releases the lock, having woken the waiter if there is news for it. */
    private void unlock() {
        if (!waiters.isEmpty() && (flow.requests.first() < flow.finished() || flow.failure() != null)) {
            waiters.signalAll();
        }
        lock.unlock();
    }

    @Override
    public Pump.Need step(long nowNs, boolean checkTcp) {
        if (callerParked) {
            callerParked = false;
            pollsSeen = polls;
            pollsSeenNs = nowNs - CALLER_GONE_NS;
        } else if (polls != pollsSeen) {
            pollsSeen = polls;
            pollsSeenNs = nowNs;
        }
        if (nowNs - pollsSeenNs < CALLER_GONE_NS || !lock.tryLock()) {
            return Pump.Need.WATCH;
        }
        try {
            boolean active = flow.isWaiting() || nowNs - flow.movedNs() < AFTERCARE_NS;
            boolean moved = (active || checkTcp) && flow.advance(checkTcp);
            if (flow.failure() != null) {
                owner = null;
                bridge.forget(this);
                return Pump.Need.DONE;
            }
            if (checkTcp) {
                flow.signalOnControl(Wakeup.unparking(Thread.currentThread()));
            }
            if (moved) {
                return Pump.Need.BUSY;
            }
            return flow.isWaiting() ? Pump.Need.POLL : active ? Pump.Need.WATCH : Pump.Need.IDLE;
        } finally {
            unlock();
        }
    }

    @Override
    public void register(long address, long sizeBytes) {
        lock.lock();
        try {
            if (flow.hasPipe()) {
                flow.pins.add(address, sizeBytes);
            }
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void deregister(long address, long sizeBytes) {
        lock.lock();
        try {
            if (!flow.requests.touches(flow.finished(), address, sizeBytes)) {
                flow.pins.remove(address, sizeBytes);
                return;
            }
        } finally {
            lock.unlock();
        }
        end(new UsageException("memory of the " + flow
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
        end(closed());
    }

    BraidException closed() {
        return new BraidException("the " + flow + " is closed");
    }

    private void end(BraidException cause) {
        long deadlineNs = System.nanoTime() + LINGER_NS;
        announce(true);
        awaitAnswer(deadlineNs);
        abandon(cause);
    }

    /** Tells the peer that this end closes, or else that its process may exit. */
    void announce(boolean closing) {
        lock.lock();
        try {
            if (closing) {
                flow.beginClose();
            } else {
                flow.sync();
            }
        } finally {
            unlock();
        }
        bridge.pump().wake();
    }

    /** Tells whether the answer came in time. An interrupt only makes this spin: memory must not go back early. */
    boolean awaitAnswer(long deadlineNs) {
        while (true) {
            lock.lock();
            try {
                if (!flow.isAnswered()) {
                    flow.advance(true);
                }
                if (flow.isAnswered()) {
                    return true;
                }
            } finally {
                unlock();
            }
            if (System.nanoTime() - deadlineNs >= 0) {
                return false;
            }
            LockSupport.parkNanos(100_000);
            NativeHooks.current().onThreadAwake();
        }
    }

    void abandon(BraidException cause) {
        lock.lock();
        try {
            flow.abandon(cause);
        } finally {
            unlock();
        }
        bridge.pump().wake();
    }

    /** Fills in every field of {@code stats}. */
    void describe(StatsSink.LinkStats stats) {
        lock.lock();
        try {
            stats.id = id;
            stats.sending = sending;
            stats.backend = bridge.name();
            stats.peer = peer;
            stats.role = role;
            stats.messages = flow.finished();
            stats.bytes = flow.finishedBytes();
            stats.openRequests = (int) (flow.requests.end() - flow.finished());
            stats.silentNs = System.nanoTime() - flow.movedNs();
            // Neither backend tells a slow network from a late peer, so data that stands still is put down to the peer.
            stats.waiting = stats.openRequests == 0
                    ? StatsSink.Waiting.NOTHING
                    : stats.silentNs < AFTERCARE_NS ? StatsSink.Waiting.NETWORK : StatsSink.Waiting.PEER;
        } finally {
            lock.unlock();
        }
    }
}
