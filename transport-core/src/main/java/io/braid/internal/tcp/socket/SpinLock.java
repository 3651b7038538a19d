package io.braid.internal.tcp.socket;

import java.util.concurrent.atomic.AtomicInteger;
import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.IdleStrategy;

/** For sections shorter than a sleep and a wake-up would be. Not reentrant. */
public final class SpinLock {
    /** A holder that takes longer than the spins has lost its core, so it is given this one. */
    @SuppressWarnings("AnonymousHasLambdaAlternative") // A lambda would cost the plugin's start more.
    private static final ThreadLocal<IdleStrategy> BACKOFF = new ThreadLocal<>() {
        @Override
        protected IdleStrategy initialValue() {
            return new BackoffIdleStrategy(200, 50, 20_000, 20_000);
        }
    };

    /** Not an AtomicBoolean, whose VarHandle only the optimising compiler sees through. */
    private final AtomicInteger held = new AtomicInteger();

    public boolean tryLock() {
        return held.get() == 0 && held.compareAndSet(0, 1);
    }

    /** Allocates only the first time that a thread has to wait. */
    public void lock() {
        if (!tryLock()) {
            awaitLock();
        }
    }

    public void unlock() {
        held.set(0);
    }

    private void awaitLock() {
        IdleStrategy backoff = BACKOFF.get();
        backoff.reset();
        while (!tryLock()) {
            backoff.idle();
        }
    }
}
