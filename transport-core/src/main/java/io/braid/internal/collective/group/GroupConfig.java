package io.braid.internal.collective.group;

import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.internal.util.Deadline;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a group and of those that are made from it.
 *
 * @param segments how many are in flight, or {@link OptionTypes#AUTO}
 * @param oversubscribed whether this host has more ranks than cores, so that spinning would hold another rank up
 * @param peerTimeout zero for never
 * @param minRanks so many ranks may go on without a majority; 0 if none may
 * @param servers null if there are no reduction servers
 */
public record GroupConfig(
        long segmentBytes,
        int segments,
        int localRank,
        boolean oversubscribed,
        Duration joinTimeout,
        Duration operationTimeout,
        Duration peerTimeout,
        int minRanks,
        @Nullable ReductionSettings servers) {

    /** Enough in flight to fill the link. */
    private static final int SEGMENTS_BETWEEN_HOSTS = 8;

    public static GroupConfig of(Config config, int ranksOnThisHost, int placeOnThisHost) {
        int localRank = config.get(GroupOptions.LOCAL_RANK);
        int cores = Runtime.getRuntime().availableProcessors();
        return new GroupConfig(
                config.get(GroupOptions.SEGMENT_BYTES) & -64,
                config.get(GroupOptions.SEGMENTS),
                localRank == GroupOptions.UNSET ? placeOnThisHost : localRank,
                ranksOnThisHost > cores,
                joinTimeout(config),
                orForever(config.get(GroupOptions.OPERATION_TIMEOUT)),
                config.get(TcpOptions.PEER_TIMEOUT),
                config.get(GroupOptions.MIN_RANKS),
                ReductionSettings.of(config));
    }

    /** The same on all members, whichever way each came into the group. */
    int segmentsInFlight(List<Member> members) {
        if (segments != OptionTypes.AUTO) {
            return segments;
        }
        return members.stream().map(Member::host).distinct().count() == 1
                ? RankContext.SEGMENTS_WITHIN_A_HOST
                : SEGMENTS_BETWEEN_HOSTS;
    }

    public static Duration joinTimeout(Config config) {
        return orForever(config.get(GroupOptions.JOIN_TIMEOUT));
    }

    private static Duration orForever(Duration timeout) {
        return timeout.isZero() ? Deadline.LONGEST : timeout;
    }
}
