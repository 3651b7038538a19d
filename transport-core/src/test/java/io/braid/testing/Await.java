package io.braid.testing;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for what another thread or process brings about, for far longer than a busy host needs. */
public final class Await {
    /** Half of the default peer timeout, so what ends within it has not waited for that. */
    public static final Duration DEADLINE = Duration.ofMinutes(1);

    private Await() {}

    public static void until(String what, BooleanSupplier holds) {
        long startNs = System.nanoTime();
        for (int attempt = 0; !holds.getAsBoolean(); attempt++) {
            if (System.nanoTime() - startNs > DEADLINE.toNanos()) {
                throw new AssertionError("waited a minute until " + what);
            }
            if (attempt > 100) {
                LockSupport.parkNanos(100_000);
            }
        }
    }
}
