package io.braid.testing;

import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for what another thread or process brings about, for far longer than a busy host needs. */
public final class Await {
    private static final long TIMEOUT_NS = 60_000_000_000L;

    private Await() {}

    public static void until(String what, BooleanSupplier holds) {
        long startNs = System.nanoTime();
        for (int attempt = 0; !holds.getAsBoolean(); attempt++) {
            if (System.nanoTime() - startNs > TIMEOUT_NS) {
                throw new AssertionError("waited a minute until " + what);
            }
            if (attempt > 100) {
                LockSupport.parkNanos(100_000);
            }
        }
    }
}
