package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.collective.progress.GroupFailure;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.util.Log;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * What failure detectors send each other, in the machine's byte order: that a rank has left, or that the group has failed.
 *
 * <pre>
 *  0      4      8             16
 *  | kind | rank | collectives | the failure's reason in UTF-8 ...
 * </pre>
 *
 * @param collectives how many the rank that left, or that found the fault, had completed
 * @param failure null for a departure, whose kind is -1
 */
public record MembershipEvent(
        int rank, long collectives, @Nullable GroupFailure failure) {
    static final int MAX_BYTES = 2048;

    private static final int HEADER_BYTES = 16;
    private static final int DEPARTURE = -1;

    /** @throws BraidException if the bytes up to the limit are no event about one of {@code size} ranks */
    static MembershipEvent decode(ByteBuffer bytes, int size) {
        if (bytes.remaining() >= HEADER_BYTES) {
            int kind = bytes.getInt();
            int rank = bytes.getInt();
            long collectives = bytes.getLong();
            GroupFailure.Kind[] kinds = GroupFailure.Kind.values();
            if (kind >= DEPARTURE && kind < kinds.length && rank >= 0 && rank < size) {
                String reason =
                        Log.printable(StandardCharsets.UTF_8.decode(bytes).toString());
                return new MembershipEvent(
                        rank,
                        collectives,
                        kind == DEPARTURE ? null : new GroupFailure(kinds[kind], rank, reason, null, collectives));
            }
        }
        throw new BraidException(
                "a membership event from another rank is malformed: run the same build of Braid on every rank");
    }

    /** A direct buffer of exactly the event's size. */
    @SuppressWarnings("EnumOrdinal")
    ByteBuffer encode() {
        byte[] reason = failure == null ? new byte[0] : failure.reason().getBytes(StandardCharsets.UTF_8);
        ByteBuffer bytes = PeerLinks.nativeBuffer(Math.min(MAX_BYTES, HEADER_BYTES + reason.length));
        bytes.putInt(failure == null ? DEPARTURE : failure.kind().ordinal())
                .putInt(rank)
                .putLong(collectives);
        return bytes.put(reason, 0, bytes.remaining()).flip();
    }
}
