package io.braid.internal.collective.group;

import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.internal.util.Deadline;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a group and of those that are made from it.
 *
 * @param oversubscribed whether this host has more ranks than cores, so that spinning would hold another rank up
 * @param limitsCompiler whether to add the {@link CompilerDirective}, as some rank's JIT has no core of its own
 * @param servers null if there are no reduction servers
 */
public record GroupConfig(
        long segmentBytes,
        int segmentsInFlight,
        int localRank,
        boolean oversubscribed,
        boolean limitsCompiler,
        Duration joinTimeout,
        Duration operationTimeout,
        @Nullable ReductionSettings servers) {

    /** Within a host the caches decide; between hosts, having enough in flight to fill the link. */
    private static final int SEGMENTS_ON_ONE_HOST = 2;

    private static final int SEGMENTS_BETWEEN_HOSTS = 8;

    public static GroupConfig of(Config config, int size, int ranksOnThisHost, int placeOnThisHost) {
        int localRank = config.get(GroupOptions.LOCAL_RANK);
        int segments = config.get(GroupOptions.SEGMENTS);
        int automatic = ranksOnThisHost == size ? SEGMENTS_ON_ONE_HOST : SEGMENTS_BETWEEN_HOSTS;
        int cores = Runtime.getRuntime().availableProcessors();
        return new GroupConfig(
                config.get(GroupOptions.SEGMENT_BYTES) & -64,
                segments == OptionTypes.AUTO ? automatic : segments,
                localRank == GroupOptions.UNSET ? placeOnThisHost : localRank,
                ranksOnThisHost > cores,
                config.get(GroupOptions.COMPILER_DIRECTIVE) && size > 1 && 2 * ranksOnThisHost > cores,
                joinTimeout(config),
                orForever(config.get(GroupOptions.OPERATION_TIMEOUT)),
                ReductionSettings.of(config));
    }

    GroupConfig withLocalRank(int rank) {
        return new GroupConfig(
                segmentBytes,
                segmentsInFlight,
                rank,
                oversubscribed,
                limitsCompiler,
                joinTimeout,
                operationTimeout,
                servers);
    }

    public static Duration joinTimeout(Config config) {
        return orForever(config.get(GroupOptions.JOIN_TIMEOUT));
    }

    private static Duration orForever(Duration timeout) {
        return timeout.isZero() ? Deadline.LONGEST : timeout;
    }
}
