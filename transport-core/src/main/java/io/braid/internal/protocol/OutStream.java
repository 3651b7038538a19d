package io.braid.internal.protocol;

import io.braid.internal.protocol.striping.RateMeter;
import io.braid.internal.protocol.striping.RoundTripEstimator;
import io.braid.internal.protocol.striping.StreamHealth;
import io.braid.internal.protocol.striping.StripedStream;
import io.braid.internal.util.Memory;
import io.braid.internal.util.SlotRing;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.IoVector;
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

        /** A chunk's offset, or another frame's first field. */
        long value;

        Outbox.@Nullable Message message;
        long endPosition;
        long queuedNs;

        /** Whether its acknowledgement says something about the stream's rate. */
        boolean isTimed() {
            return (flags & FrameHeader.ACK_NOW) != 0 && length > 0;
        }
    }

    private final SlotRing<Entry> entries = new SlotRing<>(Entry::new);
    private final long zeroCopyFromBytes;
    private long queued;
    private long filled;
    private long acknowledged;
    private long queuedPosition;
    private long acknowledgedPosition;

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

    OutStream(LinkIo.Dial dial, LinkOptions options, RateMeter rate, RoundTripEstimator roundTrip, long nowNs) {
        super(dial.streamId(), dial.path(), dial.primary(), options.checked(), nowNs);
        this.zeroCopyFromBytes = options.zeroCopyFromBytes();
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
        return oldest.message != null && oldest.isTimed() ? oldest.length : 0;
    }

    boolean isZeroCopyEligible(Outbox.Message message, int length) {
        return !message.inline && length >= zeroCopyFromBytes;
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
        entry.value = value;
        entry.queuedNs = nowNs;
        queuedPosition += FrameHeader.HEADER_BYTES + length;
        entry.endPosition = queuedPosition;
        if ((flags & FrameHeader.ACK_NOW) != 0) {
            backlogBytes += length;
            promptFrames++;
        }
        return entry;
    }

    /** Fills the output, and tells whether frames are left over. */
    boolean fill() {
        IoVector output = output();
        while (filled < queued && output.hasRoom()) {
            Entry entry = entries.at(filled++);
            Outbox.Message message = entry.message;
            if (message == null) {
                output.addHeader(entry.type, entry.flags, entry.length, entry.value, 0, 0);
                output.addBody(ZEROS, entry.length);
                continue;
            }
            output.addHeader(
                    FrameHeader.DATA, entry.flags, entry.length, message.number, entry.value, message.sizeBytes);
            if (isZeroCopyEligible(message, entry.length)) {
                output.addZeroCopyBody(message.address + entry.value, entry.length);
            } else {
                output.addBody(message.address + entry.value, entry.length);
            }
        }
        return filled < queued;
    }

    /** Whether the receiver can truly have reached this position. */
    boolean isPlausible(long position) {
        return position >= acknowledgedPosition && position <= output().writtenBytes();
    }

    void acknowledge(long position, long nowNs) {
        if (position == acknowledgedPosition) {
            return;
        }
        acknowledgedPosition = position;
        long timedBytes = 0;
        long timedFromNs = nowNs;
        while (acknowledged < filled && entries.at(acknowledged).endPosition <= position) {
            Entry entry = entries.at(acknowledged);
            if (entry.isTimed()) {
                timedFromNs = timedBytes == 0 ? waitingSinceNs() : timedFromNs;
                timedBytes += entry.length;
            }
            if ((entry.flags & FrameHeader.ACK_NOW) != 0) {
                promptFrames--;
                roundTrip.add(nowNs - entry.queuedNs, nowNs);
            }
            if (entry.message != null) {
                payloadBytes += entry.length;
                entry.message.references--;
            }
            answeredNs = entry.queuedNs;
            acknowledged++;
        }
        progressNs = nowNs;
        if (timedBytes > 0) {
            backlogBytes -= timedBytes;
            rate.add(timedBytes, nowNs - timedFromNs, roundTrip.ns());
        }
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
