package io.braid.internal.util;

import java.time.Duration;

/** The end of a wait. */
public final class Deadline {
    /** A century, which stands for any longer wait. Unlike {@code ChronoUnit.FOREVER}, it can be added to. */
    public static final Duration LONGEST = Duration.ofDays(36_500);

    public static final Deadline NEVER = after(LONGEST);

    private final long lengthNs;
    private final long endNs;

    private Deadline(long lengthNs) {
        this.lengthNs = lengthNs;
        this.endNs = System.nanoTime() + lengthNs;
    }

    public static Deadline after(Duration timeout) {
        Exceptions.notNull(timeout, "the timeout");
        return new Deadline(
                timeout.isNegative() ? 0 : timeout.compareTo(LONGEST) > 0 ? LONGEST.toNanos() : timeout.toNanos());
    }

    /** This deadline, or {@code timeout} from now if that comes first. */
    public Deadline atMost(Duration timeout) {
        return remainingNs() <= timeout.toNanos() ? this : after(timeout);
    }

    public boolean passed() {
        return System.nanoTime() - endNs >= 0;
    }

    public Duration length() {
        return Duration.ofNanos(lengthNs);
    }

    /** Negative once it has passed. */
    public long remainingNs() {
        return endNs - System.nanoTime();
    }

    /** A length of time for a message, such as "1.5 s". */
    public static String describe(long lengthNs) {
        long ms = lengthNs / 1_000_000;
        return ms < 1000 ? ms + " ms" : ms / 1000 + (ms % 1000 < 100 ? "" : "." + ms % 1000 / 100) + " s";
    }

    /** The length of the wait. */
    @Override
    public String toString() {
        return describe(lengthNs);
    }
}
