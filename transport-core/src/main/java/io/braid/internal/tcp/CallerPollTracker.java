package io.braid.internal.tcp;

import io.braid.internal.tcp.socket.EventLoop;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Whether a caller is polling a link. The caller only leaves the time of its last poll; the home loop looks at that,
 * and watches the caller's streams exactly while nobody polls them.
 */
final class CallerPollTracker {
    /** A caller that has not polled for this long has gone to do something else. */
    private static final long GONE_NS = 1_000_000;

    /** The home loop looks more and more rarely, since each look takes a core from a spinning thread. */
    private static final long LONGEST_LOOK_NS = 8_000_000;

    private final EventLoop home;
    private final AtomicLong polledNs = new AtomicLong(System.nanoTime() - GONE_NS);
    private volatile boolean present;
    private long lookNs;

    CallerPollTracker(EventLoop home) {
        this.home = home;
    }

    void onPoll(long nowNs) {
        polledNs.lazySet(nowNs);
    }

    /** The caller is about to sleep. */
    void onLeave() {
        long nowNs = System.nanoTime();
        polledNs.set(nowNs - GONE_NS);
        if (present) {
            home.runTimerBy(nowNs - LONGEST_LOOK_NS);
        }
    }

    /** What the home loop found at its last look. */
    boolean isPresent() {
        return present;
    }

    /** On the home loop: looks, and tells whether the answer has changed. */
    boolean look() {
        long nowNs = System.nanoTime();
        boolean polling = nowNs - polledNs.get() < GONE_NS;
        if (polling == present) {
            return false;
        }
        present = polling;
        lookNs = GONE_NS;
        // Looks again at once, in case the caller has announced its leave meanwhile.
        home.runTimerBy(nowNs);
        return true;
    }

    /** On the home loop, while the caller is present: how long until the next look. */
    long untilNextLookNs() {
        lookNs = Math.min(2 * lookNs, LONGEST_LOOK_NS);
        return lookNs;
    }
}
