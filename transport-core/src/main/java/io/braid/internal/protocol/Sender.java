package io.braid.internal.protocol;

import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.codec.WireRate;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.protocol.striping.ChunkScheduler;
import io.braid.internal.protocol.striping.InlineBudget;
import io.braid.internal.protocol.striping.PathProbation;
import io.braid.internal.protocol.striping.RateMeter;
import io.braid.internal.protocol.striping.RoundTripEstimator;
import io.braid.internal.protocol.striping.StreamMonitor;
import io.braid.internal.protocol.striping.StreamPool;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.util.Deadline;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.FrameHeader;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The sending end of a link. It dials every stream, and resends a chunk only after both ends have retired the stream
 * that it was on, so no duplicate can land in a buffer that was handed back.
 */
public final class Sender extends LinkEnd<OutStream> {
    /** With a send open, streams are tested this often: a grant may have vanished with one. */
    private static final long WAITING_HEARTBEAT_NS = 1_000_000_000;

    private static final long WAITING_TICK_NS = 50_000_000;

    private final Outbox outbox;
    private final ChunkScheduler<OutStream> scheduler;
    private final StreamMonitor<OutStream> monitor;
    private final PathProbation<OutStream> probation;
    private final StreamPool pool;
    private final Pinger pinger;
    private final RetiringStreams retiring;
    private final CodingPolicy coding;

    private volatile boolean admitted;
    private long heartbeatNs;
    private long payloadProgressNs;
    private long arrivedAtPeer;
    private long resentBytes;

    /** Makes an end with a path for each of {@code counts}. All senders of a process share one {@code wire}. */
    public Sender(long id, LinkIo io, LinkOptions options, List<StreamCount> counts, WireRate wire, long nowNs) {
        this(id, io, options, counts, wire, new Outbox(options.inlineBytes()), nowNs);
    }

    private Sender(
            long id,
            LinkIo io,
            LinkOptions options,
            List<StreamCount> counts,
            WireRate wire,
            Outbox outbox,
            long nowNs) {
        super(id, io, options, outbox, nowNs);
        this.outbox = outbox;
        coding = new CodingPolicy(options.compression(), wire);
        pinger = new Pinger(streams, outbox, io);
        retiring = new RetiringStreams(pinger, io);
        scheduler = new ChunkScheduler<>(streams, counts.size(), options.maxChunkBytes(), options.hasWorkers());
        MonitorActions actions = new MonitorActions();
        probation = new PathProbation<>(streams, counts.size(), backoff, actions, io::pathImpaired);
        pool = new StreamPool(streams, probation, counts, nowNs);
        monitor = new StreamMonitor<>(streams, counts.size(), probation, actions, nowNs);
        heartbeatNs = options.heartbeatNs();
    }

    @Override
    public boolean isAdmitted() {
        return admitted;
    }

    /**
     * A dial was welcomed. Returns its stream, or null if the link has ended.
     *
     * @param greetingNs how long the answer to the greeting took
     * @param peerHeartbeatNs how often the receiver needs to hear from this end
     */
    public @Nullable OutStream onWelcomed(LinkIo.Dial dial, long greetingNs, long peerHeartbeatNs, long nowNs) {
        backoff.finished(dial);
        if (isEnded()) {
            return null;
        }
        backoff.succeeded(dial.path());
        heardNs = nowNs;
        heartbeatNs = Math.min(heartbeatNs, peerHeartbeatNs);
        RoundTripEstimator roundTrip = pool.roundTrip(dial.path());
        if (!hasWorkingStream()) {
            // A queue that has grown may be why the others were given up.
            roundTrip.forget();
        }
        roundTrip.add(greetingNs, nowNs);
        long stalledNs = outbox.delivered < outbox.cleared ? nowNs - payloadProgressNs : 0;
        RateMeter rate = new RateMeter(monitor.guessRate(dial.path(), stalledNs, nowNs));
        OutStream stream = new OutStream(dial, options, coding, rate, roundTrip, nowNs);
        streams.add(stream);
        probation.onNewStream(stream, nowNs);
        if (!admitted) {
            admitted = true;
            payloadProgressNs = nowNs;
            io.progressed();
        }
        markActive(nowNs);
        repair(nowNs);
        advance(nowNs);
        return stream;
    }

    /** The receiver has lost all its streams and asks whether this end lives. Using them shows that they are gone. */
    public void onChecked(long nowNs) {
        pinger.pingIdleStreams(nowNs);
        markActive(nowNs);
    }

    /** The first call has the stream replaced as soon as another works. After the second it gets no work in any case. */
    public void expire(OutStream stream, long nowNs) {
        if (stream.health().expiring && !stream.isAborted()) {
            stream.drain("it has carried as much as it may");
        }
        stream.health().expiring = true;
        markActive(nowNs);
    }

    @Override
    public void post(long address, long sizeBytes, long nowNs) {
        checkNotEnded();
        checkRoom();
        outbox.post(address, sizeBytes);
        markActive(nowNs);
        advance(nowNs);
    }

    /** Whether unread acknowledgements are about to use up the credit of a caller who never has to wait. */
    @Override
    public boolean needsInput() {
        return outbox.unmatchedCount() > FrameHeader.CREDIT_MESSAGES / 4
                || outbox.inlineBudget.spentBytes() > InlineBudget.USUAL_BYTES / 3;
    }

    /** Does all that the latest event has made possible. */
    private void advance(long nowNs) {
        if (isEnded() || !admitted) {
            return;
        }
        if (outbox.delivered == outbox.cleared) {
            payloadProgressNs = nowNs;
        }
        if (outbox.advance()) {
            io.progressed();
        }
        if (isClosing() && continueClose()) {
            return;
        }
        assignChunks(nowNs);
        if (pool.updateLoad(outbox.delivered < outbox.cleared, nowNs)) {
            tickWithin(BUSY_TICK_NS, nowNs);
        } else if (pinger.mustRequestGrant()) {
            // No acknowledgement is on its way that would bring the grant, so ask for it.
            OutStream stream = scheduler.smallMessageStream();
            if (stream != null) {
                pinger.ping(stream, outbox.cleared > outbox.delivered ? FrameHeader.ACK_NOW : 0, nowNs);
            }
        }
    }

    /** Assigns all that can be assigned now, lost parts first. */
    private void assignChunks(long nowNs) {
        boolean estimated = false;
        while (true) {
            Outbox.LostChunk lost = outbox.lost.peek();
            Outbox.Message message = lost != null ? lost.message : outbox.unassigned();
            if (message == null || outbox.isCancelled(message)) {
                return;
            }
            long offset = lost != null ? lost.offset : message.assignedBytes;
            long leftBytes = lost != null ? lost.lengthBytes : message.sizeBytes - offset;
            boolean small = outbox.isSmallCopy(message);
            boolean timed = !small || ChunkScheduler.isWorthStriping(leftBytes, outbox.inlineBudget);
            if (timed && !estimated) {
                scheduler.updateEstimates(outbox.bulkBytes(), coding.expectedShare());
                estimated = true;
            }
            OutStream stream =
                    timed ? scheduler.earliestToDeliver(leftBytes, nowNs) : scheduler.inlineStream(leftBytes, nowNs);
            if (stream == null) {
                return;
            }
            int length = small ? (int) leftBytes : scheduler.chunkBytes(stream, leftBytes);
            stream.queueChunk(message, offset, length, timed, nowNs);
            io.outputReady(stream);
            if (lost == null) {
                outbox.assign(message, length);
            } else if (length == leftBytes) {
                outbox.lost.remove();
                message.references--;
            } else {
                lost.offset += length;
                lost.lengthBytes -= length;
            }
        }
    }

    @Override
    public void fill(OutStream stream, double spareTime) {
        long siblingsAheadBytes = 0;
        for (int i = 0; spareTime > 0 && i < streams.size(); i++) {
            siblingsAheadBytes += streams.get(i) == stream ? 0 : streams.get(i).aheadBytes();
        }
        if (!stream.isAborted() && stream.fill(outbox, siblingsAheadBytes, spareTime)) {
            io.outputReady(stream);
        }
    }

    @Override
    public void onCoded(OutStream stream, boolean success, long elapsedNs, long nowNs) {
        stream.finishCoding(elapsedNs);
        if (success) {
            pool.onCompressed(stream.path());
        }
        io.outputReady(stream);
    }

    @Override
    void onFrame(OutStream stream, long header, int stagedBytes, long nowNs) {
        switch (FrameHeader.type(header)) {
            case FrameHeader.ACK -> onAck(stream, header, nowNs);
            case FrameHeader.RETIRED -> onRetired(header, nowNs);
            case FrameHeader.CLOSE -> onCloseFrame(closeFrameIn(header), nowNs);
            default -> violation(header, "an unknown frame");
        }
    }

    @Override
    void onBodyDone(OutStream stream, long nowNs) {
        throw new IllegalStateException("no frame to a sender has a body");
    }

    private void onAck(OutStream stream, long header, long nowNs) {
        if (!stream.isPlausible(FrameHeader.a(header))) {
            violation(header, "an acknowledgement of what was not sent");
            return;
        }
        outbox.granted = Math.max(outbox.granted, FrameHeader.b(header));
        coding.onOffer(FrameHeader.flags(header) / FrameHeader.SPARE_TIME_PER_CORE);
        long newBytes = stream.acknowledge(FrameHeader.a(header), nowNs);
        if (stream.progressNs() == nowNs) {
            monitor.onProgress(stream, newBytes > 0);
        }
        if (newBytes > 0) {
            pool.onAcknowledged(stream.path(), newBytes, FrameHeader.c(header));
            if (pool.isStriping(stream.path())) {
                scheduler.onAcknowledged(nowNs - payloadProgressNs);
            }
            payloadProgressNs = nowNs;
        }
        advance(nowNs);
    }

    private void onRetired(long header, long nowNs) {
        OutStream retired = retiring.find(FrameHeader.a(header));
        if (retired == null) {
            retired = Stream.find(streams, FrameHeader.a(header));
        }
        if (retired == null) {
            return;
        }
        if (FrameHeader.b(header) < 0
                || ((FrameHeader.flags(header) & FrameHeader.UNKNOWN) != 0 && retired.holdsPayload())) {
            violation(header, "no record of a stream that carried data");
            return;
        }
        retired.finalPosition = FrameHeader.b(header);
        onStreamError(retired, "the peer lost a stream");
        if (retiring.remove(retired)) {
            resend(retired, nowNs);
        }
    }

    private void resend(OutStream retired, long nowNs) {
        resentBytes += retired.requeueUndelivered(outbox);
        advance(nowNs);
    }

    @Override
    void afterStreamClosed(OutStream stream, long nowNs) {
        if (isEnded()) {
            return;
        }
        if (stream.finalPosition >= 0) {
            resend(stream, nowNs);
        } else {
            retiring.add(stream);
        }
        if (stream.state == Stream.State.FAILED && !stream.rate().isMeasured() && stream.payloadBytes == 0) {
            // A path that breaks each new stream must not be redialled in a tight loop.
            backoff.failed(stream.path(), nowNs);
        }
        pinger.forgetGrantRequest();
        markActive(nowNs);
        repair(nowNs);
        advance(nowNs);
    }

    /** Dials what is missing, and asks the receiver to retire what is closed. Returns whether more is left to do. */
    private boolean repair(long nowNs) {
        boolean missing = pool.maintain(admitted, nowNs);
        return retiring.sendRequests(nowNs) || missing;
    }

    @Override
    long tick(long nowNs) {
        long timeoutNs = options.peerTimeoutNs();
        boolean inFlight = outbox.delivered < outbox.cleared;
        if (inFlight && timeoutNs > 0 && nowNs - payloadProgressNs > timeoutNs + 2 * heartbeatNs) {
            failAsPeerLost(
                    "the peer answers, but no data has got through for " + Deadline.describe(nowNs - payloadProgressNs)
                            + ". If small packets pass and large ones do not, make the MTU the same along the whole path."
                            + " The peer's log says if frames arrive damaged");
            return Long.MAX_VALUE;
        }
        boolean bulkActive = inFlight && (outbox.bulkBytes() > 0 || outbox.inlineBudget.isBacklogged());
        monitor.check(bulkActive, heardNs, nowNs);
        pool.tick(nowNs);
        outbox.inlineBudget.measure(streams);
        boolean repairing = repair(nowNs);
        advance(nowNs);
        boolean waiting = repairing || outbox.delivered < outbox.posted;
        long everyNs = waiting ? Math.min(heartbeatNs, WAITING_HEARTBEAT_NS) : heartbeatNs;
        long waitNs = heartbeatNs / 2;
        for (int i = 0; i < streams.size(); i++) {
            OutStream stream = streams.get(i);
            if (stream.isDraining() && stream.isIdle()) {
                abort(stream);
            } else if (bulkActive && stream.isUsable() && stream.isIdle() && scheduler.isTooSlow(stream)) {
                // Padding, never payload, shows whether a stream that is passed over has recovered or has to go.
                pinger.pad(stream, nowNs);
            } else if (!stream.isAborted() && stream.isIdle() && nowNs - stream.heardNs >= everyNs) {
                pinger.ping(stream, FrameHeader.ACK_NOW, nowNs);
            } else if (stream.backlogBytes() > 0 && !stream.health().isSuspect()) {
                waitNs = BUSY_TICK_NS;
            }
            waitNs = stream.isIdle() ? waitNs : Math.min(waitNs, WAITING_HEARTBEAT_NS);
            waiting |= stream.health().isSuspect() || stream.isDraining();
        }
        return Math.min(waitNs, !hasWorkingStream() ? WARM_TICK_NS : waiting ? WAITING_TICK_NS : Long.MAX_VALUE);
    }

    @Override
    void onOwnPause(long nowNs) {
        super.onOwnPause(nowNs);
        payloadProgressNs = nowNs;
    }

    @Override
    public void onCloseFrame(CloseFrame theirs, long nowNs) {
        arrivedAtPeer = isEnded() ? arrivedAtPeer : theirs.messages();
        acceptCloseFrame(theirs);
    }

    @Override
    void releaseMemory() {
        outbox.shutDown(arrivedAtPeer);
        retiring.clear();
        pool.updateLoad(false, heardNs);
    }

    @Override
    public void requestAcks(long nowNs) {
        pinger.requestAcks(nowNs);
    }

    @Override
    public boolean isFlushed() {
        return isEnded() || outbox.delivered >= outbox.finished;
    }

    @Override
    public void beginClose(long nowNs) {
        if (isEnded() || isClosing()) {
            return;
        }
        markClosing();
        outbox.cancelled = true;
        if (!continueClose()) {
            requestAcks(nowNs);
            markActive(nowNs);
        }
    }

    /** Returns whether the link has ended. */
    private boolean continueClose() {
        if (isFlushed()) {
            close();
            return true;
        }
        boolean borrowing = false;
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).borrowsMemory()) {
                borrowing = true;
                abort(streams.get(i));
            }
        }
        if (!borrowing) {
            handBack();
        }
        return false;
    }

    @Override
    public boolean expectsInput(OutStream stream, long nowNs) {
        return stream.isPrimary() || stream.promptFrames > 0;
    }

    @Override
    long finishedMessages() {
        return outbox.finished;
    }

    @Override
    String operation() {
        return "send to";
    }

    @Override
    int pathCount() {
        return pool.pathCount();
    }

    @Override
    boolean hasWorkingStream() {
        return pool.anyUsable();
    }

    long inlineBytesInUse() {
        return outbox.inlineBudget.spentBytes();
    }

    @Override
    public void report(StatsSink.LinkStats link, long nowNs) {
        reportCommon(link, nowNs);
        link.sending = true;
        link.redials = redials;
        link.messages = outbox.finished;
        link.bytes = outbox.finishedBytes;
        if (!hasWorkingStream()) {
            link.waiting = Waiting.CONNECTION;
        } else if (outbox.finished < outbox.posted) {
            link.waiting = outbox.delivered < outbox.cleared ? Waiting.NETWORK : Waiting.PEER;
        } else {
            link.waiting = outbox.granted > outbox.posted ? Waiting.CALLER : Waiting.NOTHING;
        }
    }

    @Override
    public void addTo(StatsSink.Totals totals) {
        totals.messagesSent += outbox.finished;
        totals.bytesSent += outbox.finishedBytes;
        totals.wireBytesSent += outbox.wireBytes;
        totals.copiedBytes += outbox.copiedBytes;
        totals.redials += redials;
        totals.damagedFrames += damagedFrames;
        totals.resentBytes += resentBytes;
    }

    private final class MonitorActions implements StreamMonitor.Actions<OutStream> {
        @Override
        public void abort(OutStream stream, String cause) {
            pool.onReplaced(stream.path());
            onStreamError(stream, cause);
        }

        @Override
        public void pingIdleStreams(long nowNs) {
            pinger.pingIdleStreams(nowNs);
        }

        @Override
        public void pad(OutStream stream, long nowNs) {
            pinger.pad(stream, nowNs);
        }
    }
}
