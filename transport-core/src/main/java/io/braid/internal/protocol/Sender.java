package io.braid.internal.protocol;

import io.braid.internal.spi.StatsSink;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.util.Deadline;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.FrameHeader;
import java.util.ArrayList;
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
    private static final int MAX_IDLE_RETIREMENTS = 64;

    private final Outbox outbox;
    private final ChunkScheduler scheduler;
    private final StreamMonitor monitor;
    private final StreamCountController streamCount;
    private final StreamPool pool;
    private final RoundTripEstimator[] roundTrips;

    /** Streams that have ended here, until the receiver says how much of each it got. */
    private final ArrayList<OutStream> retiring = new ArrayList<>();

    private volatile boolean admitted;
    private long heartbeatNs;
    private long announced;
    private long payloadProgressNs;
    private long arrivedAtPeer;
    private long resentBytes;

    public Sender(long id, LinkIo host, LinkOptions options, int pathCount, long nowNs) {
        this(id, host, options, new Outbox(options.inlineBytes()), pathCount, nowNs);
    }

    private Sender(long id, LinkIo host, LinkOptions options, Outbox outbox, int pathCount, long nowNs) {
        super(id, host, options, outbox, nowNs);
        this.outbox = outbox;
        scheduler = new ChunkScheduler(streams, outbox, host, options, pathCount);
        monitor = new StreamMonitor(this, scheduler, nowNs);
        streamCount = new StreamCountController(host, monitor, options.fixedStreams(), nowNs);
        pool = new StreamPool(streams, backoff, pathCount, options.fixedStreams(), nowNs);
        heartbeatNs = options.heartbeatNs();
        roundTrips = new RoundTripEstimator[pathCount];
        for (int path = 0; path < pathCount; path++) {
            roundTrips[path] = new RoundTripEstimator();
        }
    }

    /** Whether the receiver has ever admitted a stream. Needs no lock. */
    public boolean isAdmitted() {
        return admitted;
    }

    /**
     * A dial was welcomed. Returns its stream, or null if the link is over.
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
        RoundTripEstimator roundTrip = roundTrips[dial.path()];
        roundTrip.add(greetingNs, nowNs);
        long stalledNs = outbox.delivered < outbox.cleared ? nowNs - payloadProgressNs : 0;
        RateMeter rate = new RateMeter(monitor.guessRate(dial.path(), stalledNs));
        OutStream stream = new OutStream(dial, id, options.zeroCopyFromBytes(), rate, roundTrip, nowNs);
        streams.add(stream);
        if (!admitted) {
            admitted = true;
            payloadProgressNs = nowNs;
            io.progressed();
        }
        streamCount.restartEpoch(roundTrips[0].ns());
        markActive(nowNs);
        repair(nowNs);
        advance(0, nowNs);
        return stream;
    }

    /** The receiver has lost all its streams and asks whether this end lives. Using them shows that they are gone. */
    public void onChecked(long nowNs) {
        pingIdleStreams(nowNs);
        markActive(nowNs);
    }

    /** The kernel still refers to what was written to the stream from {@code position} on, and to nothing before. */
    public void onKernelHolds(OutStream stream, long position, long nowNs) {
        stream.kernelHoldsFrom(position);
        advance(0, nowNs);
    }

    @Override
    public void post(long address, long sizeBytes, long nowNs) {
        checkNotEnded();
        checkRoom();
        outbox.post(address, sizeBytes);
        markActive(nowNs);
        advance(0, nowNs);
    }

    /** Whether unread acknowledgements are about to use up the credit of a caller who never has to wait. */
    public boolean needsCredit() {
        return outbox.unmatchedCount() > FrameHeader.CREDIT_MESSAGES / 4
                || outbox.inlineBudget.spentBytes() > InlineBudget.USUAL_BYTES / 3;
    }

    /** Does all that the latest event has made possible. */
    private void advance(long acknowledgedBytes, long nowNs) {
        if (isEnded() || !admitted) {
            return;
        }
        if (outbox.delivered == outbox.cleared) {
            payloadProgressNs = nowNs;
        }
        if (outbox.advance()) {
            io.progressed();
        }
        scheduler.assign(streamCount.isMeasuring(), nowNs);
        boolean busy = false;
        for (int i = 0; i < streams.size() && !busy; i++) {
            busy = streams.get(i).backlogBytes > 0;
        }
        streamCount.account(acknowledgedBytes, busy && outbox.delivered < outbox.cleared, nowNs);
        if (busy) {
            tickWithin(BUSY_TICK_NS, nowNs);
        } else if (outbox.cleared < outbox.posted && announced <= outbox.cleared) {
            // No acknowledgement is on its way that would bring the grant, so ask for it.
            OutStream stream = scheduler.smallMessageStream();
            if (stream != null) {
                ping(stream, outbox.cleared > outbox.delivered ? FrameHeader.ACK_NOW : 0, nowNs);
            }
        }
    }

    @Override
    public void fill(OutStream stream) {
        if (!stream.aborted && stream.fill()) {
            io.outputReady(stream);
        }
    }

    @Override
    void onFrame(OutStream stream, long header, long nowNs) {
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
        long payloadBefore = stream.payloadBytes;
        long timedNs = stream.acknowledge(FrameHeader.a(header), nowNs);
        long newBytes = stream.payloadBytes - payloadBefore;
        if (stream.progressNs == nowNs) {
            monitor.onProgress(stream, timedNs, newBytes > 0);
        }
        if (newBytes > 0) {
            payloadProgressNs = nowNs;
        }
        advance(newBytes, nowNs);
    }

    private void onRetired(long header, long nowNs) {
        OutStream retired = find(retiring, FrameHeader.a(header));
        if (retired == null) {
            retired = find(streams, FrameHeader.a(header));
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
        advance(0, nowNs);
    }

    @Override
    void afterStreamClosed(OutStream stream, long nowNs) {
        if (isEnded()) {
            return;
        }
        if (stream.finalPosition >= 0) {
            resend(stream, nowNs);
        } else if (stream.holdsPayload() || retiring.size() < MAX_IDLE_RETIREMENTS) {
            retiring.add(stream);
        }
        if (!stream.health.leaving && stream.busyNs == 0 && stream.payloadBytes == 0) {
            // A path that kills each stream at birth must not be redialled in a tight loop.
            backoff.failed(stream.path(), nowNs);
        }
        // The request for a grant, or the grant, may have gone down with it.
        announced = 0;
        streamCount.restartEpoch(roundTrips[0].ns());
        markActive(nowNs);
        repair(nowNs);
        advance(0, nowNs);
    }

    /** Dials what is missing, and asks the receiver to retire what has ended. Returns whether more is left to do. */
    private boolean repair(long nowNs) {
        boolean missing = pool.maintain(streamCount.width(), admitted, nowNs);
        for (int i = 0; i < retiring.size(); i++) {
            OutStream retired = retiring.get(i);
            if (retired.retireSentOn == null || !retired.retireSentOn.isUsable()) {
                retired.retireSentOn = quickestStream();
                if (retired.retireSentOn != null) {
                    retired.retireSentOn.queueControl(FrameHeader.RETIRE, FrameHeader.ACK_NOW, 0, retired.id(), nowNs);
                    io.outputReady(retired.retireSentOn);
                }
            }
        }
        return missing || !retiring.isEmpty();
    }

    @Override
    long tick(long nowNs) {
        long timeoutNs = options.peerTimeoutNs();
        boolean inFlight = outbox.delivered < outbox.cleared;
        if (inFlight && timeoutNs > 0 && nowNs - payloadProgressNs > timeoutNs + 2 * heartbeatNs) {
            failAsPeerLost(
                    "the peer answers, but no data has got through for " + Deadline.describe(nowNs - payloadProgressNs)
                            + ". If small packets pass and large ones do not, make the MTU the same along the whole path");
            return Long.MAX_VALUE;
        }
        monitor.check(inFlight && (outbox.bulkBytes() > 0 || outbox.inlineBudget.isBacklogged()), nowNs);
        streamCount.tick(roundTrips[0].ns(), nowNs);
        outbox.inlineBudget.measure(streams);
        boolean repairing = repair(nowNs);
        advance(0, nowNs);
        boolean waiting = repairing || outbox.delivered < outbox.posted;
        long everyNs = waiting ? Math.min(heartbeatNs, WAITING_HEARTBEAT_NS) : heartbeatNs;
        long waitNs = heartbeatNs / 2;
        for (int i = 0; i < streams.size(); i++) {
            OutStream stream = streams.get(i);
            if (!stream.aborted && stream.isIdle() && nowNs - stream.heardNs >= everyNs) {
                ping(stream, FrameHeader.ACK_NOW, nowNs);
            } else if (stream.backlogBytes > 0 && !stream.health.suspect) {
                waitNs = BUSY_TICK_NS;
            }
            waitNs = stream.isIdle() ? waitNs : Math.min(waitNs, WAITING_HEARTBEAT_NS);
            waiting |= stream.health.suspect || stream.health.leaving;
        }
        return Math.min(waitNs, !hasWorkingStream() ? WARM_TICK_NS : waiting ? WAITING_TICK_NS : Long.MAX_VALUE);
    }

    @Override
    void onOwnPause(long nowNs) {
        super.onOwnPause(nowNs);
        payloadProgressNs = nowNs;
    }

    void pingIdleStreams(long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            if (!streams.get(i).aborted && streams.get(i).promptFrames == 0) {
                ping(streams.get(i), FrameHeader.ACK_NOW, nowNs);
            }
        }
    }

    void pingOneIdleStream(long nowNs) {
        OutStream stream = quickestStream();
        if (stream != null && stream.promptFrames == 0) {
            ping(stream, FrameHeader.ACK_NOW, nowNs);
        }
    }

    void pad(OutStream stream, int bytes, long nowNs) {
        for (int left = bytes; left > 0; left -= FrameHeader.MAX_PADDING_BYTES / 4) {
            stream.queueControl(FrameHeader.PING, FrameHeader.ACK_NOW, FrameHeader.MAX_PADDING_BYTES / 4, 0, nowNs);
        }
        io.outputReady(stream);
    }

    private void ping(OutStream stream, int flags, long nowNs) {
        boolean blocked = outbox.cleared < outbox.posted;
        announced = blocked ? outbox.posted : announced;
        stream.queueControl(FrameHeader.PING, flags, 0, blocked ? outbox.posted : 0, nowNs);
        io.outputReady(stream);
    }

    /** The usable stream with the least work ahead of a new frame; of idle ones, the one heard last. */
    private @Nullable OutStream quickestStream() {
        OutStream best = null;
        for (int i = 0; i < streams.size(); i++) {
            OutStream stream = streams.get(i);
            if (stream.isUsable() && (best == null || isQuicker(stream, best))) {
                best = stream;
            }
        }
        return best;
    }

    private static boolean isQuicker(OutStream stream, OutStream other) {
        boolean idle = stream.promptFrames == 0;
        return idle != (other.promptFrames == 0) ? idle : stream.heardNs - other.heardNs > 0;
    }

    private static @Nullable OutStream find(List<OutStream> among, long streamId) {
        for (OutStream stream : among) {
            if (stream.id() == streamId) {
                return stream;
            }
        }
        return null;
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
    }

    @Override
    public void requestAcks(long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            OutStream stream = streams.get(i);
            if (!stream.aborted && !stream.isIdle()) {
                ping(stream, FrameHeader.ACK_NOW, nowNs);
            }
        }
    }

    @Override
    public boolean isFlushed() {
        return isEnded() || outbox.delivered >= outbox.finished;
    }

    @Override
    public boolean hasOnlyCopiedBulk() {
        return outbox.finished == outbox.posted && outbox.bulkBytes() > 0;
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
    boolean hasWorkingStream() {
        return pool.anyUsable();
    }

    /** The link's latest throughput while busy, in bytes per nanosecond, or 0 if it is not measured. */
    double throughput() {
        return streamCount.latestRate();
    }

    int pathCount() {
        return roundTrips.length;
    }

    long inlineBytesInUse() {
        return outbox.inlineBudget.spentBytes();
    }

    @Override
    public void report(StatsSink.LinkStats link, long nowNs) {
        reportCommon(link, nowNs);
        link.sending = true;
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
        totals.copiedBytes += scheduler.smallChunkBytes;
        totals.redials += redials;
        totals.resentBytes += resentBytes;
    }
}
