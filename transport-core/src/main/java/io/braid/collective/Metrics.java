package io.braid.collective;

import java.time.Duration;
import java.util.Map;

/**
 * One rank's figures at one moment, for a program's own metrics. Counts and totals only grow, so a rate is the
 * difference between two snapshots.
 *
 * @param counters of the transport, which a communicator shares with those that are made from it, under the names of
 *     {@code braid stat --json}: {@code bytes_sent}, {@code bytes_received}, {@code redials} and others
 * @param operations those that this communicator has completed, by the name of the blocking method, such as {@code
 *     allReduce}
 */
public record Metrics(Map<String, Long> counters, Map<String, Timing> operations) {
    /** Keeps copies that cannot be changed. */
    public Metrics {
        counters = Map.copyOf(counters);
        operations = Map.copyOf(operations);
    }

    /**
     * The operations of one kind. Each is timed from when its turn came, which includes the wait for slower ranks.
     *
     * @param count how many have completed
     * @param total their times added up
     * @param longest the time of the slowest
     */
    public record Timing(long count, Duration total, Duration longest) {}
}
