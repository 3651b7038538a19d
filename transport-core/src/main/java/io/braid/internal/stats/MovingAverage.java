package io.braid.internal.stats;

/** How fast a count has grown of late. What lies {@link #MEMORY_NS} back weighs 1/e as much as the present. */
final class MovingAverage {
    /** A shorter time has too few samples to judge by. */
    static final long SETTLED_NS = 10_000_000_000L;

    private static final double MEMORY_NS = 20e9;

    private long lastCount;
    private long ageNs;
    private double growth;
    private double spanNs;

    void update(long count, long elapsedNs) {
        double kept = Math.exp(-elapsedNs / MEMORY_NS);
        growth = growth * kept + (count - lastCount);
        spanNs = spanNs * kept + elapsedNs;
        lastCount = count;
        ageNs += elapsedNs;
    }

    boolean isSettled() {
        return ageNs >= SETTLED_NS;
    }

    /** For a count of nanoseconds, this is a share of the time in billionths. */
    long perSecond() {
        return (long) (growth * 1e9 / spanNs);
    }
}
