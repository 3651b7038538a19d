package io.braid.internal.protocol;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.FrameHeader;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/**
 * What the two ends of a link have in common: framing, the peer's liveness, the timer and the way a link ends.
 *
 * <p>The {@link LinkIo} serialises all calls with one lock, except those that say otherwise. A link has <em>ended</em>
 * once it has failed or was closed, and is <em>released</em> once all its streams are closed too. A
 * sender that the caller has closed may go on for a while before it ends, to deliver its completed
 * sends. The caller's memory is <em>handed back</em> as soon as that needs none of it, and at the latest on release.
 */
public abstract class LinkEnd<S extends Stream> {
    static final long BUSY_TICK_NS = 2_000_000;
    static final long WARM_TICK_NS = 10_000_000;
    private static final long WARM_FOR_NS = 200_000_000;

    /** Idle links wake on a grid of about a quarter second, all together. */
    private static final long IDLE_GRID_NS = 1L << 28;

    final long id;
    final LinkIo io;
    final LinkOptions options;
    final ArrayList<S> streams = new ArrayList<>();
    final ConnectBackoff backoff;
    long heardNs;
    long redials;
    long damagedFrames;

    private final RequestWindow requests;
    private long activeNs;
    private volatile long dueNs;
    private String lastError = "";
    private volatile String peer = "the peer";
    private volatile @Nullable BraidException failure;
    private volatile @Nullable BraidException closedByCaller;
    private volatile boolean handedBack;
    private volatile boolean released;
    private volatile boolean closedByPeer;
    private @Nullable CloseFrame closeFrame;

    LinkEnd(long id, LinkIo io, LinkOptions options, RequestWindow requests, long nowNs) {
        this.id = id;
        this.io = io;
        this.options = options;
        this.requests = requests;
        this.backoff = new ConnectBackoff(io);
        this.heardNs = nowNs;
        this.activeNs = nowNs;
        this.dueNs = nowNs;
    }

    /** Queues a send or a receive, as {@link Channel#post} describes. */
    public abstract void post(long address, long sizeBytes, long nowNs);

    /** As {@link Channel#postWatched}. */
    public void postWatched(long address, long sizeBytes, long nowNs) {
        post(address, sizeBytes, nowNs);
    }

    /**
     * Moves queued frames into the stream's empty {@link Stream#output}, whose owner then adds their checksums.
     *
     * @param spareTime what the owner has for compression, in cores
     */
    public abstract void fill(S stream, double spareTime);

    /** The owner has run {@link Stream#code}, which took this long and gave this result. */
    public abstract void onCoded(S stream, boolean success, long elapsedNs, long nowNs);

    /** Whether the stream is likely to have input soon, so that a polling caller should try it. Needs no lock. */
    public abstract boolean expectsInput(S stream, long nowNs);

    /** Whether an unfinished request lies in this range. */
    public final boolean borrows(long address, long sizeBytes) {
        return closedByCaller == null && requests.borrows(address, sizeBytes);
    }

    /** Sends, or asks for, the acknowledgements that small messages would otherwise get later. */
    public abstract void requestAcks(long nowNs);

    /** Whether the receiver has ever admitted a stream. Needs no lock. */
    public abstract boolean isAdmitted();

    /** Whether the streams should be read although the caller has no reason to wait. */
    public boolean needsInput() {
        return false;
    }

    /** Sends a grant that was delayed to share a frame, because the caller stops polling. */
    public void releaseGrant() {}

    /** Whether the peer has everything that this end has reported as complete, or never will. */
    public abstract boolean isFlushed();

    public abstract void report(StatsSink.LinkStats link, long nowNs);

    public abstract void addTo(StatsSink.Totals totals);

    /** "send to" or "receive from". */
    abstract String operation();

    /** @param stagedBytes how much of what follows the header has been read with it */
    abstract void onFrame(S stream, long header, int stagedBytes, long nowNs);

    abstract void onBodyDone(S stream, long nowNs);

    abstract void afterStreamClosed(S stream, long nowNs);

    abstract void releaseMemory();

    /** Does the periodic work, and returns the longest that the next tick may wait. */
    abstract long tick(long nowNs);

    abstract boolean hasWorkingStream();

    abstract int pathCount();

    /** What a {@link CloseFrame} of this end counts. */
    abstract long finishedMessages();

    /** The peer has ended the link. */
    public abstract void onCloseFrame(CloseFrame theirs, long nowNs);

    /** As {@link Channel#poll}, without the I/O. For the posting thread; needs no lock. */
    public final long take() {
        // Read first: whatever finished before the memory was handed back is then visible below.
        boolean wasHandedBack = handedBack;
        long sizeBytes = requests.take();
        if (sizeBytes == Channel.PENDING && wasHandedBack && mustThrow()) {
            checkNotEnded();
        }
        return sizeBytes;
    }

    /** Whether {@link #take} would return a size or throw. For the posting thread. */
    public final boolean hasResult() {
        return requests.hasFinished() || (handedBack && mustThrow());
    }

    /** Whether a request is posted and not yet taken. For the posting thread. */
    public final boolean hasOpenRequests() {
        return requests.openCount() > 0;
    }

    private boolean mustThrow() {
        return hasOpenRequests() || !(closedByPeer || hasUndelivered());
    }

    /** Whether messages have arrived that no receive has taken yet. */
    boolean hasUndelivered() {
        return false;
    }

    /** Throws the reason why the link has ended, if it has. Needs no lock. */
    public final void checkNotEnded() {
        BraidException failed = closedByCaller != null ? closedByCaller : failure;
        if (failed != null) {
            throw failed;
        }
    }

    public final boolean isEnded() {
        return failure != null;
    }

    /** Whether the caller has closed it and it has not ended yet. */
    public final boolean isClosing() {
        return closedByCaller != null && !isEnded();
    }

    public final boolean isHandedBack() {
        return handedBack;
    }

    public final boolean isReleased() {
        return released;
    }

    /** When {@link #onTime} should next be called. Needs no lock. */
    public final long dueNs() {
        return dueNs;
    }

    public final String peer() {
        return peer;
    }

    public final void describePeer(String description) {
        peer = description;
    }

    /** This end's CLOSE frame, once the link has ended. */
    public final @Nullable CloseFrame closeFrame() {
        return closeFrame;
    }

    /** Accounts for {@code count} bytes that the owner has read to {@link Stream#readAddress}. */
    public final void onRead(S stream, int count, long nowNs) {
        if (stream.isAborted()) {
            return;
        }
        heardNs = nowNs;
        stream.heardNs = nowNs;
        if (stream.bodyLeft > 0) {
            if (isIntactSoFar(stream, count)) {
                advanceBody(stream, count, nowNs);
            }
        } else {
            stream.stagedBytes += count;
            parseStaged(stream, nowNs);
        }
    }

    /** It pauses at a block that has to be decoded, as the stream has room for only one. */
    final void parseStaged(S stream, long nowNs) {
        int staged = stream.stagedBytes;
        int at = 0;
        while (!stream.isAborted()
                && !stream.isDecodingDue()
                && staged - at >= (stream.bodyLeft > 0 ? 1 : FrameHeader.HEADER_BYTES)) {
            long address = stream.staging + at;
            int taken = stream.bodyLeft > 0 ? Math.min(staged - at, stream.bodyLeft) : FrameHeader.HEADER_BYTES;
            at += taken;
            if (stream.bodyLeft > 0) {
                stream.checkBody(address, taken);
                if (isIntactSoFar(stream, taken)) {
                    Memory.copy(address, stream.bodyAddress, taken);
                    advanceBody(stream, taken, nowNs);
                }
            } else if (stream.isHeaderIntact(address)) {
                onFrame(stream, address, staged - at, nowNs);
            } else {
                onDamage(stream);
            }
        }
        stream.stagedBytes = stream.isAborted() ? 0 : staged - at;
        if (stream.stagedBytes > 0) {
            Memory.copy(stream.staging + at, stream.staging, stream.stagedBytes);
        }
    }

    /** Checks the body, if these bytes complete it. */
    private boolean isIntactSoFar(S stream, int count) {
        if (count == stream.bodyLeft && !stream.isBodyIntact()) {
            onDamage(stream);
        }
        return !stream.isAborted();
    }

    /** Nothing behind a damaged frame can be trusted to be a frame, so it costs the stream. */
    final void onDamage(S stream) {
        damagedFrames++;
        io.damaged(stream);
        onStreamError(stream, "a frame was damaged on the way");
    }

    private void advanceBody(S stream, int count, long nowNs) {
        stream.bodyAddress += count;
        stream.bodyLeft -= count;
        if (stream.bodyLeft == 0) {
            onBodyDone(stream, nowNs);
        }
    }

    /** The stream's socket has failed or reached its end. */
    public final void onStreamError(S stream, String cause) {
        if (!stream.isAborted()) {
            lastError = cause;
            stream.closeReason = cause;
            redials++;
            abort(stream);
        }
    }

    /** Puts the CLOSE frame into the stream's output, if the link has ended and the stream is between two frames. */
    public final boolean fillCloseFrame(S stream) {
        CloseFrame last = closeFrame;
        if (last == null || !stream.output().isEmpty()) {
            return false;
        }
        stream.output()
                .addHeader(
                        FrameHeader.CLOSE,
                        last.reason(),
                        0,
                        last.messages(),
                        last.messageBytes(),
                        last.capacityBytes());
        stream.output().addChecksums();
        return true;
    }

    /** All I/O on an aborted stream has stopped. */
    public final void onStreamClosed(S stream, long nowNs) {
        streams.remove(stream);
        afterStreamClosed(stream, nowNs);
        stream.free();
        releaseIfDone();
    }

    /**
     * A dial led nowhere.
     *
     * @param refused nobody listens there, or some other process does; which proves nothing of an address that has
     *     never answered, as a firewall or NAT may be in the way
     */
    public final void onDialFailed(LinkIo.Dial dial, boolean refused, String cause, long nowNs) {
        backoff.finished(dial);
        backoff.failed(dial.path(), nowNs);
        lastError = dial.essential() || lastError.isEmpty() ? cause : lastError;
        backoff.setRefusing(dial.path(), refused);
        if (!refused || hasWorkingStream() || hasStreamBesides(dial.path())) {
            return;
        }
        if (backoff.hasAnswered(dial.path()) && backoff.refused(heardNs, nowNs)) {
            failAsPeerLost("its port refuses connections, so its process has ended or has closed its transport."
                    + " Read the peer's log; if it still runs, look for a firewall that rejects. Last error: " + cause);
        } else if (!isAdmitted() && backoff.areAllRefusing(pathCount()) && backoff.refused(heardNs, nowNs)) {
            failAsPeerLost("its port refuses connections and has never answered. Its process has ended, a firewall"
                    + " rejects, or the address leads to another host: check NCCL_SOCKET_IFNAME. Last error: " + cause);
        }
    }

    /**
     * A dial's TLS handshake has failed. Anybody on the way can cause that, so it never ends a link that was admitted,
     * and a new one only if it lasts on all paths.
     */
    public final void onDialNotSecured(LinkIo.Dial dial, String cause, long nowNs) {
        onDialFailed(dial, false, cause, nowNs);
        if (!isAdmitted()) {
            backoff.setRefusing(dial.path(), true);
            if (backoff.areAllRefusing(pathCount()) && backoff.refused(heardNs, nowNs)) {
                failAsPeerLost(cause);
            }
        }
    }

    /** Comes before {@link #onDialFailed}, if a greeting's checksum was wrong. */
    public final void onGreetingDamaged() {
        damagedFrames++;
    }

    /** A process that ends takes all its connections with it. */
    private boolean hasStreamBesides(int path) {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).path() != path && !streams.get(i).isAborted()) {
                return true;
            }
        }
        return false;
    }

    public final void onTime(long nowNs) {
        if (isEnded()) {
            dueNs = nowNs + IDLE_GRID_NS;
            return;
        }
        long timeoutNs = options.peerTimeoutNs();
        if (nowNs - dueNs > options.heartbeatNs()) {
            // This process was itself frozen, and the silence is not the peer's fault.
            onOwnPause(nowNs);
        } else if (timeoutNs > 0 && nowNs - heardNs > timeoutNs) {
            failAsPeerLost("nothing was heard for " + Deadline.describe(nowNs - heardNs)
                    + ", which is longer than BRAID_PEER_TIMEOUT. The peer is frozen or unreachable: check its host, the"
                    + " route and any firewall" + (lastError.isEmpty() ? "" : ". Last error: " + lastError));
            return;
        }
        long waitNs = Math.min(tick(nowNs), options.heartbeatNs());
        if (nowNs - activeNs < WARM_FOR_NS) {
            waitNs = Math.min(waitNs, WARM_TICK_NS);
        }
        dueNs = waitNs >= IDLE_GRID_NS ? (nowNs + waitNs) & -IDLE_GRID_NS : nowNs + waitNs;
    }

    void onOwnPause(long nowNs) {
        heardNs = nowNs;
    }

    /** The caller is done with the link. A sender then ends by itself, and a receiver waits for {@link #close}. */
    public void beginClose(long nowNs) {
        requestAcks(nowNs);
    }

    /** From now on the caller gets what it would from a link that has ended. */
    final void markClosing() {
        closedByCaller = closedError();
    }

    final void handBack() {
        if (!handedBack) {
            handedBack = true;
            io.progressed();
        }
    }

    /** Ends the link at the caller's wish, whatever is not delivered. */
    public void close() {
        end(closedError(), CloseFrame.CLOSED, 0, 0);
    }

    private BraidException closedError() {
        return new BraidException("cannot " + operation() + " " + peer + ": the link was closed");
    }

    /** Ends the link, unless it has ended already. */
    public final void fail(BraidException cause) {
        end(cause, CloseFrame.FAILED, 0, 0);
    }

    /** Fails the link because of the peer or the way to it. */
    public final void failAsPeerLost(String why) {
        fail(new PeerLostException(operation() + " " + peer + " failed: " + why));
    }

    final void violation(long header, String what) {
        fail(new BraidException(operation() + " " + peer + " failed: it broke the protocol with " + what + " (type "
                + FrameHeader.type(header) + ", length " + FrameHeader.length(header) + ", fields "
                + FrameHeader.a(header) + ", "
                + FrameHeader.b(header) + ", " + FrameHeader.c(header)
                + "). Check that both ends run the same Braid release"));
    }

    final void tooLarge(long messageBytes, long capacityBytes) {
        end(tooLargeError(messageBytes, capacityBytes), CloseFrame.TOO_LARGE, messageBytes, capacityBytes);
    }

    final UsageException tooLargeError(long messageBytes, long capacityBytes) {
        return new UsageException(operation() + " " + peer + " failed: a message of " + messageBytes
                + " bytes does not fit its receive of " + capacityBytes + " bytes. Post a receive at least as large as"
                + " the send, and check that all ranks make the same calls");
    }

    /** Ends the link for the reason that the peer gave. */
    final void acceptCloseFrame(CloseFrame theirs) {
        if (theirs.reason() == CloseFrame.TOO_LARGE) {
            tooLarge(theirs.messageBytes(), theirs.capacityBytes());
        } else if (theirs.reason() != CloseFrame.CLOSED) {
            failAsPeerLost("the link failed at the peer's end. Its log has the reason");
        } else if (!isEnded()) {
            closedByPeer = true;
            failAsPeerLost("the peer closed the link after " + theirs.messages()
                    + " messages. Check that both ends post the same number, and look at the peer's log");
        }
    }

    static CloseFrame closeFrameIn(long header) {
        return new CloseFrame(
                FrameHeader.flags(header), FrameHeader.a(header), FrameHeader.b(header), FrameHeader.c(header));
    }

    final void checkRoom() {
        if (requests.openCount() >= Channel.MAX_OPEN_REQUESTS) {
            throw new UsageException("cannot " + operation() + " " + peer + ": " + Channel.MAX_OPEN_REQUESTS
                    + " requests are open, which is the limit. Wait for the oldest before posting more");
        }
    }

    final void abort(S stream) {
        if (!stream.isAborted()) {
            stream.state = stream.state == Stream.State.DRAINING ? Stream.State.DROPPED : Stream.State.FAILED;
            io.abort(stream);
        }
    }

    /** Notes activity, which keeps the timer running quickly. */
    final void markActive(long nowNs) {
        activeNs = nowNs;
        tickWithin(WARM_TICK_NS, nowNs);
    }

    final void tickWithin(long waitNs, long nowNs) {
        if (dueNs - nowNs > waitNs) {
            dueNs = nowNs + waitNs;
            io.timerMoved();
        }
    }

    final void reportCommon(StatsSink.LinkStats link, long nowNs) {
        link.id = id;
        link.damagedFrames = damagedFrames;
        link.backend = "tcp";
        link.peer = peer;
        link.openRequests = requests.openCount();
        link.streamCount = streams.size();
        link.silentNs = nowNs - heardNs;
    }

    private void end(BraidException cause, int reason, long messageBytes, long capacityBytes) {
        if (isEnded()) {
            return;
        }
        closeFrame = new CloseFrame(reason, finishedMessages(), messageBytes, capacityBytes);
        failure = cause;
        for (int i = 0; i < streams.size(); i++) {
            abort(streams.get(i));
        }
        releaseIfDone();
    }

    private void releaseIfDone() {
        if (isEnded() && streams.isEmpty() && !released) {
            releaseMemory();
            handedBack = true;
            released = true;
            io.progressed();
        }
    }
}
