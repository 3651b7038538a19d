package io.braid.collective;

import java.time.Duration;
import java.util.Map;

public record Metrics(Map<String, Long> counters, Map<String, Timing> operations) {
    public record Timing(long count, Duration total, Duration longest) {}
}
