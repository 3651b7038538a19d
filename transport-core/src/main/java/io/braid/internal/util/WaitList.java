package io.braid.internal.util;

import java.util.ArrayList;

/**
 * The wake-ups that wait for one source of events. Each is signalled once, and must be added again for the next event.
 *
 * <p>No event is missed if the source changes its state before {@link #signalAll}, and a waiter looks at that state
 * after {@link #add}. Thread-safe, and it allocates only to grow.
 */
public final class WaitList {
    private final ArrayList<Wakeup> waiters = new ArrayList<>(1);
    private volatile boolean empty = true;

    public synchronized void add(Wakeup wakeup) {
        for (int i = waiters.size() - 1; i >= 0; i--) {
            if (waiters.get(i) == wakeup || waiters.get(i).isClosed()) {
                waiters.remove(i);
            }
        }
        waiters.add(wakeup);
        empty = false;
    }

    public boolean isEmpty() {
        return empty;
    }

    /** Costs one read when nobody waits. */
    public void signalAll() {
        if (empty) {
            return;
        }
        synchronized (this) {
            empty = true;
            for (int i = 0; i < waiters.size(); i++) {
                waiters.get(i).signal();
            }
            waiters.clear();
        }
    }
}
