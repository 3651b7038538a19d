package io.braid.internal.protocol;

import io.braid.internal.codec.BlockCodec;
import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.protocol.striping.RateMeter;
import io.braid.internal.protocol.striping.RoundTripEstimator;
import io.braid.internal.protocol.striping.StreamHealth;
import io.braid.internal.protocol.striping.StripedStream;
import io.braid.internal.util.Memory;
import io.braid.internal.util.SlotRing;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.IoVector;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A stream at the sending end: its frames from being queued until the peer has them. Always {@code
 * acknowledged <= filled <= queued}.
 */
public final class OutStream extends Stream implements StripedStream {
    /** Padding is sent from here, so that it gives nothing away. */
    private static final long ZEROS = Memory.allocate(FrameHeader.MAX_PADDING_BYTES);

    static {
        Memory.fill(ZEROS, FrameHeader.MAX_PADDING_BYTES, (byte) 0);
    }

    private static final class Entry {
        int type;
        int flags;
        int length;

        /** What the body takes on the wire, which is less than its length once it is compressed. */
        int wireBytes;

        /** A chunk that has not been through the codec. */
        boolean mayCode;

        /** A chunk's offset, or another frame's first field. */
        long value;

        Outbox.@Nullable Message message;

        /** Beyond every position until it is filled. */
        long endPosition;

        long queuedNs;

        /** Whether its acknowledgement says something about the stream's rate. */
        boolean isTimed() {
            return (flags & FrameHeader.ACK_NOW) != 0 && length > 0;
        }

        void copyFrom(Entry other) {
            type = other.type;
            flags = other.flags;
            length = other.length;
            wireBytes = other.wireBytes;
            mayCode = other.mayCode;
            value = other.value;
            message = other.message;
            endPosition = other.endPosition;
            queuedNs = other.queuedNs;
        }
    }

    private final SlotRing<Entry> entries = new SlotRing<>(Entry::new);
    private final long zeroCopyFromBytes;
    private long queued;
    private long filled;
    private long acknowledged;
    private long filledPosition;
    private long acknowledgedPosition;
    private int codedBytes;

    private final CodingPolicy coding;
    private final RateMeter rate;
    private final RoundTripEstimator roundTrip;
    private final StreamHealth health = new StreamHealth();
    private long backlogBytes;
    private long progressNs;
    private long answeredNs;

    /** Frames that asked for an acknowledgement at once and have not had it. A stale read only delays a poll. */
    int promptFrames;

    /** Once it is closed: the stream that carries the request to retire it. */
    @Nullable
    OutStream retireSentOn;

    /** How much of it the receiver got, or -1 until the receiver has retired it. */
    long finalPosition = -1;

    OutStream(
            LinkIo.Dial dial,
            LinkOptions options,
            CodingPolicy coding,
            RateMeter rate,
            RoundTripEstimator roundTrip,
            long nowNs) {
        super(dial.streamId(), dial.path(), dial.primary(), options.checked(), nowNs);
        this.zeroCopyFromBytes = options.zeroCopyFromBytes();
        this.coding = coding;
        this.rate = rate;
        this.roundTrip = roundTrip;
        this.progressNs = nowNs;
        this.answeredNs = nowNs;
    }

    @Override
    public long bytesPerSecond() {
        return rate.isMeasured() ? (long) (rate.bytesPerNs() * 1e9) : 0;
    }

    @Override
    public RateMeter rate() {
        return rate;
    }

    @Override
    public RoundTripEstimator roundTrip() {
        return roundTrip;
    }

    @Override
    public StreamHealth health() {
        return health;
    }

    @Override
    public long backlogBytes() {
        return backlogBytes;
    }

    @Override
    public long answeredNs() {
        return answeredNs;
    }

    long progressNs() {
        return progressNs;
    }

    @Override
    public boolean isUsable() {
        return state == State.ACTIVE && !health.isSuspect();
    }

    @Override
    public boolean isStandingBy() {
        return state == State.STANDING_BY;
    }

    @Override
    public void setStandingBy(boolean standingBy) {
        state = standingBy ? State.STANDING_BY : State.ACTIVE;
    }

    @Override
    public long oldestQueuedNs() {
        return entries.at(acknowledged).queuedNs;
    }

    boolean isDraining() {
        return state == State.DRAINING;
    }

    @Override
    public void drain(String reason) {
        state = State.DRAINING;
        closeReason = reason;
    }

    @Override
    public boolean isIdle() {
        return acknowledged == queued;
    }

    @Override
    public long waitingSinceNs() {
        long queuedNs = oldestQueuedNs();
        return queuedNs - progressNs > 0 ? queuedNs : progressNs;
    }

    @Override
    public int waitingChunkBytes() {
        if (isIdle()) {
            return 0;
        }
        Entry oldest = entries.at(acknowledged);
        return oldest.message != null && oldest.isTimed() ? oldest.wireBytes : 0;
    }

    void queueChunk(Outbox.Message message, long offset, int length, boolean prompt, long nowNs) {
        int flags = (prompt ? FrameHeader.ACK_NOW : 0) | (message.inline ? FrameHeader.INLINE : 0);
        message.references++;
        queue(FrameHeader.DATA, flags, length, offset, nowNs).message = message;
    }

    void queueControl(int type, int flags, int paddingBytes, long value, long nowNs) {
        queue(type, flags, paddingBytes, value, nowNs).message = null;
    }

    private Entry queue(int type, int flags, int length, long value, long nowNs) {
        Entry entry = entries.claim(acknowledged, queued++);
        entry.type = type;
        entry.flags = flags;
        entry.length = length;
        entry.wireBytes = length;
        entry.mayCode = type == FrameHeader.DATA;
        entry.value = value;
        entry.queuedNs = nowNs;
        entry.endPosition = Long.MAX_VALUE;
        if ((flags & FrameHeader.ACK_NOW) != 0) {
            backlogBytes += length;
            promptFrames++;
        }
        return entry;
    }

    /** Fills the output up to the first block that is to be compressed. Returns whether frames were left for lack of room. */
    boolean fill(Outbox outbox, long siblingsAheadBytes, double spareTime) {
        while (filled < queued && !codingDue) {
            if (!output().hasRoom()) {
                return true;
            }
            Entry entry = entries.at(filled);
            CodingPolicy.Choice choice = entry.mayCode
                    ? coding.choose(entry.length, entry.isTimed(), siblingsAheadBytes + aheadBytes(), spareTime)
                    : CodingPolicy.Choice.RAW;
            if (choice == CodingPolicy.Choice.CODE) {
                blockAddress = Objects.requireNonNull(entry.message).address + entry.value;
                blockBytes = Math.min(entry.length, BlockCodec.MAX_BYTES);
                codingDue = true;
                break;
            }
            if (choice == CodingPolicy.Choice.RAW_BLOCK) {
                cutOffBlock();
            }
            addFrame(entry, outbox);
        }
        return false;
    }

    /** What it has filled that is not acknowledged. */
    long aheadBytes() {
        return filledPosition - acknowledgedPosition;
    }

    private void addFrame(Entry entry, Outbox outbox) {
        IoVector output = output();
        filled++;
        filledPosition += FrameHeader.HEADER_BYTES + entry.wireBytes;
        entry.endPosition = filledPosition;
        Outbox.Message message = entry.message;
        if (message == null) {
            output.addHeader(entry.type, entry.flags, entry.length, entry.value, 0, 0);
            output.addBody(ZEROS, entry.length);
            return;
        }
        long header = output.addHeader(
                FrameHeader.DATA, entry.flags, entry.wireBytes, message.number, entry.value, message.sizeBytes);
        outbox.wireBytes += entry.wireBytes;
        if (entry.wireBytes < entry.length) {
            FrameHeader.putBlockBytes(header, entry.length);
            output.addBody(codedAddress(), entry.wireBytes);
            outbox.copiedBytes += entry.length;
        } else if (message.inline || entry.length < zeroCopyFromBytes) {
            output.addBody(message.address + entry.value, entry.length);
            outbox.copiedBytes += entry.length;
        } else {
            output.addZeroCopyBody(message.address + entry.value, entry.length);
        }
    }

    @Override
    public boolean code(BlockCodec codec) {
        codedBytes = codec.encode(blockAddress, blockBytes, codedAddress());
        return codedBytes > 0;
    }

    /** Lets the next {@link #fill} send the block as it came out of {@link #code}. */
    void finishCoding(long elapsedNs) {
        codingDue = false;
        coding.onEncoded(blockBytes, codedBytes, elapsedNs);
        Entry entry = entries.at(filled);
        if (codedBytes > 0) {
            cutOffBlock();
            backlogBytes -= entry.isTimed() ? entry.length - codedBytes : 0;
            entry.wireBytes = codedBytes;
        }
        entry.mayCode = false;
    }

    /** Shortens the next chunk to a block, and makes its rest a chunk of its own. */
    private void cutOffBlock() {
        Entry block = entries.at(filled);
        if (block.length <= BlockCodec.MAX_BYTES) {
            return;
        }
        entries.claim(acknowledged, queued);
        for (long index = queued++; index > filled; index--) {
            entries.at(index).copyFrom(entries.at(index - 1));
        }
        Entry rest = entries.at(filled + 1);
        rest.value += BlockCodec.MAX_BYTES;
        rest.length -= BlockCodec.MAX_BYTES;
        rest.wireBytes = rest.length;
        block.length = BlockCodec.MAX_BYTES;
        block.wireBytes = block.length;
        Objects.requireNonNull(rest.message).references++;
        promptFrames += rest.isTimed() ? 1 : 0;
    }

    /** Whether the receiver can truly have reached this position. */
    boolean isPlausible(long position) {
        return position >= acknowledgedPosition && position <= output().writtenBytes();
    }

    /** Returns what the newly acknowledged chunks took on the wire. */
    long acknowledge(long position, long nowNs) {
        if (position == acknowledgedPosition) {
            return 0;
        }
        acknowledgedPosition = position;
        long chunkBytes = 0;
        long timedBytes = 0;
        long timedFromNs = nowNs;
        while (acknowledged < filled && entries.at(acknowledged).endPosition <= position) {
            Entry entry = entries.at(acknowledged);
            if (entry.isTimed()) {
                timedFromNs = timedBytes == 0 ? waitingSinceNs() : timedFromNs;
                timedBytes += entry.wireBytes;
            }
            if ((entry.flags & FrameHeader.ACK_NOW) != 0) {
                promptFrames--;
                roundTrip.add(nowNs - entry.queuedNs, nowNs);
            }
            if (entry.message != null) {
                payloadBytes += entry.length;
                chunkBytes += entry.wireBytes;
                entry.message.references--;
            }
            answeredNs = entry.queuedNs;
            acknowledged++;
        }
        progressNs = nowNs;
        if (timedBytes > 0) {
            backlogBytes -= timedBytes;
            rate.add(timedBytes, nowNs - timedFromNs, roundTrip.ns());
            coding.onAcknowledged(timedBytes, nowNs - timedFromNs, nowNs);
        }
        return chunkBytes;
    }

    @Override
    public boolean holdsPayload() {
        for (long index = acknowledged; index < queued; index++) {
            if (entries.at(index).message != null) {
                return true;
            }
        }
        return false;
    }

    /** An inline send has completed by now, and its process may end at once. A bulk one waits for its acknowledgement. */
    @Override
    public boolean isOutputUrgent() {
        Outbox.Message newest = filled < queued ? entries.at(queued - 1).message : null;
        return filled < queued && (newest == null || newest.inline);
    }

    /** Whether it has an unacknowledged chunk that lies in the caller's memory. */
    boolean borrowsMemory() {
        for (long index = acknowledged; index < queued; index++) {
            Outbox.Message message = entries.at(index).message;
            if (message != null && !message.inline) {
                return true;
            }
        }
        return false;
    }

    /** Both ends have retired the stream. Gives what the receiver lacks back to the outbox, and returns its size. */
    long requeueUndelivered(Outbox outbox) {
        long lostBytes = 0;
        while (acknowledged < queued) {
            Entry entry = entries.at(acknowledged++);
            Outbox.Message message = entry.message;
            if (message != null && entry.endPosition > finalPosition) {
                outbox.lost.add(new Outbox.LostChunk(message, entry.value, entry.length));
                lostBytes += entry.length;
            } else if (message != null) {
                message.references--;
            }
        }
        return lostBytes;
    }
}
