package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.WaitTimeoutException;
import io.braid.internal.collective.algorithm.RankContext;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Finds the survivors of a failed group. Each reports to the lowest rank that is still there, which waits until every
 * higher rank has reported or proved to be gone, and answers with the list.
 */
final class ShrinkProtocol {
    private static final long POLL_INTERVAL_NS = 2_000_000;

    private final PeerLinks switchboard;
    private final MemberInfo own;
    private final int knownLost;
    private final Deadline deadline;
    private final List<PeerLink> links = new ArrayList<>();
    private final ByteBuffer report = PeerLinks.nativeBuffer(MemberInfo.BYTES);
    private final ByteBuffer list;

    /** @param knownLost a rank that is not waited for, as it may be frozen; or {@link RankContext#NO_RANK} */
    ShrinkProtocol(PeerLinks switchboard, MemberInfo own, int knownLost, Deadline deadline) {
        this.switchboard = switchboard;
        this.own = own;
        this.knownLost = knownLost;
        this.deadline = deadline;
        this.list = PeerLinks.nativeBuffer(MemberInfo.BYTES * switchboard.size);
        own.write(report);
    }

    /** The survivors, by rank. */
    List<MemberInfo> hold() {
        try {
            for (int chair = 0; chair < own.rank(); chair++) {
                if (chair != knownLost && reportTo(chair)) {
                    List<MemberInfo> survivors = new ArrayList<>();
                    while (list.remaining() >= MemberInfo.BYTES) {
                        survivors.add(MemberInfo.read(list));
                    }
                    return survivors;
                }
            }
            return chair();
        } finally {
            links.forEach(PeerLink::close);
            Reference.reachabilityFence(this);
        }
    }

    /** Whether the rank answered with the list. */
    private boolean reportTo(int chair) {
        PeerLink out = track(PeerLink.to(switchboard, LinkPurpose.SHRINK, chair));
        PeerLink in = track(PeerLink.from(switchboard, LinkPurpose.SHRINK, chair));
        out.post(Memory.addressOf(report), MemberInfo.BYTES);
        long sizeBytes;
        while ((sizeBytes = receive(in, 0, list.capacity())) == Channel.PENDING) {
            out.poll();
            if (isGone(in) || (!out.isLinked() && isGone(out))) {
                in.close();
                return false;
            }
            pause(List.of(in));
        }
        list.limit((int) sizeBytes);
        return true;
    }

    private List<MemberInfo> chair() {
        List<PeerLink> awaited = new ArrayList<>();
        for (int rank = own.rank() + 1; rank < switchboard.size; rank++) {
            if (rank != knownLost) {
                awaited.add(track(PeerLink.from(switchboard, LinkPurpose.SHRINK, rank)));
            }
        }
        List<MemberInfo> survivors = new ArrayList<>(List.of(own));
        while (!awaited.isEmpty()) {
            pause(awaited);
            awaited.removeIf(in -> receive(in, in.peer * MemberInfo.BYTES, MemberInfo.BYTES) == MemberInfo.BYTES
                    ? survivors.add(MemberInfo.read(list.position(in.peer * MemberInfo.BYTES)))
                    : isGone(in));
        }
        links.forEach(PeerLink::close);
        survivors.sort(Comparator.comparingInt(MemberInfo::rank));
        list.clear();
        survivors.forEach(seat -> seat.write(list));
        for (MemberInfo seat : survivors.subList(1, survivors.size())) {
            PeerLink out = track(PeerLink.to(switchboard, LinkPurpose.SHRINK, seat.rank()));
            out.post(Memory.addressOf(list), list.position());
            awaited.add(out);
        }
        while (!awaited.isEmpty()) {
            pause(awaited);
            awaited.removeIf(out -> out.poll() != Channel.PENDING || isGone(out));
        }
        return survivors;
    }

    private long receive(PeerLink in, int offset, int capacityBytes) {
        if (!in.isLinked() && in.isReady()) {
            in.post(Memory.addressOf(list) + offset, capacityBytes);
        }
        return in.poll();
    }

    private static boolean isGone(PeerLink link) {
        BraidException fault = link.fault();
        if (fault != null && !(fault instanceof PeerLostException)) {
            throw fault;
        }
        return fault != null;
    }

    private PeerLink track(PeerLink link) {
        links.add(link);
        return link;
    }

    private void pause(List<PeerLink> awaited) {
        if (Thread.currentThread().isInterrupted()) {
            throw new BraidException("shrink was interrupted", new InterruptedException());
        }
        if (deadline.passed()) {
            throw new WaitTimeoutException("shrink waited " + deadline + " for ranks "
                    + awaited.stream().map(link -> link.peer).toList()
                    + ": every survivor must call shrink() or close(), within BRAID_JOIN_TIMEOUT");
        }
        LockSupport.parkNanos(POLL_INTERVAL_NS);
    }
}
