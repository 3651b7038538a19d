package io.braid.internal.tcp;

import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.util.concurrent.locks.LockSupport;

/**
 * The wait for acknowledgements before links close or the process exits. Closing a socket with unread input resets it
 * and drops what is unsent.
 */
final class Linger {
    /** Leaves room for the rest of a close within its second. */
    private static final long USUAL_NS = 800_000_000;

    /**
     * For bulk sends that a long link finished early. Their caller would otherwise have waited out a paused peer or a
     * silent stream in the send itself.
     */
    private static final long FOR_BULK_NS = 10_000_000_000L;

    private static final long STEP_NS = 100_000;

    private Linger() {}

    static void await(TcpLink<?>... links) {
        long startNs = System.nanoTime();
        for (TcpLink<?> link : links) {
            link.requestAcks();
        }
        for (TcpLink<?> link : links) {
            long limitNs = link.owesBulk() ? FOR_BULK_NS : USUAL_NS;
            while (!link.tryFlush()) {
                if (System.nanoTime() - startNs >= limitNs) {
                    warnIfSending(link, limitNs);
                    break;
                }
                LockSupport.parkNanos(STEP_NS);
            }
        }
    }

    private static void warnIfSending(TcpLink<?> link, long waitedNs) {
        if (link instanceof SendingLink) {
            Log.warn(link.peer() + " has not confirmed the last completed sends after " + Deadline.describe(waitedNs)
                    + ", and may miss them. If it needs them, wait for an answer from it before closing or exiting");
        }
    }
}
