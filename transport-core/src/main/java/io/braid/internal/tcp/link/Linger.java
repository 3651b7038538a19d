package io.braid.internal.tcp.link;

import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.protocol.Sender;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.time.Duration;

/**
 * The wait for acknowledgements before links close or the process exits. Closing a socket with unread input resets it
 * and drops what is unsent.
 */
public final class Linger {
    /** Leaves room for the rest of a close within its second. */
    private static final Duration USUAL = Duration.ofMillis(800);

    /**
     * For bulk sends that a long link finished early. Their caller would otherwise have waited out a paused peer or a
     * silent stream in the send itself.
     */
    private static final Duration FOR_BULK = Duration.ofSeconds(10);

    private Linger() {}

    /** The links share one wait. */
    public static void await(TcpLink<?>... links) {
        Deadline usual = Deadline.after(USUAL);
        Deadline forBulk = Deadline.after(FOR_BULK);
        for (TcpLink<?> link : links) {
            link.update(end -> end.requestAcks(System.nanoTime()));
        }
        for (TcpLink<?> link : links) {
            Deadline deadline = link.test(LinkEnd::hasOnlyCopiedBulk) ? forBulk : usual;
            if (!link.awaitFlushed(deadline) && link.end instanceof Sender) {
                Log.warn(
                        link.end.peer() + " has not confirmed the last completed sends after " + deadline
                                + ", and may miss them. If it needs them, wait for an answer from it before closing or exiting");
            }
        }
    }
}
