package io.braid.internal.tcp;

import io.braid.internal.protocol.striping.StreamCountController;
import java.util.ArrayList;
import java.util.List;

/** How many streams each of an engine's links may have, given its threads and its other busy links. Thread-safe. */
final class StreamLimits {
    /** Links with bulk data share this many streams, so that a large job opens a bounded number. */
    private static final int SHARED_STREAMS = 32;

    /** Within a host, a link that was ever this fast is limited by the threads that serve it, not by any shaping. */
    private static final long CPU_BOUND_BYTES_PER_SECOND = 400_000_000;

    private static final long BUSY_FOR_NS = 1_000_000_000;

    private final int workerCount;
    private final List<LinkLimit> busy = new ArrayList<>();

    StreamLimits(int workerCount) {
        this.workerCount = workerCount;
    }

    StreamCountController.Limit newLimit(boolean sameHost) {
        return new LinkLimit(sameHost);
    }

    private synchronized int countBusyWith(LinkLimit asking) {
        asking.askedNs = System.nanoTime();
        for (int i = busy.size() - 1; i >= 0; i--) {
            if (busy.get(i) == asking || asking.askedNs - busy.get(i).askedNs > BUSY_FOR_NS) {
                busy.remove(i);
            }
        }
        busy.add(asking);
        return busy.size();
    }

    private final class LinkLimit implements StreamCountController.Limit {
        private final boolean sameHost;
        private boolean cpuBound;
        private long askedNs;

        LinkLimit(boolean sameHost) {
            this.sameHost = sameHost;
        }

        @Override
        public int maxStreams(long bytesPerSecond) {
            int busyLinks = countBusyWith(this);
            cpuBound |= sameHost && bytesPerSecond > CPU_BOUND_BYTES_PER_SECOND;
            if (cpuBound) {
                // Each stream keeps a thread busy at both ends, and the primary stream is the caller's.
                return workerCount == 0 ? 1 : 1 + Math.max(2, Math.min(4, (workerCount + busyLinks) / (2 * busyLinks)));
            }
            return busyLinks == 1 ? StreamCountController.MAX_STREAMS : Math.max(2, SHARED_STREAMS / busyLinks);
        }
    }
}
