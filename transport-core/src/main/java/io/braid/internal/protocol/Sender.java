package io.braid.internal.protocol;

import io.braid.internal.host.Deadline;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.spi.StatsSink.Waiting;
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
    private final Scheduler scheduler;
    private final Health health;
    private final Widener widener;
    private final Roster roster;
    private final RoundTrip[] roundTrips;

    /** Streams that have ended here, until the receiver says how much of each it got. */
    private final ArrayList<OutStream> retiring = new ArrayList<>();

    private volatile boolean admitted;
    private long heartbeatNs;
    private long announced;
    private long payloadProgressNs;
    private long arrivedAtPeer;
    private long resentBytes;

    public Sender(long id, LinkHost host, LinkOptions options, int pathCount, long nowNs) {
        this(id, host, options, new Outbox(options.inlineBytes()), pathCount, nowNs);
    }

    private Sender(long id, LinkHost host, LinkOptions options, Outbox outbox, int pathCount, long nowNs) {
        super(id, host, options, outbox, nowNs);
        this.outbox = outbox;
        scheduler = new Scheduler(streams, outbox, host, options, pathCount);
        health = new Health(this, scheduler, nowNs);
        widener = new Widener(host, health, options.fixedStreams(), nowNs);
        roster = new Roster(streams, dials, pathCount, options.fixedStreams(), nowNs);
        heartbeatNs = options.heartbeatNs();
        roundTrips = new RoundTrip[pathCount];
        for (int path = 0; path < pathCount; path++) {
            roundTrips[path] = new RoundTrip();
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
    public @Nullable OutStream onWelcomed(LinkHost.Dial dial, long greetingNs, long peerHeartbeatNs, long nowNs) {
        dials.finished(dial);
        if (isOver()) {
            return null;
        }
        dials.succeeded(dial.path());
        heardNs = nowNs;
        heartbeatNs = Math.min(heartbeatNs, peerHeartbeatNs);
        RoundTrip roundTrip = roundTrips[dial.path()];
        roundTrip.add(greetingNs, nowNs);
        long stalledNs = outbox.delivered < outbox.cleared ? nowNs - payloadProgressNs : 0;
        RateMeter rate = new RateMeter(health.guessRate(dial.path(), stalledNs));
        OutStream stream = new OutStream(dial, id, options.lendFromBytes(), rate, roundTrip, nowNs);
        streams.add(stream);
        if (!admitted) {
            admitted = true;
            payloadProgressNs = nowNs;
            host.progressed();
        }
        widener.restartEpoch(roundTrips[0].ns());
        touch(nowNs);
        repair(nowNs);
        advance(0, nowNs);
        return stream;
    }

    /** The receiver has lost all its streams and asks whether this end lives. Using them shows that they are gone. */
    public void onChecked(long nowNs) {
        pingIdleStreams(nowNs);
        touch(nowNs);
    }

    /** The kernel still refers to what was written to the stream from {@code position} on, and to nothing before. */
    public void onKernelHolds(OutStream stream, long position, long nowNs) {
        stream.kernelHoldsFrom(position);
        advance(0, nowNs);
    }

    @Override
    public void post(long address, long sizeBytes, long nowNs) {
        checkNotOver();
        checkRoom();
        outbox.post(address, sizeBytes);
        touch(nowNs);
        advance(0, nowNs);
    }

    /** Whether unread acknowledgements are about to use up the credit of a caller who never has to wait. */
    public boolean needsCredit() {
        return outbox.unsettled() > Frame.CREDIT_MESSAGES / 4 || outbox.credit.spentBytes() > Credit.USUAL_BYTES / 3;
    }

    /** Does all that the latest event has made possible. */
    private void advance(long acknowledgedBytes, long nowNs) {
        if (isOver() || !admitted) {
            return;
        }
        if (outbox.delivered == outbox.cleared) {
            payloadProgressNs = nowNs;
        }
        if (outbox.advance()) {
            host.progressed();
        }
        scheduler.assign(widener.isMeasuring(), nowNs);
        boolean busy = false;
        for (int i = 0; i < streams.size() && !busy; i++) {
            busy = streams.get(i).backlogBytes > 0;
        }
        widener.account(acknowledgedBytes, busy && outbox.delivered < outbox.cleared, nowNs);
        if (busy) {
            tickWithin(BUSY_TICK_NS, nowNs);
        } else if (outbox.cleared < outbox.posted && announced <= outbox.cleared) {
            // No acknowledgement is on its way that would bring the grant, so ask for it.
            OutStream stream = scheduler.expressStream();
            if (stream != null) {
                ping(stream, outbox.cleared > outbox.delivered ? Frame.ACK_NOW : 0, nowNs);
            }
        }
    }

    @Override
    public void fill(OutStream stream) {
        if (!stream.doomed && stream.fill()) {
            host.outputReady(stream);
        }
    }

    @Override
    void onFrame(OutStream stream, long header, long nowNs) {
        switch (Frame.type(header)) {
            case Frame.ACK -> onAck(stream, header, nowNs);
            case Frame.RETIRED -> onRetired(header, nowNs);
            case Frame.CLOSE -> onFarewell(farewellIn(header), nowNs);
            default -> violation(header, "an unknown frame");
        }
    }

    @Override
    void onBodyDone(OutStream stream, long nowNs) {
        throw new IllegalStateException("no frame to a sender has a body");
    }

    private void onAck(OutStream stream, long header, long nowNs) {
        if (!stream.isPlausible(Frame.a(header))) {
            violation(header, "an acknowledgement of what was not sent");
            return;
        }
        outbox.granted = Math.max(outbox.granted, Frame.b(header));
        long payloadBefore = stream.payloadBytes;
        long timedNs = stream.acknowledge(Frame.a(header), nowNs);
        long newBytes = stream.payloadBytes - payloadBefore;
        if (stream.progressNs == nowNs) {
            health.onProgress(stream, timedNs, newBytes > 0);
        }
        if (newBytes > 0) {
            payloadProgressNs = nowNs;
        }
        advance(newBytes, nowNs);
    }

    private void onRetired(long header, long nowNs) {
        OutStream retired = find(retiring, Frame.a(header));
        if (retired == null) {
            retired = find(streams, Frame.a(header));
        }
        if (retired == null) {
            return;
        }
        if (Frame.b(header) < 0 || ((Frame.flags(header) & Frame.UNKNOWN) != 0 && retired.holdsPayload())) {
            violation(header, "no record of a stream that carried data");
            return;
        }
        retired.finalPosition = Frame.b(header);
        onBroken(retired, "the peer lost a stream");
        if (retiring.remove(retired)) {
            resend(retired, nowNs);
        }
    }

    private void resend(OutStream retired, long nowNs) {
        resentBytes += retired.surrender(outbox);
        advance(0, nowNs);
    }

    @Override
    void onStreamEnded(OutStream stream, long nowNs) {
        if (isOver()) {
            return;
        }
        if (stream.finalPosition >= 0) {
            resend(stream, nowNs);
        } else if (stream.holdsPayload() || retiring.size() < MAX_IDLE_RETIREMENTS) {
            retiring.add(stream);
        }
        if (!stream.health.leaving && stream.busyNs == 0 && stream.payloadBytes == 0) {
            // A path that kills each stream at birth must not be redialled in a tight loop.
            dials.failed(stream.path(), nowNs);
        }
        // The request for a grant, or the grant, may have gone down with it.
        announced = 0;
        widener.restartEpoch(roundTrips[0].ns());
        touch(nowNs);
        repair(nowNs);
        advance(0, nowNs);
    }

    /** Dials what is missing, and asks the receiver to retire what has ended. Returns whether more is left to do. */
    private boolean repair(long nowNs) {
        boolean missing = roster.maintain(widener.width(), admitted, nowNs);
        for (int i = 0; i < retiring.size(); i++) {
            OutStream retired = retiring.get(i);
            if (retired.messenger == null || !retired.messenger.isUsable()) {
                retired.messenger = quickestStream();
                if (retired.messenger != null) {
                    retired.messenger.queueControl(Frame.RETIRE, Frame.ACK_NOW, 0, retired.id(), nowNs);
                    host.outputReady(retired.messenger);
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
            lose("the peer answers, but no data has got through for " + Deadline.describe(nowNs - payloadProgressNs)
                    + ". If small packets pass and large ones do not, make the MTU the same along the whole path");
            return Long.MAX_VALUE;
        }
        health.check(inFlight && (outbox.bulkBytes() > 0 || outbox.credit.isPilingUp()), nowNs);
        widener.tick(roundTrips[0].ns(), nowNs);
        outbox.credit.measure(streams);
        boolean repairing = repair(nowNs);
        advance(0, nowNs);
        boolean waiting = repairing || outbox.delivered < outbox.posted;
        long everyNs = waiting ? Math.min(heartbeatNs, WAITING_HEARTBEAT_NS) : heartbeatNs;
        long waitNs = heartbeatNs / 2;
        for (int i = 0; i < streams.size(); i++) {
            OutStream stream = streams.get(i);
            if (!stream.doomed && stream.isIdle() && nowNs - stream.heardNs >= everyNs) {
                ping(stream, Frame.ACK_NOW, nowNs);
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
            if (!streams.get(i).doomed && streams.get(i).promptFrames == 0) {
                ping(streams.get(i), Frame.ACK_NOW, nowNs);
            }
        }
    }

    void pingOneIdleStream(long nowNs) {
        OutStream stream = quickestStream();
        if (stream != null && stream.promptFrames == 0) {
            ping(stream, Frame.ACK_NOW, nowNs);
        }
    }

    void pad(OutStream stream, int bytes, long nowNs) {
        for (int left = bytes; left > 0; left -= Frame.MAX_PADDING_BYTES / 4) {
            stream.queueControl(Frame.PING, Frame.ACK_NOW, Frame.MAX_PADDING_BYTES / 4, 0, nowNs);
        }
        host.outputReady(stream);
    }

    private void ping(OutStream stream, int flags, long nowNs) {
        boolean blocked = outbox.cleared < outbox.posted;
        announced = blocked ? outbox.posted : announced;
        stream.queueControl(Frame.PING, flags, 0, blocked ? outbox.posted : 0, nowNs);
        host.outputReady(stream);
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
    public void onFarewell(Farewell theirs, long nowNs) {
        arrivedAtPeer = isOver() ? arrivedAtPeer : theirs.messages();
        acceptFarewell(theirs);
    }

    @Override
    void onQuiet() {
        outbox.shutDown(arrivedAtPeer);
        retiring.clear();
    }

    @Override
    public void hurry(long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            OutStream stream = streams.get(i);
            if (!stream.doomed && !stream.isIdle()) {
                ping(stream, Frame.ACK_NOW, nowNs);
            }
        }
    }

    @Override
    public boolean isFlushed() {
        return isOver() || outbox.delivered >= outbox.finished;
    }

    @Override
    public boolean owesBulk() {
        return outbox.finished == outbox.posted && outbox.bulkBytes() > 0;
    }

    @Override
    public boolean expectsInput(OutStream stream, long nowNs) {
        return stream.isExpress() || stream.promptFrames > 0;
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
        return roster.anyUsable();
    }

    /** The link's latest throughput while busy, in bytes per nanosecond, or 0 if it is not measured. */
    double throughput() {
        return widener.latestRate();
    }

    int pathCount() {
        return roundTrips.length;
    }

    long spentCreditBytes() {
        return outbox.credit.spentBytes();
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
        totals.copiedBytes += scheduler.unlentBytes;
        totals.redials += redials;
        totals.resentBytes += resentBytes;
    }
}
