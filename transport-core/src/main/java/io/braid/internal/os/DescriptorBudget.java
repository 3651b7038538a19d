package io.braid.internal.os;

import io.braid.BraidException;
import java.util.concurrent.atomic.AtomicInteger;

/** The process-wide budget for descriptors that only add speed, so that links stay narrow before any has to fail. */
public final class DescriptorBudget {
    private static final int ASSUMED_LIMIT = 4096;

    private static final AtomicInteger reserved = new AtomicInteger();
    private static volatile int limit = ASSUMED_LIMIT;

    private DescriptorBudget() {}

    /** Reads the limit, which a host may have changed since the last time. */
    public static void refresh() {
        String soft = ProcFiles.field("/proc/self/limits", "Max open files");
        if (!soft.isEmpty()) {
            limit = (int) Math.min(ProcFiles.leadingNumber(soft, Integer.MAX_VALUE), Integer.MAX_VALUE);
        }
    }

    public static int limit() {
        return limit;
    }

    /**
     * Takes some of the budget, which is a quarter of the limit.
     *
     * @param newest the descriptor that was opened last; the system gives out the lowest free number, so a high one
     *     shows that the host has used up the rest
     */
    public static boolean tryReserve(int count, int newest) {
        if (reserved.addAndGet(count) > limit / 4 || newest > limit - limit / 4) {
            release(count);
            return false;
        }
        return true;
    }

    public static void release(int count) {
        reserved.addAndGet(-count);
    }

    public static BraidException exhausted(String operation) {
        return new BraidException("cannot " + operation + ": the process has used all of its " + limit
                + " file descriptors. Raise the limit with ulimit -n (LimitNOFILE, or --ulimit nofile for a"
                + " container); links that are open keep working");
    }
}
