package io.braid.internal.stats;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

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
    private @Nullable OperationTimes parent;

    /** From now on, each operation is counted in {@code all} too. */
    public synchronized void alsoCountIn(OperationTimes all) {
        parent = all;
    }

    public synchronized void add(String method, long tookNs) {
        byMethod.merge(method, new Sums(1, tookNs, tookNs), Sums::plus);
        if (parent != null) {
            parent.add(method, tookNs);
        }
    }

    public synchronized Map<String, Sums> snapshot() {
        return byMethod.isEmpty() ? Map.of() : Map.copyOf(byMethod);
    }
}
