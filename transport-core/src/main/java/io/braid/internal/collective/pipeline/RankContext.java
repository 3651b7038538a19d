package io.braid.internal.collective.pipeline;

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

    /** The largest first message of an operation. A TCP link sends this much at once, with no round trip. */
    public static final int FIRST_MESSAGE_BYTES = 32 * 1024;

    public final int rank;
    public final int size;
    public final Placement placement;
    public final PeerLinks links;
    final int host;
    final int hostRanks;
    final long segmentBytes;
    final int segmentsInFlight;

    /** For a pipeline that runs alone, and for the ring. */
    final Slots slots;

    /** Only for a leader. */
    final Neighbours ring;

    // Through the ranks of this host.
    final Neighbours toLeader;
    final Neighbours fromLeader;

    // Where a leader holds the segments before and after the ring, if its output has no room for them.
    final Slots hostInputs;
    final Slots hostResults;

    private final ScratchMemory scratch = new ScratchMemory(FIRST_MESSAGE_BYTES);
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
        this.ring =
                new Neighbours(links, LinkPurpose.COLLECTIVE, previous, member(placement.leader(host + 1)), 0, slots);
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

    public Roster everyone() {
        return everyone;
    }

    public Peer member(int memberRank) {
        return everyone.peers().get(memberRank);
    }

    public boolean isLeader() {
        return placement.isLeader(rank);
    }

    /** This rank's place in a chain that runs alone. */
    Neighbours chain(int... ranks) {
        return chain(ranks, slots);
    }

    /** Some of the ranks, this one included. */
    public Roster roster(int[] ranks) {
        List<Peer> peers = IntStream.of(ranks).mapToObj(this::member).toList();
        return new Roster(peers, peers.indexOf(member(rank)));
    }

    private Neighbours chain(int[] ranks, Slots ownSlots) {
        int place = 0;
        while (ranks[place] != rank) {
            place++;
        }
        Peer from = place == 0 ? null : member(ranks[place - 1]);
        Peer to = place == ranks.length - 1 ? null : member(ranks[place + 1]);
        return new Neighbours(links, LinkPurpose.COLLECTIVE, from, to, place, ownSlots);
    }

    private Slots newSlots(int inFlight) {
        return new Slots(scratch, 2 * inFlight, segmentBytes);
    }

    /** The ranks that take part in something, and the index of this one among them. */
    public record Roster(List<Peer> peers, int own) {}
}
