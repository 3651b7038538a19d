package io.braid.internal.util;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * What a thread sleeps on until another has news for it. A signal stays set until {@link #await} or {@link #consume}
 * takes it, so it is lost neither by coming early nor to other code that parks the same thread.
 *
 * <p>Any thread may signal, and one thread at a time may wait. To wait on many links, give each the same wake-up. To
 * learn also which of them signalled, give each its own {@link #child}.
 */
public final class Wakeup implements AutoCloseable {
    /** The timeout of a wait that only a signal can end. */
    public static final long NO_TIMER_NS = Long.MAX_VALUE;

    private final AtomicInteger signalled = new AtomicInteger();
    private final @Nullable Wakeup parent;
    private volatile @Nullable Thread sleeper;
    private volatile boolean closed;

    public Wakeup() {
        this(null);
    }

    private Wakeup(@Nullable Wakeup parent) {
        this.parent = parent;
    }

    /** A wake-up whose signals also signal this one. Sleep on this one, then {@link #consume} each child. */
    public Wakeup child() {
        return new Wakeup(this);
    }

    public void signal() {
        // The sleeper writes these two in the other order, so at least one of the threads sees the other's write.
        signalled.set(1);
        LockSupport.unpark(sleeper);
        if (parent != null) {
            parent.signal();
        }
    }

    /** Takes the signal without waiting, and tells whether there was one. */
    public boolean consume() {
        return signalled.get() != 0 && signalled.getAndSet(0) != 0;
    }

    /** As {@link #awaitNanos}, until the deadline. */
    public boolean await(Deadline deadline) {
        return awaitNanos(deadline.remainingNs());
    }

    /** As {@link #await}, through any interruption, whose flag is kept. */
    public boolean awaitUninterruptibly(Deadline deadline) {
        boolean interrupted = false;
        boolean woken;
        do {
            interrupted |= Thread.interrupted();
            woken = await(deadline);
        } while (!woken && !deadline.passed());
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return woken;
    }

    /**
     * Sleeps until there is a signal, and takes it. Allocates nothing.
     *
     * @return false if the time ran out, or if the thread is interrupted, whose flag then stays set
     */
    public boolean awaitNanos(long timeoutNs) {
        Thread self = Thread.currentThread();
        long startNs = System.nanoTime();
        SpareTime.current().beforeSleep(startNs);
        sleeper = self;
        try {
            while (!consume()) {
                long leftNs = timeoutNs - (System.nanoTime() - startNs);
                if (leftNs <= 0 || self.isInterrupted()) {
                    return false;
                }
                LockSupport.parkNanos(this, leftNs);
                NativeHooks.current().onThreadAwake();
            }
            return true;
        } finally {
            sleeper = null;
            SpareTime.current().onTurn(System.nanoTime());
        }
    }

    /** Nobody will wait on it again, so a {@link WaitList} may drop it. Needed only for short-lived wake-ups. */
    @Override
    public void close() {
        closed = true;
    }

    boolean isClosed() {
        return closed;
    }
}
