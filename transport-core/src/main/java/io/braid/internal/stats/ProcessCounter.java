package io.braid.internal.stats;

import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.spi.StatsSink.Totals;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** The counts of a whole process, by name. */
public enum ProcessCounter {
    LINKS_OPENED,
    MESSAGES_SENT,
    MESSAGES_RECEIVED,
    BYTES_SENT,
    BYTES_RECEIVED,
    WIRE_BYTES_SENT,
    WIRE_BYTES_RECEIVED,
    COPIED_BYTES,
    ZERO_COPY_BYTES,
    SPLICED_BYTES,
    ZERO_COPY_FALLBACKS,
    REDIALS,
    RESENT_BYTES,
    STRANGERS,
    DAMAGED_FRAMES;

    /** Its name in the log and in JSON. */
    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** An engine's counts by their keys, in this order. */
    public static Map<String, Long> readAll(Engine engine) {
        Map<String, Long> counts = new LinkedHashMap<>();
        engine.report(new StatsSink() {
            @Override
            public void totals(Totals totals) {
                for (ProcessCounter counter : values()) {
                    counts.put(counter.key(), counter.of(totals));
                }
            }
        });
        return counts;
    }

    long of(Totals totals) {
        return switch (this) {
            case LINKS_OPENED -> totals.linksOpened;
            case MESSAGES_SENT -> totals.messagesSent;
            case MESSAGES_RECEIVED -> totals.messagesReceived;
            case BYTES_SENT -> totals.bytesSent;
            case BYTES_RECEIVED -> totals.bytesReceived;
            case WIRE_BYTES_SENT -> totals.wireBytesSent;
            case WIRE_BYTES_RECEIVED -> totals.wireBytesReceived;
            case COPIED_BYTES -> totals.copiedBytes;
            case ZERO_COPY_BYTES -> totals.zeroCopyBytes;
            case SPLICED_BYTES -> totals.splicedBytes;
            case ZERO_COPY_FALLBACKS -> totals.zeroCopyFallbacks;
            case REDIALS -> totals.redials;
            case RESENT_BYTES -> totals.resentBytes;
            case STRANGERS -> totals.strangers;
            case DAMAGED_FRAMES -> totals.damagedFrames;
        };
    }
}
