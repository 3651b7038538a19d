package io.braid.internal.collective.membership;

import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one message of an {@link Agreement}. It holds all that its sender has to say, so any but the latest may be lost.
 * A set is its length in bytes and then its bits.
 *
 * <pre>
 *  0       1       2       6            10     18     26     34       38
 *  | phase | calls | epoch | vote epoch | beat | sent | echo | routes | view, vote, reachable, ended, dead, evicted
 * </pre>
 *
 * @param calls whether it asks for an answer
 * @param vote the successor that the sender has last voted for
 * @param sentNs by the sender's clock
 * @param echoNs the {@code sentNs} of the latest status that the sender has from the receiver
 * @param routes with how many members the sender has just exchanged statuses
 * @param ended who takes no more part, the sender perhaps among them
 * @param dead those of them that cannot have gone on without the sender
 * @param evicted who must leave so that the rest can all reach each other
 */
@SuppressWarnings("EnumOrdinal") // Ranks check at formation that they run the same release.
public record MemberStatus(
        Phase phase,
        boolean calls,
        View view,
        @Nullable View vote,
        long beat,
        long sentNs,
        long echoNs,
        int routes,
        BitSet reachable,
        BitSet ended,
        BitSet dead,
        BitSet evicted) {

    /** How far a member is with its view. */
    public enum Phase {
        WORKING,
        FAILED,
        /** It has failed, and the program waits for a successor. */
        SHRINKING
    }

    private static final int HEADER_BYTES = 38;
    private static final int SETS = 6;
    private static final int NO_VOTE = -1;

    /** Throws an unchecked exception if the bytes are no status. */
    public static MemberStatus read(ByteBuffer bytes) {
        Phase phase = Phase.values()[bytes.get()];
        boolean calls = bytes.get() != 0;
        int epoch = bytes.getInt();
        int voteEpoch = bytes.getInt();
        long beat = bytes.getLong();
        long sentNs = bytes.getLong();
        long echoNs = bytes.getLong();
        int routes = bytes.getInt();
        View view = new View(epoch, readSet(bytes));
        View vote = new View(voteEpoch, readSet(bytes));
        return new MemberStatus(
                phase,
                calls,
                view,
                voteEpoch == NO_VOTE ? null : vote,
                beat,
                sentNs,
                echoNs,
                routes,
                readSet(bytes),
                readSet(bytes),
                readSet(bytes),
                readSet(bytes));
    }

    /** The most that a status takes among ids below the limit. */
    public static int maxBytes(int idLimit) {
        return HEADER_BYTES + SETS * (Integer.BYTES + idLimit / Byte.SIZE + 1);
    }

    public void write(ByteBuffer bytes) {
        bytes.put((byte) phase.ordinal()).put((byte) (calls ? 1 : 0));
        bytes.putInt(view.epoch()).putInt(vote == null ? NO_VOTE : vote.epoch());
        bytes.putLong(beat).putLong(sentNs).putLong(echoNs).putInt(routes);
        for (BitSet set : sets()) {
            byte[] bits = set.toByteArray();
            bytes.putInt(bits.length).put(bits);
        }
    }

    /** The sender never again forms a group with a member of its view that this lacks. */
    View latest() {
        return vote == null ? view : vote;
    }

    private List<BitSet> sets() {
        return List.of(view.members(), vote == null ? new BitSet() : vote.members(), reachable, ended, dead, evicted);
    }

    private static BitSet readSet(ByteBuffer bytes) {
        int length = bytes.getInt();
        BitSet set = BitSet.valueOf(bytes.slice(bytes.position(), length));
        bytes.position(bytes.position() + length);
        return set;
    }
}
