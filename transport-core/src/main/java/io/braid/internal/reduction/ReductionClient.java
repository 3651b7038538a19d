package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One rank's side of reducing through servers, as a state machine. All ranks submit the same numbered pieces and take
 * their results in order. It touches only memory of its own, and allocates nothing while the servers work. One thread at
 * a time.
 *
 * <p>A server can die after giving a result to only some ranks. So every rank keeps its recent pieces, and after any
 * fault the ranks <i>vote</i> twice: on the first piece whose result someone lacks, and on the servers that all could
 * join anew. They then send everything again from that piece, and drop the results that they have. A server sums in rank
 * order, so those are the same bits. A vote is an allreduce with MIN, which the caller runs on the ranks' own links.
 */
public final class ReductionClient {
    /** Pieces get smaller with more servers, to keep about this much in flight. */
    private static final int WINDOW_BYTES = 8 << 20;

    private static final int MAX_FRUITLESS_JOINS = 3;

    // The places in a vote on the position.
    private static final int INTACT = 0;
    private static final int TAKEN = 1;
    private static final int NEGATED_SUBMITTED = 2;
    private static final int GROUP_ID = 3;

    private enum State {
        RUNNING,
        VOTING_ON_POSITION,
        JOINING,
        VOTING_ON_SERVERS,
        GIVEN_UP
    }

    private final FixedAddressEngine engine;
    private final ReductionSettings settings;
    private final int rank;
    private final int size;
    private final boolean hasRing;
    private final int pieceBytes;

    /**
     * The most pieces that are submitted and not taken. A result proves that all ranks submitted its piece, so none is
     * more than this far behind, and twice as many kept pieces are enough.
     */
    private final int window;

    private final int[] keptBytes;
    private final long[] positionVote = new long[GROUP_ID + 1];
    private List<HostPort> serversInUse = List.of();
    private @Nullable JoinRound round;
    private @Nullable PieceStream stream;
    private State state = State.RUNNING;
    private long keptMemory;
    private long submitted;
    private long taken;

    /** The piece with which the stream begins. */
    private long first;

    private int attempts;
    private int fruitlessJoins;
    private String problem = "";

    private ReductionClient(
            FixedAddressEngine engine, ReductionSettings settings, int rank, int size, boolean hasRing) {
        this.engine = engine;
        this.settings = settings;
        this.rank = rank;
        this.size = size;
        this.hasRing = hasRing;
        this.window = PieceHeader.WINDOW * settings.servers.size();
        this.pieceBytes = Math.max(
                PieceHeader.MIN_PIECE_BYTES, Math.min(PieceHeader.MAX_PIECE_BYTES, WINDOW_BYTES / window & -4096));
        this.keptBytes = new int[2 * window];
        // The first vote makes the least of these the id on all ranks, and later ones leave it.
        positionVote[GROUP_ID] = SystemRandom.nextLong();
        callVote();
    }

    /**
     * A client that wants its first vote, and has dialled nobody yet. Null, on all ranks, if the ring would be faster.
     *
     * @param addresses of the ranks' listeners
     * @param hasRing whether the caller can go back to the ring in mid-run; if not, even one server is kept in use
     */
    public static @Nullable ReductionClient create(
            FixedAddressEngine engine, ReductionSettings settings, int rank, List<byte[]> addresses, boolean hasRing) {
        if (addresses.size() < 2) {
            return null;
        }
        String objection = settings.objection(addresses);
        if (objection != null) {
            logRing(rank == 0, objection);
            return null;
        }
        return new ReductionClient(engine, settings, rank, addresses.size(), hasRing);
    }

    /** The size of the pieces for data that should go round the servers this many times; the same on all ranks. */
    public int pieceBytes(long dataBytes, int rounds, int minBytes) {
        long parts = (long) rounds * settings.servers.size();
        return (int) Math.min(pieceBytes, Math.max(minBytes, ((dataBytes + parts - 1) / parts + 63) & -64));
    }

    /** How many pieces have been submitted. */
    public long submitted() {
        return submitted;
    }

    /** How many results have been taken. */
    public long taken() {
        return taken;
    }

    /** Where to put the elements of the next piece, or 0 if there is no room for it now. */
    public long nextPiece() {
        return isRunning() && submitted - taken < window ? piece(submitted) : 0;
    }

    public void submit(DataType type, ReduceOp op, int sizeBytes) {
        if (submitted == 0) {
            // No sooner, as NCCL also connects groups that it never uses.
            Log.info(size + " nodes sum large allreduces on " + serversInUse.size() + " reduction servers");
        }
        PieceHeader.write(message(submitted), PieceHeader.PIECE, PieceHeader.arithmetic(type, op));
        keptBytes[slot(submitted++)] = PieceHeader.BYTES + sizeBytes;
        sendPieces(Objects.requireNonNull(stream));
    }

    /** The elements of the next result, valid until {@link #take}; 0 if it has not come. */
    public long nextResult() {
        long result = state == State.RUNNING && stream != null && first + stream.taken() == taken ? stream.result() : 0;
        if (result != 0 && Objects.requireNonNull(stream).resultBytes() != keptBytes[slot(taken)]) {
            throw new BraidException("a reduction server returned " + stream.resultBytes() + " bytes for "
                    + keptBytes[slot(taken)] + ": run the same release of Braid everywhere");
        }
        return result == 0 ? 0 : result + PieceHeader.BYTES;
    }

    public void take() {
        Objects.requireNonNull(stream).take();
        taken++;
    }

    /** Whether anything moved. It waits only to close links, when it changes servers. */
    public boolean advance() {
        return switch (state) {
            case RUNNING -> advanceStream(Objects.requireNonNull(stream));
            case JOINING -> advanceJoins(Objects.requireNonNull(round));
            default -> false;
        };
    }

    /** Whether it can take pieces, as far as this rank knows. */
    public boolean isRunning() {
        return state == State.RUNNING && !Objects.requireNonNull(stream).isEnding();
    }

    /** Whether it is running, and neither this rank nor another needs anything more of it. */
    public boolean isIdle() {
        return isRunning() && first + Objects.requireNonNull(stream).taken() == submitted;
    }

    /** Asks for a vote while idle, as all ranks must then. If it is still running after that, all have all results. */
    public void callVote() {
        positionVote[INTACT] = stream != null && !stream.isEnding() ? 1 : 0;
        positionVote[TAKEN] = taken;
        positionVote[NEGATED_SUBMITTED] = -submitted;
        state = State.VOTING_ON_POSITION;
    }

    /** If not null, the caller must replace each number with its minimum over all ranks, and call {@link #onVoted}. */
    public long @Nullable [] vote() {
        return switch (state) {
            case VOTING_ON_POSITION -> positionVote;
            case VOTING_ON_SERVERS -> Objects.requireNonNull(round).vote;
            default -> null;
        };
    }

    public void onVoted() {
        if (state == State.VOTING_ON_SERVERS) {
            resume(Objects.requireNonNull(round));
        } else if (positionVote[INTACT] == 1) {
            state = State.RUNNING;
        } else {
            rejoin();
        }
    }

    /** Whether all ranks have agreed to do without the servers from now on. */
    public boolean hasGivenUp() {
        return state == State.GIVEN_UP;
    }

    /** Why it has given up, or else why it last left its servers. */
    public String problem() {
        return stream == null ? problem : stream.endReason();
    }

    /** After giving up: the first piece whose result some rank lacks. All from there on are still kept. */
    public long firstUnfinished() {
        return first;
    }

    /** The elements that were submitted as this piece, if it is still kept. */
    public long piece(long index) {
        return message(index) + PieceHeader.BYTES;
    }

    /** Signals {@code wakeup} once, as soon as {@link #advance} has work, and returns how long the caller may sleep. */
    public long signalOnProgress(Wakeup wakeup) {
        if (state == State.RUNNING) {
            Objects.requireNonNull(stream).signalOnProgress(wakeup);
        } else if (state == State.JOINING) {
            return Objects.requireNonNull(round).signalOnProgress(wakeup);
        }
        return Wakeup.NO_TIMER_NS;
    }

    /** Leaves the servers and frees the memory. Idempotent. */
    public void close() {
        state = State.GIVEN_UP;
        leaveServers();
        Memory.free(keptMemory);
        keptMemory = 0;
    }

    private boolean advanceStream(PieceStream current) {
        int events = current.poll();
        for (; first + current.taken() < taken && current.result() != 0; events++) {
            current.take();
        }
        events += sendPieces(current);
        if (current.isEnded()) {
            callVote();
            events++;
        }
        return events > 0;
    }

    private int sendPieces(PieceStream current) {
        int count = 0;
        for (long next; (next = first + current.sent()) < submitted && current.canSend(); count++) {
            current.send(message(next), keptBytes[slot(next)]);
        }
        return count;
    }

    private void rejoin() {
        boolean stuck = positionVote[TAKEN] == first && -positionVote[NEGATED_SUBMITTED] > first;
        fruitlessJoins = stuck ? fruitlessJoins + 1 : 0;
        first = positionVote[TAKEN];
        problem = problem();
        leaveServers();
        if (fruitlessJoins > MAX_FRUITLESS_JOINS) {
            giveUp(rank == 0, "the reduction servers keep ending this group (" + problem + ")");
            return;
        }
        PieceHeader.Join join =
                new PieceHeader.Join(PieceHeader.VERSION, positionVote[GROUP_ID], rank, size, pieceBytes, attempts++);
        round = new JoinRound(engine, settings, join);
        state = State.JOINING;
    }

    private boolean advanceJoins(JoinRound current) {
        // In mid-run the job stands still, so it waits for a server that is not there only if it cannot do without.
        boolean settled = current.advance(serversInUse.isEmpty() ? Integer.MAX_VALUE : neededServers());
        if (settled) {
            state = State.VOTING_ON_SERVERS;
        }
        return settled;
    }

    /** At the start, any caller can still use the ring. */
    private int neededServers() {
        return hasRing || serversInUse.isEmpty() ? settings.minServers(size) : 1;
    }

    private void resume(JoinRound voted) {
        boolean starting = serversInUse.isEmpty();
        List<ServerJoin> joined = voted.joined();
        JoinRound.Losses losses = voted.losses(starting ? settings.servers : serversInUse);
        String lost = (starting ? "cannot use " : "lost ") + losses.text();
        if (joined.isEmpty()) {
            giveUp(losses.reports(), lost + (starting ? "" : ", and none is left"));
        } else if (joined.size() < neededServers()) {
            giveUp(losses.reports(), lost + "; " + settings.tooFew(size, joined.size() + " are left"));
        } else {
            if (losses.count() > 0) {
                fruitlessJoins = 0;
                String outcome = submitted > 0 ? "the allreduces go on through" : "the group keeps";
                log(losses.reports(), lost + "; " + outcome + " the other " + joined.size());
            }
            start(joined);
        }
    }

    private void start(List<ServerJoin> joined) {
        if (keptMemory == 0) {
            keptMemory = Memory.allocate((long) keptBytes.length * (PieceHeader.BYTES + pieceBytes));
        }
        stream = new PieceStream(joined, pieceBytes);
        serversInUse = stream.servers;
        closeJoins();
        state = State.RUNNING;
    }

    private void giveUp(boolean reports, String reason) {
        state = State.GIVEN_UP;
        problem = reason;
        leaveServers();
        if (hasRing || serversInUse.isEmpty()) {
            logRing(reports, reason);
        }
    }

    private static void logRing(boolean reports, String reason) {
        log(reports, "allreduces use the ring, not reduction servers: " + reason);
    }

    /** One rank warns for the whole group, and only once for all groups of its process. */
    private static void log(boolean reports, String line) {
        if (reports) {
            Log.once(Level.WARNING, line);
        } else {
            Log.info(line);
        }
    }

    private void leaveServers() {
        closeJoins();
        PieceStream left = stream;
        stream = null;
        if (left != null) {
            left.close();
        }
    }

    private void closeJoins() {
        if (round != null) {
            round.close();
            round = null;
        }
    }

    private int slot(long index) {
        return (int) (index % keptBytes.length);
    }

    private long message(long index) {
        return keptMemory + (long) slot(index) * (PieceHeader.BYTES + pieceBytes);
    }
}
