package io.braid.internal.tcp.link;

import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.protocol.Sender;
import io.braid.internal.spi.CloseBudget;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Deadline;
import java.time.Duration;
import java.util.Arrays;

/**
 * An engine's waits for acknowledgements. A close waits briefly, in case the process ends without its exit hooks, and
 * leaves the rest to the main loop. An exit waits for that, as it would drop what is not delivered. Thread-safe.
 */
public final class Linger {
    private final CloseBudget budget = new CloseBudget();
    private final Duration atExit;

    public Linger(Duration atExit) {
        this.atExit = atExit;
    }

    public CloseBudget budget() {
        return budget;
    }

    /** Returns once the links have handed their memory back. Senders may not have ended by then. */
    public void close(TcpLink<?>... links) {
        for (TcpLink<?> link : links) {
            link.pollOnce();
            link.update(end -> end.beginClose(System.nanoTime()));
        }
        Deadline deadline = budget.beginWait();
        for (TcpLink<?> link : links) {
            link.awaitFlushed(deadline);
            if (!(link.end instanceof Sender)) {
                link.update(LinkEnd::close);
            }
        }
        budget.endWait(deadline);
        for (TcpLink<?> link : links) {
            link.awaitHandedBack();
        }
    }

    /** Closes the links but for those that control a bridged one. */
    public void closeDataLinks(TcpLink<?>... links) {
        close(Arrays.stream(links).filter(link -> !isControl(link)).toArray(TcpLink<?>[]::new));
    }

    /** For a process that exits. The links share one wait. */
    public void flush(TcpLink<?>... links) {
        flush(Deadline.after(atExit), links);
    }

    /** Only completed sends of a caller are worth the whole wait. */
    public void flush(Deadline deadline, TcpLink<?>... links) {
        Deadline brief = deadline.atMost(CloseBudget.FULL);
        for (TcpLink<?> link : links) {
            link.update(end -> end.requestAcks(System.nanoTime()));
        }
        for (TcpLink<?> link : links) {
            if (link.end instanceof Sender && !isControl(link)) {
                CloseBudget.awaitAtExit(link::awaitFlushed, link.end.peer(), deadline);
            } else {
                link.awaitFlushed(brief);
            }
        }
    }

    private static boolean isControl(TcpLink<?> link) {
        return link.label.role() == LinkRole.BACKEND_CONTROL;
    }
}
