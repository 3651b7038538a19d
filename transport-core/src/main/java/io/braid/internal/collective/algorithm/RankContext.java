package io.braid.internal.collective.algorithm;

import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.collective.progress.ScratchMemory;
import java.util.List;

/** What the algorithms work with on one rank: its place in the group, its links and its scratch memory. */
public final class RankContext {
    final int rank;
    final int size;
    final long segmentBytes;
    final int segmentsInFlight;
    final int slots;
    final PeerLinks links;
    private final ScratchMemory scratch;
    private final Peer[] members;

    /** @param members by rank, this one included */
    public RankContext(int rank, List<Peer> members, PeerLinks links, long segmentBytes, int segmentsInFlight) {
        this.rank = rank;
        this.size = members.size();
        this.segmentBytes = segmentBytes;
        this.segmentsInFlight = segmentsInFlight;
        this.slots = 2 * segmentsInFlight;
        this.links = links;
        this.scratch = new ScratchMemory(CallSignature.MAX_MESSAGE_BYTES, slots * segmentBytes);
        this.members = members.toArray(new Peer[0]);
    }

    public ScratchMemory scratch() {
        return scratch;
    }

    Peer member(int memberRank) {
        return members[memberRank];
    }

    /** The rank this many places further round the ring. */
    int ringRank(int distance) {
        return Math.floorMod(rank + distance, size);
    }

    /** The member this many places further round the ring. */
    Peer neighbour(int distance) {
        return members[ringRank(distance)];
    }
}
