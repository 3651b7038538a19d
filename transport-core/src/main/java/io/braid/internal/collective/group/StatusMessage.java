package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.collective.membership.MemberStatus;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.util.Log;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * What failure detectors send each other, in the machine's byte order: a status, and what the sender knows of the
 * operations in that status's view. A rank of -1 stands for no departure or no failure.
 *
 * <pre>
 *  | status | exits after 8 | departed rank 4 | collectives 8 | failed rank 4 | kind 1 | collectives 8 | reason in UTF-8 ...
 * </pre>
 *
 * @param exitsAfter once the sender's JVM is exiting, the collectives that it has completed; else {@link #NOT_EXITING}
 */
@SuppressWarnings("EnumOrdinal") // Ranks check at formation that they run the same release.
record StatusMessage(
        MemberStatus status,
        long exitsAfter,
        @Nullable Departure departure,
        @Nullable GroupFailure failure) {

    /** A rank has closed its communicator, after so many collectives. */
    record Departure(int rank, long collectives) {}

    static final long NOT_EXITING = -1;

    private static final int NONE = -1;
    private static final int MAX_REASON_BYTES = 2000;

    /** For the fixed fields, and for ids that the sender knows before the receiver does. */
    private static final int SPARE_BYTES = 1024;

    /** The most that a message takes among ids below the limit. */
    static int maxBytes(int idLimit) {
        return MemberStatus.maxBytes(idLimit) + MAX_REASON_BYTES + SPARE_BYTES;
    }

    /** @throws BraidException if the bytes up to the limit are no such message */
    static StatusMessage read(ByteBuffer bytes) {
        try {
            MemberStatus status = MemberStatus.read(bytes);
            long exitsAfter = bytes.getLong();
            Departure departure = new Departure(bytes.getInt(), bytes.getLong());
            int rank = bytes.getInt();
            GroupFailure failure = null;
            if (rank != NONE) {
                GroupFailure.Kind kind = GroupFailure.Kind.values()[bytes.get()];
                long collectives = bytes.getLong();
                String reason =
                        Log.printable(StandardCharsets.UTF_8.decode(bytes).toString());
                failure = new GroupFailure(kind, rank, reason, null, collectives);
            }
            return new StatusMessage(status, exitsAfter, departure.rank == NONE ? null : departure, failure);
        } catch (RuntimeException e) {
            throw new BraidException(
                    "a status from another rank is malformed: run the same build of Braid on every rank", e);
        }
    }

    void write(ByteBuffer bytes) {
        status.write(bytes);
        bytes.putLong(exitsAfter);
        bytes.putInt(departure == null ? NONE : departure.rank).putLong(departure == null ? 0 : departure.collectives);
        bytes.putInt(failure == null ? NONE : failure.rank());
        if (failure != null) {
            byte[] reason = failure.reason().getBytes(StandardCharsets.UTF_8);
            bytes.put((byte) failure.kind().ordinal()).putLong(failure.collectivesCompleted());
            bytes.put(reason, 0, Math.min(reason.length, MAX_REASON_BYTES));
        }
    }
}
