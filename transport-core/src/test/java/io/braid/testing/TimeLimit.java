package io.braid.testing;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** For the times that Braid promises. A wrong timer misses its limit in every attempt, and a stalled host in one. */
public final class TimeLimit {
    private static final int ATTEMPTS = 3;

    private TimeLimit() {}

    /** Each attempt runs the whole case, and returns how long the part that has the limit took. */
    public static void assertKept(Duration limit, Callable<Duration> attempt) throws Exception {
        List<Duration> times = new ArrayList<>();
        while (times.size() < ATTEMPTS) {
            Duration time = attempt.call();
            if (time.compareTo(limit) < 0) {
                return;
            }
            times.add(time);
        }
        throw new AssertionError("the limit is " + limit + ", and the attempts took " + times);
    }

    public static Duration timeOf(Runnable work) {
        long startNs = System.nanoTime();
        work.run();
        return Duration.ofNanos(System.nanoTime() - startNs);
    }
}
