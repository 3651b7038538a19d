package io.braid.internal.protocol;

import io.braid.internal.codec.BlockCodec;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.Checksum;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.IoVector;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One connection of a link, as the protocol sees it.
 *
 * <p>A stream has one owner at a time. The owner uses {@link #output}, {@link #readAddress}, {@link #readLength}, {@link
 * #checkRead} and {@link #code} without the link's lock; the memory that they name stays valid until the owner reports
 * {@link LinkEnd#onStreamClosed}.
 */
public abstract class Stream {
    /** A stream's life. Once it is aborted, nothing that it still delivers counts. */
    enum State {
        ACTIVE,
        /** At the sender: open, and without work for now. */
        STANDING_BY,
        /** At the sender: it gets no new work, and is aborted once it is idle. */
        DRAINING,
        /** Aborted while draining. */
        DROPPED,
        /** Aborted while active or standing by. */
        FAILED
    }

    /** Up to here, copying a message out of the staging buffer is cheaper than a second read. */
    static final int STAGING_BYTES = (8 << 10) + 2 * FrameHeader.HEADER_BYTES;

    private final int id;
    private final int path;
    private final boolean primary;
    private final IoVector output;
    private @Nullable Object attachment;

    /** Headers are read here, along with any small messages behind them. */
    final long staging = Memory.allocate(STAGING_BYTES);

    int stagedBytes;

    /** How much to stage. Among bulk chunks it covers just the headers, so that no payload passes through. */
    int stagingLimit = STAGING_BYTES;

    /** Where the rest of the current frame's body goes. */
    long bodyAddress;

    int bodyLeft;

    /** Of the current frame's body so far; null if frames are not checked. */
    private final @Nullable Checksum checksum;

    private int bodyChecksum;
    private int frameNumber;

    // The block that is being compressed or restored, where it lies in its message.
    long blockAddress;
    int blockBytes;
    boolean codingDue;

    /** Room for one coded block; 0 until the first. */
    private long codedAddress;

    State state = State.ACTIVE;

    String closeReason = "no longer needed";

    long heardNs;
    long payloadBytes;

    Stream(int id, int path, boolean primary, boolean checked, long nowNs) {
        output = new IoVector(checked);
        checksum = checked ? new Checksum() : null;
        this.id = id;
        this.path = path;
        this.primary = primary;
        this.heardNs = nowNs;
    }

    static <S extends Stream> @Nullable S find(List<S> streams, long streamId) {
        for (S stream : streams) {
            if (stream.id() == streamId) {
                return stream;
            }
        }
        return null;
    }

    /** Whatever the {@link LinkIo} keeps with this stream. */
    public final @Nullable Object attachment() {
        return attachment;
    }

    public final void attach(Object ioState) {
        attachment = ioState;
    }

    public final boolean isAborted() {
        return state == State.DROPPED || state == State.FAILED;
    }

    public final int id() {
        return id;
    }

    public final int path() {
        return path;
    }

    /** Whether small messages and grants prefer this stream, so that a polling caller should serve it itself. */
    public final boolean isPrimary() {
        return primary;
    }

    public final IoVector output() {
        return output;
    }

    public final long readAddress() {
        return bodyLeft > 0 ? bodyAddress : staging + stagedBytes;
    }

    /** Always positive: a stream can always be drained. */
    public final int readLength() {
        return bodyLeft > 0 ? bodyLeft : stagingLimit - stagedBytes;
    }

    /** Comes between reading this many bytes and reporting them to {@link LinkEnd#onRead}. */
    public final void checkRead(int count) {
        if (bodyLeft > 0) {
            checkBody(bodyAddress, count);
        }
    }

    final void checkBody(long address, int count) {
        if (checksum != null) {
            checksum.add(address, count);
        }
    }

    /** Checks the next frame's header, and notes what its body has to match. */
    final boolean isHeaderIntact(long header) {
        bodyChecksum = FrameHeader.bodyChecksum(header);
        return checksum == null || FrameHeader.isIntact(header, frameNumber++, checksum);
    }

    /** For a body that is complete. */
    final boolean isBodyIntact() {
        return checksum == null || checksum.take() == bodyChecksum;
    }

    /**
     * Whether the owner has to call {@link #code} and then {@link LinkEnd#onCoded}: at the sender once the output is
     * empty, and at the receiver before it reads on.
     */
    public final boolean isCodingDue() {
        return codingDue;
    }

    /** The same, at the receiver alone. */
    public boolean isDecodingDue() {
        return false;
    }

    /** Compresses or restores the block that is due, and tells whether that worked. */
    public abstract boolean code(BlockCodec codec);

    final long codedAddress() {
        if (codedAddress == 0) {
            codedAddress = Memory.allocate(BlockCodec.MAX_CODED_BYTES);
        }
        return codedAddress;
    }

    /** Why it was aborted. */
    public final String closeReason() {
        return closeReason;
    }

    public final long payloadBytes() {
        return payloadBytes;
    }

    /** Whether its next read is for the staging buffer, and its last frame was an inline message that fit there. */
    public boolean expectsSmallMessage() {
        return false;
    }

    /** The measured rate, or 0 where none is measured. */
    public long bytesPerSecond() {
        return 0;
    }

    final void stageFreely() {
        stagingLimit = STAGING_BYTES;
    }

    void free() {
        output.free();
        Memory.free(staging);
        Memory.free(codedAddress);
    }

    /** Whether the frame that has just become due should be written by the thread that is here, and not handed over. */
    public boolean isOutputUrgent() {
        return true;
    }
}
