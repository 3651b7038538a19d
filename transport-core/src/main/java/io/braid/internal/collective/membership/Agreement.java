package io.braid.internal.collective.membership;

import io.braid.internal.collective.membership.Exclusion.Reason;
import io.braid.internal.collective.membership.MemberStatus.Phase;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * One process's part in choosing each successor of its group. There is no leader: a {@link View} takes effect once all
 * its members have voted for it. The views that take effect form one line, by these rules:
 *
 * <ol>
 *   <li>A member votes only for those that it can reach, once they all report the same. It leaves out nobody who has
 *       neither ended nor been silent for the peer timeout, and never takes back one that it has left out.
 *   <li>They need a quorum of its view, in which the {@linkplain Contacts dead} do not count. They also need one of
 *       every view that it has voted for since, as another member may have seen all votes for that.
 *   <li>A member that learns of a vote without itself, or has no quorum, ends.
 * </ol>
 *
 * <p>While all is well, only neighbours talk, in {@link Beats}. When those stop or a successor is wanted, a member
 * <em>calls</em> all others directly. Silence counts from the last beat, so all waits for lost members run side by side.
 *
 * <p>For one thread. Times count up from 0, and {@link #poll} follows any other call that changes something.
 */
public final class Agreement {
    /** Takes statuses to other processes. It may lose any, but delivers the latest to a peer that it can reach. */
    @FunctionalInterface
    public interface Outlet {
        void send(int id, MemberStatus status);
    }

    /** Seeing a death takes up to two seconds, which must fit well within the silence that makes a peer missing. */
    static final long MIN_SILENCE_NS = 5_000_000_000L;

    private static final long MAX_INTERVAL_NS = 1_000_000_000;

    /** How long peers have to answer a member that begins to call, or wakes from a pause. */
    private static final long ANSWER_NS = 2_000_000_000;

    /** Members notice a silence up to an interval apart, so their reports must have stood longer to be final. */
    private static final long SETTLE_NS = 1_500_000_000;

    /** How late a status may be on a route that works. */
    private static final long LATENESS_NS = 500_000_000;

    private static final long TICK_NS = 100_000_000;
    private static final long FOREVER_NS = Long.MAX_VALUE / 4;
    private static final long NOT_CALLING = Long.MAX_VALUE;

    private final int self;
    private final long silenceNs;
    private final long intervalNs;
    private final int minRanks;
    private final Outlet outlet;
    private final Contacts contacts;
    private final BitSet invited = new BitSet();

    /** Members to which a link has broken since their last status. Reporting them saves a second peer timeout. */
    private final BitSet cutOff = new BitSet();

    private final BitSet addressees = new BitSet();

    private View view;
    private Beats beats;
    private Ballot ballot;
    private Phase phase = Phase.WORKING;
    private BitSet reachable;
    private int blamed;
    private @Nullable Exclusion exclusion;
    private long beatNs;
    private long callingSinceNs = NOT_CALLING;
    private long calledNs = Contacts.NEVER_NS;
    private long changedNs;
    private long dueNs;

    /**
     * @param view without {@code self} for a newcomer, which waits until the members have voted for it
     * @param peerTimeoutNs 0 for never
     * @param minRanks so many may go on without a quorum; 0 if none may
     */
    public Agreement(int self, View view, long peerTimeoutNs, int minRanks, Outlet outlet, long nowNs) {
        this.self = self;
        this.silenceNs = peerTimeoutNs == 0 ? FOREVER_NS : Math.max(peerTimeoutNs, MIN_SILENCE_NS);
        this.intervalNs = Math.min(silenceNs / 16, MAX_INTERVAL_NS);
        this.minRanks = minRanks;
        this.outlet = outlet;
        this.contacts = new Contacts(silenceNs);
        this.view = view;
        this.reachable = view.members();
        this.beats = newBeats(nowNs);
        this.ballot = new Ballot(self, view, contacts);
        this.beatNs = nowNs;
        this.dueNs = nowNs;
        view.members().stream().forEach(id -> contacts.onTouch(id, nowNs, Contacts.NEVER_NS));
        announce();
    }

    public View view() {
        return view;
    }

    /** Whether every member's death would now be told from its silence. */
    public boolean isEstablished() {
        return beats.isEstablished() || view.size() == 1;
    }

    public boolean hasFailed() {
        return phase != Phase.WORKING;
    }

    /** The member whose loss made the view fail, unless {@link #onFailure} did. */
    public int blamed() {
        return blamed;
    }

    public @Nullable Exclusion exclusion() {
        return exclusion;
    }

    public boolean isNeighbour(int id) {
        return beats.isNeighbour(id);
    }

    public boolean hasEnded(int id) {
        return contacts.ended.get(id);
    }

    /** The members that can be reached, and whose programs have not asked for a successor. */
    public BitSet late() {
        BitSet late = new BitSet();
        for (int id : IdSets.except(reachable, self)) {
            MemberStatus status = contacts.status(id);
            late.set(id, status == null || status.phase() != Phase.SHRINKING);
        }
        return late;
    }

    /** The invited newcomers with which statuses have passed both ways. */
    public BitSet answered(long nowNs) {
        BitSet answered = new BitSet();
        invited.stream()
                .filter(id -> !hasEnded(id) && contacts.isInTouch(id, nowNs))
                .forEach(answered::set);
        return answered;
    }

    /** Sends a status to the neighbours, or to all while it calls them. */
    public void announce() {
        for (int id : beats.neighbours) {
            addressees.set(id);
        }
        calledNs = Contacts.NEVER_NS;
    }

    /** The view can run no more operations. */
    public void onFailure() {
        fail(self);
    }

    /** The view has failed because this process's link to a member has. */
    public void onLinkBroken(int id) {
        cutOff.set(id);
        fail(id);
    }

    /** The program waits for a successor of the view. */
    public void shrink(long nowNs) {
        if (phase != Phase.SHRINKING) {
            phase = Phase.SHRINKING;
            onChange(nowNs);
        }
    }

    /** Begins to call these newcomers, which have ids above any so far. It commits this member to nothing. */
    public void invite(BitSet newcomers, long nowNs) {
        if (ballot.lastVote() == null) {
            invited.clear();
            invited.or(newcomers);
            newcomers.stream().forEach(id -> contacts.onTouch(id, nowNs, Contacts.NEVER_NS));
            announce();
        }
    }

    /** Votes to take in these invited newcomers, or none. Every member is given the same. */
    public void admit(BitSet newcomers) {
        if (ballot.lastVote() == null) {
            invited.and(hasFailed() ? new BitSet() : newcomers);
            if (!invited.isEmpty()) {
                BitSet members = IdSets.copy(invited);
                members.or(view.members());
                vote(new View(view.epoch() + 1, members));
            }
        }
    }

    /** This process takes no more part. */
    public void leave() {
        exclude(Reason.LEFT);
    }

    /** A peer's port refuses connections. */
    public void onRefused(int id, long nowNs) {
        if (peers().get(id) && !hasEnded(id)) {
            contacts.onEnded(id, nowNs);
            onChange(nowNs);
        }
    }

    public void onStatus(int id, MemberStatus status, long nowNs) {
        boolean heeded = exclusion == null && peers().get(id);
        if (status.calls() && (!heeded || !isCalling() || contacts.takeTurnToAnswer(id, intervalNs, nowNs))) {
            addressees.set(id);
        }
        MemberStatus previous = heeded ? contacts.status(id) : null;
        boolean wasQuiet = heeded && nowNs - contacts.heardNs(id) > intervalNs + LATENESS_NS;
        if (!heeded || !contacts.onStatus(id, status, nowNs)) {
            return;
        }
        if (cutOff.get(id)) {
            cutOff.clear(id);
            onChange(nowNs);
        }
        if (wasQuiet || previous == null || !previous.reachable().equals(status.reachable())) {
            changedNs = nowNs;
        }
        boolean chosen = view.has(self)
                ? status.view().equals(ballot.lastVote())
                : status.view().has(self);
        if (chosen) {
            install(status.view(), nowNs);
        }
        if (!view.has(self)) {
            if (status.phase() != Phase.WORKING || status.view().epoch() > view.epoch()) {
                exclude(Reason.NOT_ADMITTED);
            }
        } else if (!status.latest().has(self) && status.latest().epoch() >= view.epoch()) {
            exclude(Reason.LEFT_OUT);
        } else if (status.evicted().get(self) && status.view().epoch() >= view.epoch()) {
            exclude(Reason.EVICTED);
        } else if (view.has(id)) {
            learnFromMember(id, status);
        }
        if (exclusion == null && status.ended().get(id) && !hasEnded(id)) {
            contacts.onEnded(id, nowNs);
            onChange(nowNs);
        }
    }

    /** Decides and sends what is due, and returns the time by which it must be called again. */
    public long poll(long nowNs) {
        if (exclusion == null) {
            beat(nowNs);
            updateCalling(nowNs);
            if (isCalling()) {
                decide(nowNs);
                updateCalling(nowNs);
            }
        }
        if (isCalling() && nowNs - calledNs >= intervalNs) {
            calledNs = nowNs;
            addressees.or(IdSets.without(peers(), contacts.ended));
        }
        sendStatuses(nowNs);
        if (exclusion != null) {
            callingSinceNs = NOT_CALLING;
            dueNs = Long.MAX_VALUE;
        } else {
            dueNs = Math.min(nextBeatNs(), nextCheckNs(nowNs));
        }
        return dueNs;
    }

    private long nextCheckNs(long nowNs) {
        if (isCalling()) {
            return nowNs + TICK_NS;
        }
        return view.size() == 1 ? Long.MAX_VALUE : beatNs + silenceNs / 4;
    }

    private void learnFromMember(int id, MemberStatus status) {
        BitSet known = IdSets.without(peers(), contacts.ended);
        if (known.intersects(status.ended())) {
            announce();
        }
        // Whether the sender itself is dead is for this member to judge.
        known.clear(id);
        contacts.ended.or(IdSets.common(known, status.ended()));
        contacts.dead.or(IdSets.common(contacts.ended, status.dead()));
        if (status.view().equals(view)) {
            beats.onBeat(id, status.beat());
            ballot.evicted.or(status.evicted());
        }
        // A member that is behind may have given up its vote for this view before it saw all the others.
        boolean passesOver =
                status.latest().epoch() >= view.epoch() && !status.latest().equals(view);
        if (status.phase() != Phase.WORKING && (status.view().equals(view) || passesOver)) {
            int lost = IdSets.without(view.members(), status.reachable()).nextSetBit(0);
            fail(lost < 0 ? id : lost);
        }
    }

    /** Once a view is ending, only direct statuses count: a successor's members must all reach each other. */
    private long nextBeatNs() {
        return hasFailed() || ballot.lastVote() != null ? Long.MAX_VALUE : beats.dueNs();
    }

    private void beat(long nowNs) {
        while (nextBeatNs() <= nowNs) {
            beats.advance(nowNs);
            for (int id : beats.neighbours) {
                addressees.set(id);
            }
            if (beats.hasHeardAll()) {
                beatNs = nowNs;
                long heardUsNs = beats.isEstablished() ? beats.heardByAllNs() : Contacts.NEVER_NS;
                view.members().stream().forEach(id -> contacts.onTouch(id, nowNs, heardUsNs));
            }
        }
    }

    private void updateCalling(long nowNs) {
        boolean stalled = view.size() > 1 && nowNs - beatNs >= silenceNs / 4;
        if (exclusion == null && !stalled && phase != Phase.SHRINKING && invited.isEmpty() && view.has(self)) {
            if (isCalling()) {
                callingSinceNs = NOT_CALLING;
                reachable = view.members();
            }
        } else if (!isCalling() || nowNs - dueNs > MAX_INTERVAL_NS) {
            callingSinceNs = nowNs;
            changedNs = nowNs;
        }
    }

    private void decide(long nowNs) {
        BitSet answering = IdSets.without(peers(), contacts.ended);
        if (nowNs - callingSinceNs >= ANSWER_NS) {
            for (int id : IdSets.except(answering, self)) {
                answering.set(id, nowNs - contacts.heardNs(id) < silenceNs);
            }
        }
        if (!view.has(self)) {
            if (!answering.equals(view.members())) {
                exclude(Reason.NOT_ADMITTED);
            }
            return;
        }
        answering.set(self);
        BitSet members = IdSets.common(answering, view.members());
        if (!members.equals(reachable)) {
            reachable = members;
            onChange(nowNs);
        }
        int missing = IdSets.without(IdSets.without(view.members(), members), contacts.ended)
                .nextSetBit(0);
        if (missing >= 0) {
            fail(missing);
        }
        // A newcomer that has been voted for either ends now, or shows that the vote has taken effect.
        if (phase == Phase.SHRINKING && members.equals(answering)) {
            seekSuccessor(nowNs);
        }
        View vote = ballot.lastVote();
        if (exclusion == null && vote != null && ballot.allVotedFor(vote)) {
            install(vote, nowNs);
        }
    }

    private void seekSuccessor(long nowNs) {
        boolean settled = nowNs - changedNs >= SETTLE_NS && nowNs - callingSinceNs >= ANSWER_NS;
        if (!ballot.hasQuorum(reachable) && (minRanks <= 0 || reachable.cardinality() < minRanks)) {
            if (settled) {
                exclude(Reason.NO_QUORUM);
            }
            return;
        }
        if (settled && ballot.arbitrate(reachable, changedNs + TICK_NS)) {
            announce();
        }
        View successor = cutOff.intersects(reachable) ? null : ballot.successorOf(reachable);
        if (successor != null && !successor.equals(ballot.lastVote())) {
            invited.clear();
            vote(successor);
        }
    }

    private void vote(View successor) {
        ballot.vote(successor);
        announce();
    }

    private void install(View successor, long nowNs) {
        view = successor;
        reachable = successor.members();
        phase = Phase.WORKING;
        ballot = new Ballot(self, successor, contacts);
        invited.clear();
        cutOff.clear();
        contacts.retain(successor.members());
        beats = newBeats(nowNs);
        for (int id : IdSets.except(successor.members(), self)) {
            addressees.set(id);
            if (contacts.heardNs(id) == Contacts.NEVER_NS) {
                contacts.onTouch(id, nowNs, Contacts.NEVER_NS);
            }
            MemberStatus status = contacts.status(id);
            if (status != null && status.view().equals(successor)) {
                beats.onBeat(id, status.beat());
            }
        }
    }

    private Beats newBeats(long nowNs) {
        int[] neighbours = view.has(self) ? view.neighboursOf(self) : new int[0];
        return new Beats(neighbours, view.diameter(), silenceNs == FOREVER_NS ? FOREVER_NS : intervalNs, nowNs);
    }

    private void fail(int lost) {
        if (phase == Phase.WORKING) {
            phase = Phase.FAILED;
            blamed = lost;
            admit(new BitSet());
            announce();
        }
    }

    private void exclude(Reason reason) {
        if (exclusion == null) {
            BitSet silent = IdSets.without(IdSets.without(view.members(), reachable), contacts.dead);
            exclusion = new Exclusion(reason, reachable, silent);
            contacts.ended.set(self);
            announce();
        }
    }

    private void onChange(long nowNs) {
        changedNs = nowNs;
        announce();
    }

    private void sendStatuses(long nowNs) {
        addressees.clear(self);
        if (addressees.isEmpty()) {
            return;
        }
        BitSet peers = peers();
        int routes = contacts.countAnswers(nowNs - 2 * intervalNs - LATENESS_NS);
        BitSet reached = IdSets.without(reachable, cutOff);
        BitSet ended = IdSets.copy(contacts.ended);
        BitSet dead = IdSets.copy(contacts.dead);
        BitSet mustLeave = IdSets.copy(ballot.evicted);
        for (int id : IdSets.except(addressees, self)) {
            boolean calls = isCalling() && exclusion == null && peers.get(id);
            long echoNs = peers.get(id) ? contacts.echoNs(id) : Contacts.NEVER_NS;
            outlet.send(
                    id,
                    new MemberStatus(
                            phase,
                            calls,
                            view,
                            ballot.lastVote(),
                            beats.beat(),
                            nowNs,
                            echoNs,
                            routes,
                            reached,
                            ended,
                            dead,
                            mustLeave));
        }
        addressees.clear();
    }

    /** Those that may still be in a group with this process. */
    private BitSet peers() {
        BitSet peers = IdSets.copy(ballot.latest().members());
        peers.or(invited);
        peers.clear(self);
        return peers;
    }

    private boolean isCalling() {
        return callingSinceNs != NOT_CALLING;
    }
}
