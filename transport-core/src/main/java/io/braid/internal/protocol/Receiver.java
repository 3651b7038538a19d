package io.braid.internal.protocol;

import io.braid.internal.codec.BlockCodec;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.IoVector;
import java.util.LinkedHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The receiving end of a link: it places chunks, acknowledges them and grants. It can always drain every stream. */
public final class Receiver extends LinkEnd<InStream> {
    private static final int MAX_STREAMS = 256;
    private static final int MAX_REMEMBERED_STREAMS = 1024;
    private static final long BULK_EXPECTED_NS = 5_000_000;

    /** A sender that lives redials at once, so it gets this long before it is asked. */
    private static final long CHECK_AFTER_NS = 100_000_000;

    /** A firewall may admit only the sender's direction, and must not be dialled for ever. */
    private static final int MAX_FIRST_CHECKS = 3;

    /** Padding from all streams lands here, and nobody reads it. */
    private static final long SINK = Memory.allocate(FrameHeader.MAX_PADDING_BYTES);

    private final Inbox inbox;
    private final LinkedHashMap<Integer, Long> endedPositions = new LinkedHashMap<>();
    private final Acknowledger acknowledger;
    private int pathCount;
    private boolean hadBulk;
    private volatile long bulkNs;
    private long receivedBytes;
    private long wireBytes;
    private @Nullable CloseFrame senderCloseFrame;

    /** All receivers of a process count their bulk data in one {@code processBytes}, and tell their senders. */
    public Receiver(long id, LinkIo io, LinkOptions options, AtomicLong processBytes, long nowNs) {
        this(id, io, options, processBytes, new Inbox(), nowNs);
    }

    private Receiver(long id, LinkIo io, LinkOptions options, AtomicLong processBytes, Inbox inbox, long nowNs) {
        super(id, io, options, inbox, nowNs);
        this.inbox = inbox;
        acknowledger = new Acknowledger(streams, inbox, io, options, processBytes);
        bulkNs = nowNs - BULK_EXPECTED_NS;
    }

    /**
     * Adds a stream that the sender has dialled, or returns null if it is a replay or the link has ended.
     *
     * @param knownPaths how many ways back to the sender are known by now
     */
    public @Nullable InStream onJoined(int streamId, boolean primary, int knownPaths, long nowNs) {
        if (isEnded() || Stream.find(streams, streamId) != null || endedPositions.containsKey(streamId)) {
            return null;
        }
        if (streams.size() >= MAX_STREAMS) {
            abort(longestSilent());
        }
        pathCount = knownPaths;
        heardNs = nowNs;
        InStream stream = new InStream(streamId, primary, options.checked(), nowNs);
        streams.add(stream);
        // The last grant may have been lost with another stream.
        if (inbox.posted > 0) {
            acknowledger.acknowledge(stream);
        }
        markActive(nowNs);
        return stream;
    }

    /** The sender's port on this path has answered a dial that was not this link's. */
    public void onPortAnswered(int path) {
        backoff.succeeded(path);
    }

    /** The sender has answered a dial: it lives, and will redial. */
    public void onSenderAlive(LinkIo.Dial dial, long nowNs) {
        backoff.finished(dial);
        backoff.succeeded(dial.path());
        heardNs = dial.essential() ? nowNs : heardNs;
    }

    @Override
    public boolean isAdmitted() {
        return true;
    }

    @Override
    public void post(long address, long capacityBytes, long nowNs) {
        post(address, capacityBytes, false, nowNs);
    }

    @Override
    public void postWatched(long address, long capacityBytes, long nowNs) {
        post(address, capacityBytes, options.checked(), nowNs);
    }

    private void post(long address, long capacityBytes, boolean watched, long nowNs) {
        if (!hasUndelivered()) {
            checkNotEnded();
        }
        checkRoom();
        Inbox.Slot slot = inbox.post(address, capacityBytes, watched);
        if (slot.totalBytes > capacityBytes) {
            refuse(slot);
            return;
        }
        deliver();
        markActive(nowNs);
        if (acknowledger.onPosted(slot, nowNs)) {
            tickWithin(Acknowledger.GRANT_DELAY_NS, nowNs);
        }
    }

    /** A receive was posted that is too small for the message which waits for it. */
    private void refuse(Inbox.Slot slot) {
        inbox.arrived = Math.min(inbox.arrived, slot.number);
        if (isEnded()) {
            inbox.posted--;
            inbox.dropFrom(isReleased() ? slot.number : Long.MAX_VALUE);
            throw tooLargeError(slot.totalBytes, slot.capacityBytes);
        }
        tooLarge(slot.totalBytes, slot.capacityBytes);
    }

    @Override
    public void fill(InStream stream, double spareTime) {
        IoVector output = stream.output();
        acknowledger.fill(stream, spareTime);
        while (!stream.retiredToReport.isEmpty() && output.hasRoom()) {
            int streamId = stream.retiredToReport.remove();
            Long position = endedPositions.get(streamId);
            output.addHeader(
                    FrameHeader.RETIRED,
                    position == null ? FrameHeader.UNKNOWN : 0,
                    0,
                    streamId,
                    position == null ? 0 : position,
                    0);
        }
        if (!stream.retiredToReport.isEmpty()) {
            io.outputReady(stream);
        }
    }

    @Override
    void onFrame(InStream stream, long header, int stagedBytes, long nowNs) {
        stream.frameFlags = FrameHeader.flags(header);
        stream.frameBodyBytes = 0;
        stream.blockBytes = 0;
        switch (FrameHeader.type(header)) {
            case FrameHeader.DATA -> onData(stream, header, stagedBytes, nowNs);
            case FrameHeader.PING -> onPing(stream, header, nowNs);
            case FrameHeader.RETIRE -> onRetire(stream, header, nowNs);
            case FrameHeader.CLOSE -> {
                abort(stream);
                onCloseFrame(closeFrameIn(header), nowNs);
            }
            default -> violation(header, "an unknown frame");
        }
    }

    private void onData(InStream stream, long header, int stagedBytes, long nowNs) {
        long bodyBytes = FrameHeader.length(header);
        long blockBytes = FrameHeader.blockBytes(header);
        if (blockBytes > 0 && (blockBytes > BlockCodec.MAX_BYTES || bodyBytes >= blockBytes)) {
            onDamage(stream);
            return;
        }
        long length = blockBytes > 0 ? blockBytes : bodyBytes;
        long number = FrameHeader.a(header);
        long offset = FrameHeader.b(header);
        long total = FrameHeader.c(header);
        boolean inline = (stream.frameFlags & FrameHeader.INLINE) != 0;
        if (number < inbox.arrived || number >= inbox.posted + (inline ? FrameHeader.CREDIT_MESSAGES : 0)) {
            violation(header, "a chunk that has neither grant nor credit");
            return;
        }
        Inbox.Slot slot = inbox.slot(number);
        if (total < 0
                || total > (inline ? FrameHeader.MAX_INLINE_BYTES : Channel.MAX_MESSAGE_BYTES)
                || (slot.totalBytes >= 0 && slot.totalBytes != total)
                || length > FrameHeader.MAX_CHUNK_BYTES
                || (length == 0 ? total != 0 : length > total)
                || offset < 0
                || offset > total - length
                || slot.whole
                || slot.claimedBytes + length > total) {
            violation(header, "a chunk that does not fit its message");
            return;
        }
        boolean isPosted = number < inbox.posted;
        if (isPosted && total > slot.capacityBytes) {
            tooLarge(total, slot.capacityBytes);
            return;
        }
        slot.totalBytes = total;
        if (!isPosted && total > 0 && slot.earlyBuffer == 0) {
            // Early buffers of posted receives that wait for an earlier message were within the credit too.
            if (inbox.earlyBytes + total > FrameHeader.CREDIT_BYTES) {
                violation(header, "more inline data than its credit");
                return;
            }
            inbox.bufferEarly(slot);
        } else if (isPosted && slot.watched && slot.earlyBuffer == 0 && (bodyBytes < total || stagedBytes < length)) {
            // A message that is staged whole is checked where it lies.
            inbox.bufferEarly(slot);
        }
        slot.claimedBytes += length;
        stream.slot = slot;
        stream.chunkBytes = (int) length;
        if (inline) {
            stream.stageFreely();
        } else {
            hadBulk = true;
            acknowledger.onBulk(number, stream, nowNs);
            stream.stagingLimit = FrameHeader.HEADER_BYTES;
        }
        if ((stream.frameFlags & FrameHeader.ACK_NOW) != 0) {
            bulkNs = nowNs;
        }
        markActive(nowNs);
        stream.blockAddress = (slot.earlyBuffer != 0 ? slot.earlyBuffer : slot.address) + offset;
        stream.blockBytes = (int) blockBytes;
        readBody(stream, blockBytes > 0 ? stream.codedAddress() : stream.blockAddress, (int) bodyBytes, nowNs);
    }

    private void onPing(InStream stream, long header, long nowNs) {
        if (FrameHeader.length(header) > FrameHeader.MAX_PADDING_BYTES) {
            violation(header, "too much padding");
            return;
        }
        acknowledger.onWanted(FrameHeader.a(header), stream);
        readBody(stream, SINK, (int) FrameHeader.length(header), nowNs);
    }

    private void onRetire(InStream stream, long header, long nowNs) {
        int streamId = (int) FrameHeader.a(header);
        if (streamId == stream.id() || stream.retiredToReport.size() >= MAX_REMEMBERED_STREAMS) {
            violation(header, "a retirement that cannot be answered");
            return;
        }
        InStream retired = Stream.find(streams, streamId);
        if (retired == null) {
            reportRetired(streamId, stream);
        } else {
            retired.retireRequestedOn = stream;
            abort(retired);
        }
        onBodyDone(stream, nowNs);
    }

    private void readBody(InStream stream, long address, int length, long nowNs) {
        stream.frameBodyBytes = length;
        stream.bodyAddress = address;
        stream.bodyLeft = length;
        if (length == 0) {
            onBodyDone(stream, nowNs);
        }
    }

    @Override
    void onBodyDone(InStream stream, long nowNs) {
        if (stream.blockBytes > 0) {
            stream.codingDue = true;
        } else {
            finishFrame(stream, nowNs);
        }
    }

    @Override
    public void onCoded(InStream stream, boolean success, long elapsedNs, long nowNs) {
        stream.codingDue = false;
        if (stream.isAborted()) {
            return;
        }
        if (success) {
            finishFrame(stream, nowNs);
            parseStaged(stream, nowNs);
        } else {
            onDamage(stream);
        }
    }

    private void finishFrame(InStream stream, long nowNs) {
        stream.position += FrameHeader.HEADER_BYTES + stream.frameBodyBytes;
        if ((stream.frameFlags & FrameHeader.ACK_NOW) != 0) {
            acknowledger.onPromptFrame(stream);
        } else {
            acknowledger.onLazyFrame(Math.max(stream.frameBodyBytes, stream.blockBytes), nowNs);
            markActive(nowNs);
        }
        Inbox.Slot slot = stream.slot;
        if (slot != null) {
            stream.slot = null;
            stream.payloadBytes += stream.chunkBytes;
            receivedBytes += stream.chunkBytes;
            wireBytes += stream.frameBodyBytes;
            inbox.received(slot, stream.chunkBytes);
            deliver();
        }
    }

    private void deliver() {
        if (inbox.deliver()) {
            io.progressed();
        }
        endIfDrained();
    }

    @Override
    public void requestAcks(long nowNs) {
        acknowledger.acknowledgeAll();
    }

    @Override
    public void releaseGrant() {
        acknowledger.releaseGrant();
    }

    private void reportRetired(int streamId, InStream stream) {
        stream.retiredToReport.add(streamId);
        io.outputReady(stream);
    }

    @Override
    void afterStreamClosed(InStream stream, long nowNs) {
        if (stream.slot != null) {
            stream.slot.claimedBytes -= stream.chunkBytes;
        }
        if (isEnded()) {
            return;
        }
        if (endedPositions.size() == MAX_REMEMBERED_STREAMS) {
            endedPositions.remove(endedPositions.keySet().iterator().next());
        }
        endedPositions.put(stream.id(), stream.position);
        // Unasked too: a reset may have reached this end alone.
        InStream via = stream.retireRequestedOn != null && !stream.retireRequestedOn.isAborted()
                ? stream.retireRequestedOn
                : acknowledger.preferredStream();
        if (via != null && via.retiredToReport.size() < MAX_REMEMBERED_STREAMS) {
            reportRetired(stream.id(), via);
            acknowledger.acknowledge(via);
        }
        markActive(nowNs);
        endIfDrained();
    }

    @Override
    public void onCloseFrame(CloseFrame theirs, long nowNs) {
        senderCloseFrame = theirs;
        endIfDrained();
    }

    /** A CLOSE frame can overtake the last small messages on another stream. */
    private void endIfDrained() {
        if (senderCloseFrame != null && (inbox.arrived >= senderCloseFrame.messages() || !hasWorkingStream())) {
            acceptCloseFrame(senderCloseFrame);
        }
    }

    @Override
    long tick(long nowNs) {
        boolean lazyPending = acknowledger.tick(nowNs);
        if (hasWorkingStream()) {
            // A later refusal proves the sender's death only if this address has answered.
            for (int path = 0; path < pathCount; path++) {
                if (!backoff.hasAnswered(path)
                        && backoff.pending(path) == 0
                        && backoff.failures(path) < MAX_FIRST_CHECKS) {
                    backoff.tryDial(path, false, false, nowNs);
                }
            }
            return lazyPending ? WARM_TICK_NS : Long.MAX_VALUE;
        }
        for (int path = 0; path < pathCount; path++) {
            if (backoff.pending(path) == 0 && nowNs - heardNs >= CHECK_AFTER_NS) {
                backoff.tryDial(path, false, true, nowNs);
            }
        }
        return 2 * WARM_TICK_NS;
    }

    @Override
    public void close() {
        super.close();
        inbox.arrived = inbox.finished;
        if (isReleased()) {
            releaseMemory();
        }
    }

    /** Messages that are whole can still be received after the link has ended. */
    @Override
    void releaseMemory() {
        inbox.dropFrom(inbox.arrived);
    }

    @Override
    boolean hasUndelivered() {
        return inbox.posted < inbox.arrived;
    }

    @Override
    public boolean expectsInput(InStream stream, long nowNs) {
        return stream.isPrimary() || stream.bodyLeft > 0 || nowNs - bulkNs < BULK_EXPECTED_NS;
    }

    @Override
    public boolean isFlushed() {
        // The last acknowledgement may have been lost with the streams, and a sender that lives is about to redial.
        return !acknowledger.isAnyDue() && (hasWorkingStream() || isEnded() || !hadBulk || backoff.isFailing(0));
    }

    @Override
    long finishedMessages() {
        return inbox.arrived;
    }

    @Override
    String operation() {
        return "receive from";
    }

    @Override
    int pathCount() {
        return pathCount;
    }

    @Override
    boolean hasWorkingStream() {
        return acknowledger.preferredStream() != null;
    }

    @Override
    public void report(StatsSink.LinkStats link, long nowNs) {
        reportCommon(link, nowNs);
        link.sending = false;
        link.redials = 0;
        link.messages = inbox.finished;
        link.bytes = receivedBytes;
        if (!hasWorkingStream()) {
            link.waiting = Waiting.CONNECTION;
        } else if (inbox.posted > inbox.arrived) {
            boolean begun = inbox.slot(inbox.arrived).totalBytes >= 0 || nowNs - bulkNs < BULK_EXPECTED_NS;
            link.waiting = begun ? Waiting.NETWORK : Waiting.PEER;
        } else {
            link.waiting =
                    Math.max(acknowledger.wanted(), inbox.arrived) > inbox.posted ? Waiting.CALLER : Waiting.NOTHING;
        }
    }

    @Override
    public void addTo(StatsSink.Totals totals) {
        totals.messagesReceived += inbox.finished;
        totals.bytesReceived += receivedBytes;
        totals.wireBytesReceived += wireBytes;
        totals.damagedFrames += damagedFrames;
    }

    long earlyBytes() {
        return inbox.earlyBytes;
    }

    private InStream longestSilent() {
        InStream oldest = streams.get(streams.size() - 1);
        for (InStream stream : streams) {
            if (!stream.isAborted() && stream.heardNs - oldest.heardNs < 0) {
                oldest = stream;
            }
        }
        return oldest;
    }
}
