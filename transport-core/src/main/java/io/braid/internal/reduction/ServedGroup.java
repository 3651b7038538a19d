package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * One group on a server, from its first rank's arrival until any rank leaves. It has a thread of its own, which sleeps
 * until a link has news, so whatever holds it up holds up no other group.
 */
final class ServedGroup implements Runnable {
    private record Member(int rank, PieceLink link, Wakeup news) {}

    private final String name;
    private final PieceHeader.Join terms;
    private final SumHelpers helpers;
    private final LongAdder serverInputBytes;
    private final Wakeup wakeup = new Wakeup();

    // Guarded by this group's monitor.
    private final Queue<Member> arrivals = new ArrayDeque<>();
    private final boolean[] present;
    private boolean admitting = true;

    private volatile @Nullable String endReason;
    private volatile boolean superseded;

    // For the group's thread.
    private final List<Member> members = new ArrayList<>();
    private final PieceLink[] ranks;
    private final PieceSummer[] summers = new PieceSummer[PieceHeader.WINDOW];
    private long memory;
    private long summed;
    private long inputBytes;

    ServedGroup(PieceHeader.Join terms, SumHelpers helpers, LongAdder serverInputBytes) {
        this.name = String.format(Locale.ROOT, "group %08x", (int) terms.groupId());
        this.terms = terms;
        this.helpers = helpers;
        this.serverInputBytes = serverInputBytes;
        this.present = new boolean[terms.size()];
        this.ranks = new PieceLink[terms.size()];
    }

    /** All that a group on these terms ever holds for pieces and results. */
    static long memoryBytes(PieceHeader.Join terms) {
        return (terms.size() + 1L) * PieceLink.slotsBytes(terms.pieceBytes());
    }

    /**
     * For any thread. Takes over the link.
     *
     * @throws BraidException if it does not
     */
    synchronized void admit(PieceHeader.Join join, PieceLink link) {
        if (!admitting) {
            throw new BraidException(String.valueOf(endReason));
        }
        if (join.size() != terms.size() || join.pieceBytes() != terms.pieceBytes() || present[join.rank()]) {
            throw new BraidException(
                    "rank " + join.rank() + " of " + join.size() + " does not fit the group that is forming");
        }
        present[join.rank()] = true;
        link.label("rank " + join.rank() + " of " + name);
        Wakeup news = wakeup.child();
        arrivals.add(new Member(join.rank(), link, news));
        news.signal();
    }

    /** For any thread. Only the first reason counts. */
    synchronized void end(String reason) {
        if (admitting) {
            admitting = false;
            endReason = reason;
            wakeup.signal();
        }
    }

    /** For any thread. Its ranks have moved on to a later attempt, so none waits for a result of this one. */
    void supersede() {
        superseded = true;
        end("its ranks are joining anew");
        wakeup.signal();
    }

    @Override
    public void run() {
        try {
            serve();
        } catch (BraidException e) {
            Log.warn(name + " is ended: " + e.getMessage());
            end(String.valueOf(e.getMessage()));
        } catch (RuntimeException | Error e) {
            Log.warn(name + " met " + Exceptions.withOrigin(e));
            end("the server met " + e);
        } finally {
            dismissMembers();
        }
    }

    private void serve() {
        memory = Memory.allocate(memoryBytes(terms));
        long slotsBytes = PieceLink.slotsBytes(terms.pieceBytes());
        for (int i = 0; i < summers.length; i++) {
            long offset = ranks.length * slotsBytes + (long) i * (PieceHeader.BYTES + terms.pieceBytes());
            summers[i] = new PieceSummer(memory + offset, ranks.length);
        }
        while (endReason == null) {
            wakeup.await(Deadline.NEVER);
            for (Member member; members.size() < ranks.length && (member = nextArrival()) != null; ) {
                members.add(member);
                ranks[member.rank] = member.link;
                member.link.openSlots(memory + member.rank * slotsBytes, terms.pieceBytes());
                if (members.size() == ranks.length) {
                    members.forEach(each -> each.link.sendWelcome());
                    members.forEach(each -> each.news.signal());
                    Log.info(ranks[0].peer() + " has joined with " + (ranks.length - 1) + " more");
                }
            }
            pollMembers();
            if (members.size() == ranks.length) {
                sumReadyPieces();
            }
        }
    }

    private synchronized @Nullable Member nextArrival() {
        return arrivals.poll();
    }

    private void pollMembers() {
        for (int i = 0; i < members.size(); i++) {
            Member member = members.get(i);
            if (member.news.consume()) {
                member.link.poll();
                member.link.signalOnProgress(member.news);
                if (member.link.isBroken()) {
                    end("rank " + member.rank + " has left the group");
                }
            }
        }
    }

    /** A piece is ready once every rank has sent it, and the result that used its slot has left for every rank. */
    private void sumReadyPieces() {
        long ready = Long.MAX_VALUE;
        for (PieceLink rank : ranks) {
            ready = Math.min(ready, Math.min(rank.arrived(), rank.sendsDone() + summers.length));
        }
        while (summed < ready) {
            int count = (int) Math.min(ready - summed, helpers.maxCount + 1);
            for (int i = 0; i < count; i++) {
                summer(summed + i).prepare(ranks, summed + i);
            }
            sum(count);
            for (int i = 0; i < count; i++) {
                sendResult(summer(summed++));
            }
        }
    }

    /** This thread takes every piece that no helper has begun, so it never waits for another group's work. */
    private void sum(int count) {
        if (count == 1) {
            summer(summed).run();
            return;
        }
        List<FutureTask<?>> sums = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            sums.add(new FutureTask<>(summer(summed + i), true));
        }
        sums.subList(1, count).forEach(helpers::offer);
        sums.forEach(FutureTask::run);
        Throwable failure = null;
        // All must be over before the memory may be freed.
        for (FutureTask<?> sum : sums) {
            try {
                sum.get();
            } catch (ExecutionException | InterruptedException e) {
                failure = e;
            }
        }
        if (failure != null) {
            throw new IllegalStateException(failure);
        }
    }

    private void sendResult(PieceSummer summer) {
        long bytes = (long) ranks.length * (summer.messageBytes() - PieceHeader.BYTES);
        inputBytes += bytes;
        serverInputBytes.add(bytes);
        // Each result goes first to another rank, so that none is always served last.
        for (int i = 0; i < ranks.length; i++) {
            Member member = members.get((int) ((summed + i) % ranks.length));
            member.link.take();
            member.link.send(summer.result, summer.messageBytes());
            member.news.signal();
        }
    }

    private PieceSummer summer(long index) {
        return summers[(int) (index % summers.length)];
    }

    /** The results that are on their way are delivered first: a rank that has all of its own may leave at once. */
    private void dismissMembers() {
        for (Member member; (member = nextArrival()) != null; ) {
            members.add(member);
        }
        members.forEach(member -> member.link.sendEnd(String.valueOf(endReason)));
        while (!members.isEmpty()) {
            members.removeIf(member -> {
                member.link.poll();
                if (!member.link.isFlushed() && !superseded) {
                    member.link.signalOnProgress(wakeup);
                    return false;
                }
                member.link.close();
                return true;
            });
            if (!members.isEmpty()) {
                wakeup.await(Deadline.NEVER);
            }
        }
        Memory.free(memory);
        Log.info(name + " has ended after " + inputBytes + " bytes of input: " + endReason);
    }
}
