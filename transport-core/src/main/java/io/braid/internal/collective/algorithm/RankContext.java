package io.braid.internal.collective.algorithm;

import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.collective.progress.ScratchMemory;
import java.util.List;
import java.util.stream.IntStream;

/** What the algorithms work with on one rank: its place in the group, its links and its scratch memory. */
public final class RankContext {
    /** Within a host the caches decide how much should be in flight. */
    public static final int SEGMENTS_WITHIN_A_HOST = 2;

    final int rank;
    final int size;
    final Placement placement;
    final int host;
    final int hostRanks;
    final long segmentBytes;
    final int segmentsInFlight;
    final PeerLinks links;

    /** For a pipeline that runs alone, and for the ring. */
    final Slots slots;

    /** Only for a leader. */
    final Route ring;

    // Through the ranks of this host.
    final Route toLeader;
    final Route fromLeader;

    // Where a leader holds the segments before and after the ring, if its output has no room for them.
    final Slots hostInputs;
    final Slots hostResults;

    private final ScratchMemory scratch = new ScratchMemory(CallSignature.MAX_MESSAGE_BYTES);
    private final Roster everyone;

    /** @param members by rank, this one included */
    public RankContext(
            int rank,
            List<Peer> members,
            Placement placement,
            PeerLinks links,
            long segmentBytes,
            int segmentsInFlight) {
        this.rank = rank;
        this.size = members.size();
        this.everyone = new Roster(members, rank);
        this.placement = placement;
        this.host = placement.hostOf(rank);
        this.segmentBytes = segmentBytes;
        this.segmentsInFlight = segmentsInFlight;
        this.links = links;
        this.slots = newSlots(segmentsInFlight);
        Peer previous = member(placement.leader(host - 1));
        this.ring = new Route(links, LinkPurpose.COLLECTIVE, previous, member(placement.leader(host + 1)), 0, slots);
        int[] ranks = placement.ranksOn(host);
        this.hostRanks = ranks.length;
        int[] reversed =
                IntStream.range(0, hostRanks).map(i -> ranks[hostRanks - 1 - i]).toArray();
        this.toLeader = chain(reversed, newSlots(SEGMENTS_WITHIN_A_HOST));
        this.fromLeader = chain(ranks, newSlots(SEGMENTS_WITHIN_A_HOST));
        this.hostInputs = newSlots(segmentsInFlight);
        this.hostResults = newSlots(SEGMENTS_WITHIN_A_HOST);
    }

    public ScratchMemory scratch() {
        return scratch;
    }

    Roster everyone() {
        return everyone;
    }

    Peer member(int memberRank) {
        return everyone.peers().get(memberRank);
    }

    boolean isLeader() {
        return placement.isLeader(rank);
    }

    /** This rank's place in a chain that runs alone. */
    Route chain(int... ranks) {
        return chain(ranks, slots);
    }

    /** Some of the ranks, this one included. */
    Roster roster(int[] ranks) {
        List<Peer> peers = IntStream.of(ranks).mapToObj(this::member).toList();
        return new Roster(peers, peers.indexOf(member(rank)));
    }

    private Route chain(int[] ranks, Slots ownSlots) {
        int place = 0;
        while (ranks[place] != rank) {
            place++;
        }
        Peer from = place == 0 ? null : member(ranks[place - 1]);
        Peer to = place == ranks.length - 1 ? null : member(ranks[place + 1]);
        return new Route(links, LinkPurpose.COLLECTIVE, from, to, place, ownSlots);
    }

    private Slots newSlots(int inFlight) {
        return new Slots(scratch, 2 * inFlight, segmentBytes);
    }

    /** The ranks that take part in something, and the index of this one among them. */
    record Roster(List<Peer> peers, int own) {}
}
