package io.braid.internal.protocol;

import io.braid.internal.codec.BlockCodec;
import io.braid.internal.wire.FrameHeader;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** A stream at the receiving end. */
public final class InStream extends Stream {
    /** The stream's position after the last complete frame. A chunk counts wholly or not at all. */
    long position;

    long acknowledgedPosition;
    boolean ackDue;

    /** The message of the chunk that is being read, or null between chunks and in padding. */
    Inbox.@Nullable Slot slot;

    int frameFlags;
    int frameBodyBytes;

    /** What the current chunk holds of its message, which is more than its body if it is compressed. */
    int chunkBytes;

    /** The ids of ended streams that the sender is to be told about on this one. */
    final ArrayDeque<Integer> retiredToReport = new ArrayDeque<>(0);

    /** The stream on which the sender asked for this one to be retired. */
    @Nullable
    InStream retireRequestedOn;

    InStream(int id, boolean primary, boolean checked, long nowNs) {
        super(id, 0, primary, checked, nowNs);
    }

    @Override
    public boolean isDecodingDue() {
        return codingDue;
    }

    @Override
    public boolean code(BlockCodec codec) {
        return codec.decode(codedAddress(), frameBodyBytes, blockAddress, blockBytes);
    }

    @Override
    public boolean expectsSmallMessage() {
        return (frameFlags & FrameHeader.INLINE) != 0
                && bodyLeft == 0
                && frameBodyBytes < STAGING_BYTES - FrameHeader.HEADER_BYTES;
    }
}
