package io.braid.internal.collective.algorithm;

import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.util.Memory;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What steps work with: links and native memory, each made on first use. Only for the driving thread. */
public final class RankContext {
    public static final int NO_RANK = -1;

    public final int rank;
    final int size;
    final long segmentBytes;
    final int segmentsInFlight;

    /** The rank that the running collective last had to wait for. */
    public int awaitedRank = NO_RANK;

    private final PeerLinks switchboard;
    private final @Nullable PeerLink[] table;
    private final List<PeerLink> links = new ArrayList<>();
    private final Set<Long> allocations = new HashSet<>();
    private long mailboxes;
    private long scratch;

    public RankContext(PeerLinks switchboard, GroupConfig config) {
        this.switchboard = switchboard;
        this.rank = switchboard.rank;
        this.size = switchboard.size;
        this.segmentBytes = config.segmentBytes();
        this.segmentsInFlight = config.segmentsInFlight();
        this.table = new PeerLink[4 * size];
    }

    /** The rank this many places further round the ring. */
    int neighbour(int distance) {
        return Math.floorMod(rank + distance, size);
    }

    PeerLink to(LinkPurpose purpose, int peer) {
        return link(purpose, peer, true);
    }

    PeerLink from(LinkPurpose purpose, int peer) {
        return link(purpose, peer, false);
    }

    public List<PeerLink> links() {
        return links;
    }

    /** Room for the first message that a collective sends. */
    long outbox() {
        if (mailboxes == 0) {
            mailboxes = allocate(2 * CallSignature.MAX_MESSAGE_BYTES);
        }
        return mailboxes;
    }

    long inbox() {
        return outbox() + CallSignature.MAX_MESSAGE_BYTES;
    }

    int slots() {
        return 2 * segmentsInFlight;
    }

    long scratchBytes() {
        return slots() * segmentBytes;
    }

    /** The slots of the collectives' pipelines. They start on a page, which the kernel copies and pins fastest. */
    long scratch() {
        if (scratch == 0) {
            scratch = (allocate(scratchBytes() + 4096) + 4095) & -4096;
        }
        return scratch;
    }

    long allocate(long sizeBytes) {
        long address = Memory.allocate(sizeBytes);
        allocations.add(address);
        return address;
    }

    void free(long address) {
        allocations.remove(address);
        Memory.free(address);
    }

    /** Takes back all memory that links have borrowed, and frees ours. No step may advance after this. */
    public void abandon() {
        for (PeerLink link : links) {
            if (link.isBusy()) {
                link.close();
            }
        }
        links.clear();
        allocations.forEach(Memory::free);
        allocations.clear();
    }

    private PeerLink link(LinkPurpose purpose, int peer, boolean sending) {
        int index = 4 * peer + (purpose == LinkPurpose.COLLECTIVE ? 0 : 2) + (sending ? 0 : 1);
        PeerLink link = table[index];
        if (link == null) {
            link = sending ? PeerLink.to(switchboard, purpose, peer) : PeerLink.from(switchboard, purpose, peer);
            table[index] = link;
            links.add(link);
        }
        return link;
    }
}
