package io.braid.internal.collective.progress;

import java.util.HashMap;
import java.util.Map;

/** How many operations of each kind have completed, and how long they ran. Thread-safe. */
public final class OperationTimes {
    /** The description of an operation that is counted. */
    public interface Named {
        /** The public method that starts it. */
        String method();
    }

    /** Those of one method. */
    public record Sums(long count, long totalNs, long longestNs) {
        Sums plus(Sums other) {
            return new Sums(count + other.count, totalNs + other.totalNs, Math.max(longestNs, other.longestNs));
        }
    }

    private final Map<String, Sums> byMethod = new HashMap<>();

    OperationTimes() {}

    synchronized void add(String method, long tookNs) {
        byMethod.merge(method, new Sums(1, tookNs, tookNs), Sums::plus);
    }

    synchronized Map<String, Sums> snapshot() {
        return Map.copyOf(byMethod);
    }
}
