package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the survivors of a failed group. Each reports to the coordinator, the lowest rank that is still there, which
 * waits until every higher rank has reported or proved to be gone, and answers with the list.
 */
final class ShrinkProtocol {
    private final PeerLinks links;
    private final List<Peer> members;
    private final MemberInfo own;
    private final @Nullable Peer knownLost;
    private final Deadline deadline;
    private final Wakeup wakeup = new Wakeup();
    private final List<PeerLink> used = new ArrayList<>();
    private final ByteBuffer report = PeerLinks.nativeBuffer(MemberInfo.BYTES);
    private final ByteBuffer list;

    /** @param knownLost a member that is not waited for, as it may be frozen */
    ShrinkProtocol(PeerLinks links, List<Peer> members, MemberInfo own, @Nullable Peer knownLost, Deadline deadline) {
        this.links = links;
        this.members = members;
        this.own = own;
        this.knownLost = knownLost;
        this.deadline = deadline;
        this.list = PeerLinks.nativeBuffer(MemberInfo.BYTES * members.size());
        own.write(report);
    }

    /** The survivors, by rank. */
    List<MemberInfo> findSurvivors() {
        try {
            for (Peer candidate : members.subList(0, own.rank())) {
                if (!candidate.equals(knownLost) && reportTo(candidate)) {
                    List<MemberInfo> survivors = new ArrayList<>();
                    while (list.remaining() >= MemberInfo.BYTES) {
                        survivors.add(MemberInfo.read(list));
                    }
                    return survivors;
                }
            }
            return coordinate();
        } finally {
            used.forEach(PeerLink::close);
            wakeup.close();
            Reference.reachabilityFence(this);
        }
    }

    /** Whether the member answered with the list. */
    private boolean reportTo(Peer coordinator) {
        PeerLink out = track(links.to(LinkPurpose.SHRINK, coordinator));
        PeerLink in = track(links.from(LinkPurpose.SHRINK, coordinator));
        out.post(Memory.addressOf(report), MemberInfo.BYTES);
        long sizeBytes;
        while ((sizeBytes = receive(in, 0, list.capacity())) == Channel.PENDING) {
            out.poll();
            if (isGone(in) || (!out.isEstablished() && isGone(out))) {
                in.close();
                return false;
            }
            awaitProgress(List.of(in, out));
        }
        list.limit((int) sizeBytes);
        return true;
    }

    private List<MemberInfo> coordinate() {
        List<PeerLink> awaited = new ArrayList<>();
        for (Peer member : members.subList(own.rank() + 1, members.size())) {
            if (!member.equals(knownLost)) {
                awaited.add(track(links.from(LinkPurpose.SHRINK, member)));
            }
        }
        List<MemberInfo> survivors = new ArrayList<>(List.of(own));
        awaitEach(awaited, in -> {
            int offset = in.peer().id() * MemberInfo.BYTES;
            return receive(in, offset, MemberInfo.BYTES) == MemberInfo.BYTES
                    && survivors.add(MemberInfo.read(list.position(offset)));
        });
        used.forEach(PeerLink::close);
        survivors.sort(Comparator.comparingInt(MemberInfo::rank));
        list.clear();
        survivors.forEach(survivor -> survivor.write(list));
        for (MemberInfo survivor : survivors.subList(1, survivors.size())) {
            PeerLink out = track(links.to(LinkPurpose.SHRINK, members.get(survivor.rank())));
            out.post(Memory.addressOf(list), list.position());
            awaited.add(out);
        }
        awaitEach(awaited, out -> out.poll() != Channel.PENDING);
        return survivors;
    }

    /** Empties the list, as each link is done or its peer proves to be gone. */
    private void awaitEach(List<PeerLink> awaited, Predicate<PeerLink> done) {
        while (true) {
            awaited.removeIf(link -> done.test(link) || isGone(link));
            if (awaited.isEmpty()) {
                return;
            }
            awaitProgress(awaited);
        }
    }

    private long receive(PeerLink in, int offset, int capacityBytes) {
        if (in.isReady() && !in.hasOpenRequest()) {
            in.post(Memory.addressOf(list) + offset, capacityBytes);
        }
        return in.poll();
    }

    private boolean isGone(PeerLink link) {
        BraidException fault = link.fault();
        if (fault == null) {
            return false;
        }
        checkNotClosed();
        if (!(fault instanceof PeerLostException)) {
            throw fault;
        }
        return true;
    }

    private PeerLink track(PeerLink link) {
        used.add(link);
        return link;
    }

    private void awaitProgress(List<PeerLink> awaited) {
        if (Thread.currentThread().isInterrupted()) {
            throw new BraidException("shrink was interrupted", new InterruptedException());
        }
        if (deadline.passed()) {
            throw new WaitTimeoutException("shrink waited " + deadline + " for ranks "
                    + awaited.stream().map(link -> link.peer().id()).distinct().toList()
                    + ": every survivor must call shrink() or close(), within BRAID_JOIN_TIMEOUT");
        }
        links.signalOnChange(wakeup);
        checkNotClosed();
        long timerNs = deadline.remainingNs();
        for (PeerLink link : awaited) {
            timerNs = Math.min(timerNs, link.signalOnProgress(wakeup));
        }
        wakeup.awaitNanos(timerNs);
    }

    private void checkNotClosed() {
        if (links.isClosed()) {
            throw new UsageException("shrink failed: the communicator is closed");
        }
    }
}
