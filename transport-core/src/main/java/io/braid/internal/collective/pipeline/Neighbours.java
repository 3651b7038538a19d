package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLinks;
import org.jspecify.annotations.Nullable;

/**
 * One rank's place in a pipeline: its peers, and the slots for what passes through it.
 * Pipelines that run side by side share no link and no slots.
 *
 * @param from null on the first rank of a chain
 * @param to null on the last rank of a chain
 * @param ranksBefore in a chain
 */
record Neighbours(
        PeerLinks links,
        LinkPurpose purpose,
        @Nullable Peer from,
        @Nullable Peer to,
        int ranksBefore,
        Slots slots) {}
