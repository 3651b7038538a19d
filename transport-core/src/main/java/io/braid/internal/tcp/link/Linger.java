package io.braid.internal.tcp.link;

import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.protocol.Sender;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.time.Duration;

/**
 * An engine's waits for acknowledgements. A close waits briefly, in case the process ends without its exit hooks, and
 * leaves the rest to the main loop. An exit waits for that, as it would drop what is not delivered. Thread-safe.
 */
public final class Linger {
    /** Shared by all closes, so that closing frozen links one by one takes no longer than closing one. */
    private static final long BUDGET_NS = 600_000_000;

    /** Between closes, the budget comes back this many times more slowly than it is spent. */
    private static final int REFILL_DIVISOR = 10;

    private final Duration atExit;
    private long leftNs = BUDGET_NS;
    private long spentAtNs = System.nanoTime();

    public Linger(Duration atExit) {
        this.atExit = atExit;
    }

    /** Returns once the links have handed their memory back. Senders may not have ended by then. */
    public void close(TcpLink<?>... links) {
        for (TcpLink<?> link : links) {
            link.pollOnce();
            link.update(end -> end.beginClose(System.nanoTime()));
        }
        long budgetNs = budgetNs();
        Deadline deadline = Deadline.after(Duration.ofNanos(budgetNs));
        for (TcpLink<?> link : links) {
            link.awaitFlushed(deadline);
            if (!(link.end instanceof Sender)) {
                link.update(LinkEnd::close);
            }
        }
        spend(budgetNs - Math.max(0, deadline.remainingNs()));
        for (TcpLink<?> link : links) {
            link.awaitHandedBack();
        }
    }

    /** For a process that exits. The links share one wait. */
    public void flush(TcpLink<?>... links) {
        Deadline forSenders = Deadline.after(atExit);
        Deadline forReceivers = Deadline.after(Duration.ofNanos(Math.min(BUDGET_NS, atExit.toNanos())));
        for (TcpLink<?> link : links) {
            link.update(end -> end.requestAcks(System.nanoTime()));
        }
        for (TcpLink<?> link : links) {
            boolean sending = link.end instanceof Sender;
            if (!link.awaitFlushed(sending ? forSenders : forReceivers) && sending) {
                Log.warn(link.end.peer() + " has not confirmed the last completed sends after " + forSenders
                        + ", and may miss them. If it is only slow, raise BRAID_LINGER");
            }
        }
    }

    private synchronized long budgetNs() {
        long nowNs = System.nanoTime();
        leftNs = Math.min(BUDGET_NS, leftNs + (nowNs - spentAtNs) / REFILL_DIVISOR);
        spentAtNs = nowNs;
        return leftNs;
    }

    private synchronized void spend(long waitedNs) {
        leftNs = Math.max(0, leftNs - waitedNs);
        spentAtNs = System.nanoTime();
    }
}
