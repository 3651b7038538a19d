package io.braid.internal.cli.stat;

import io.braid.internal.cli.text.Units;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.stats.CounterSnapshot;
import io.braid.internal.stats.CounterSnapshot.Link;
import io.braid.internal.stats.CounterSnapshot.Stream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds the signs of trouble in a snapshot: slow streams, late peers, stalls and frozen processes. */
final class SymptomDetector {
    private static final long STALL_NS = 1_000_000_000;
    static final long STALE_MS = 5_000;

    /** A heartbeat is due after 10 s, and an idle link checks that every 5 s. So they come up to 15 s apart. */
    private static final long SILENCE_NS = 20_000_000_000L;

    private static final int SLOW_FACTOR = 3;
    private static final int MANY_REDIALS_PER_SECOND = 20;

    private SymptomDetector() {}

    static Optional<String> detect(CounterSnapshot process, long nowMs) {
        long ageMs = nowMs - process.timeMs();
        return ageMs < STALE_MS
                ? Optional.empty()
                : Optional.of("FROZEN: no sign of life for " + Units.time(ageMs * 1_000_000));
    }

    static Optional<String> detect(Link link) {
        if (link.redialsPerSecond() >= MANY_REDIALS_PER_SECOND) {
            return Optional.of("UNSTABLE: " + link.redialsPerSecond() + " redials a second");
        }
        if (link.stalledNs() < STALL_NS) {
            return Optional.empty();
        }
        String span = " for " + Units.time(link.stalledNs());
        String silence = "SILENT PEER: nothing heard for " + Units.time(link.silentNs());
        // Only TCP has heartbeats; on another backend a peer that is merely late is silent too.
        boolean silent = link.backend().equals("tcp") && link.silentNs() >= SILENCE_NS;
        return Optional.ofNullable(
                switch (link.waiting()) {
                    case NOTHING -> null;
                    case CONNECTION -> "NO CONNECTION" + span;
                    case NETWORK -> silent ? silence : "STALLED: nothing moved" + span;
                    case PEER -> silent ? silence : late(link, "LATE PEER", link.sending() ? "receive" : "send");
                    case CALLER -> late(link, "LATE HERE", link.sending() ? "send" : "receive");
                });
    }

    /** These always have a receive open, so waiting there is normal. */
    static boolean isStandingBy(Link link) {
        return link.role() == LinkRole.FAILURE_DETECTION || (link.role() == LinkRole.REDUCTION && !link.sending());
    }

    private static @Nullable String late(Link link, String mark, String missing) {
        return isStandingBy(link) ? null : mark + ": no " + missing + " for " + Units.time(link.stalledNs());
    }

    /**
     * Only the sender measures rates; a stream that carries little may just not be needed. Most streams may be slow, so
     * the reference is the fastest. One that has carried less than its share may only have shown a shaper's burst.
     */
    static Optional<String> detect(Link link, Stream stream) {
        long share = link.streams().stream().mapToLong(Stream::throughput).sum()
                / link.streams().size();
        long fastest = link.streams().stream()
                .filter(other -> other.throughput() >= share)
                .mapToLong(Stream::rate)
                .max()
                .orElse(0);
        if (link.throughput() == 0 || stream.rate() == 0 || stream.rate() * SLOW_FACTOR >= fastest) {
            return Optional.empty();
        }
        return Optional.of("SLOW STREAM: 1/" + fastest / stream.rate() + " of the fastest");
    }
}
