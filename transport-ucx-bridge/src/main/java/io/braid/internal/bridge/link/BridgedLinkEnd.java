package io.braid.internal.bridge.link;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.internal.bridge.link.ControlMessage.MessageType;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The state of one end of a bridged link: its requests on their way through the path, and how it ends. One thread at a
 * time. Requests are numbered from 0, and {@code requests.first() <= finished <= submitted <= requests.end()}.
 *
 * <p>An end that closes tells the other how many requests it has finished, and that count is final for both. A receiver
 * answers once those messages are on its side, so they outlive the sender however late they are received.
 */
final class BridgedLinkEnd {
    private enum State {
        OPEN,
        /** The peer was told how many requests have finished, so no further one may. */
        CLOSING,
        /** Closed for the caller, whose memory it has let go of. The path still delivers the completed sends. */
        LINGERING,
        /** The path and the control connection are closed, and unfinished requests throw the failure. */
        ENDED
    }

    /**
     * The control link is read when it is this stale, between moving data and reporting it. A sender that cancels waits
     * far longer for its answer before it hands memory back, so a receiver that woke from a freeze and read such memory
     * (UCX reads it directly) learns of the cancellation before it reports the bytes.
     */
    private static final long CONTROL_STALE_NS = 10_000_000;

    /** A path may break just before the control link tells why. */
    private static final long FAULT_GRACE_NS = 1_500_000_000;

    private static final long NO_LIMIT = Long.MAX_VALUE;

    final RequestQueue requests = new RequestQueue();

    private final MemoryRegistrations registrations;
    private final String backendName;
    private final BridgeContext context;
    private final boolean sending;
    private final Supplier<String> peer;
    private final StallDetector stalls;
    private @Nullable DataPath path;
    private @Nullable ControlConnection control;
    private @Nullable BraidException failure;

    private long submitted;
    private long finished;
    private long finishedBytes;
    private long controlReadNs = System.nanoTime();
    private long controlReads;
    private long lingeringSinceNs;
    private State state = State.OPEN;

    /** Once the path has reported a fault, when the link fails of it. */
    private @Nullable Deadline faultDeadline;

    /** The requests that can ever finish, once the peer has left. */
    private long limit = NO_LIMIT;

    /** What the peer had finished at its last SYNC, or -1. */
    private long peerSynced = -1;

    private long peerMark;
    private int acksOwed;
    private int acksAwaited;

    /** Whether all that the peer's last SYNC or CLOSE covers is on this side. */
    private boolean peerDataArrived = true;

    BridgedLinkEnd(
            BridgeContext context, boolean sending, DataPath path, ControlConnection control, Supplier<String> peer) {
        this.context = context;
        this.backendName = context.backend().kind().label();
        this.sending = sending;
        this.path = path;
        this.control = control;
        this.peer = peer;
        this.stalls = new StallDetector(context.peerTimeoutNs(), controlReadNs);
        this.registrations = new MemoryRegistrations(context.backend());
    }

    /** For a thread that is signalled of control messages. Tells whether anything moved. */
    boolean advance(boolean controlSignalled) {
        return advance(controlSignalled, false);
    }

    /** For a caller that polls, and so also looks for control messages from time to time. */
    void advanceForCaller() {
        advance(false, true);
    }

    private boolean advance(boolean controlSignalled, boolean pollControl) {
        boolean moved = false;
        try {
            moved = path != null && move(path);
            long nowNs = System.nanoTime();
            if (moved) {
                stalls.onMoved(nowNs);
            }
            if (controlSignalled || ((moved || pollControl) && nowNs - controlReadNs > CONTROL_STALE_NS)) {
                controlReadNs = nowNs;
                controlReads++;
                moved |= readControl();
            }
            updateState(nowNs);
        } catch (BraidException e) {
            fail(e);
        }
        return moved;
    }

    /** Queues a request, and starts it if the path has room. */
    void post(long address, long sizeBytes) {
        requests.add(address, sizeBytes);
        try {
            if (requests.end() == finished + 1) {
                stalls.onMoved(System.nanoTime());
            }
            if (path != null) {
                submitTo(path);
            }
        } catch (BraidException e) {
            fail(e);
        }
    }

    private boolean move(DataPath openPath) {
        long before = submitted + finished;
        submitTo(openPath);
        boolean moved = openPath.progress();
        while (state == State.OPEN && finished < Math.min(submitted, limit)) {
            long sizeBytes = openPath.pollCompletion();
            if (sizeBytes == Channel.PENDING) {
                break;
            }
            if (sizeBytes > requests.sizeBytes(finished)) {
                throw new UsageException("a message of " + sizeBytes + " bytes does not fit its receive of "
                        + requests.sizeBytes(finished) + " bytes (message " + finished + " from " + peer.get()
                        + "): post receives that are at least as large as the sends");
            }
            requests.resize(finished++, sizeBytes);
            finishedBytes += sizeBytes;
        }
        return moved || submitted + finished != before;
    }

    private void submitTo(DataPath openPath) {
        while (state == State.OPEN && submitted < Math.min(requests.end(), limit)) {
            long address = requests.address(submitted);
            long sizeBytes = requests.sizeBytes(submitted);
            if (!openPath.submit(address, sizeBytes, registrations.handleFor(address, sizeBytes))) {
                return;
            }
            submitted++;
        }
    }

    private boolean readControl() {
        boolean received = false;
        while (control != null) {
            ControlMessage message;
            try {
                message = control.receive();
            } catch (BraidException e) {
                closeControl();
                onControlLost(e);
                return true;
            }
            if (message == null) {
                break;
            }
            received = true;
            onControlMessage(message);
        }
        return received;
    }

    private void onControlMessage(ControlMessage message) {
        switch (message.type()) {
            case ACK -> acksAwaited--;
            case SYNC, CLOSE -> {
                peerSynced = message.count();
                peerMark = message.mark();
                acksOwed++;
                peerDataArrived = sending;
                stalls.onMoved(System.nanoTime());
                if (message.type() == MessageType.CLOSE) {
                    endAt(message.count());
                }
            }
            case STALLED -> {
                if (control != null && requests.end() > message.count() && stalls.isStalled(controlReadNs)) {
                    control.send(ControlMessage.of(MessageType.STALLED_TOO, message.count(), 0));
                }
            }
            case STALLED_TOO -> {
                if (message.count() == finished && stalls.onConfirmed(controlReadNs)) {
                    throw broken("both ends have posted message " + finished + ", and nothing has moved for "
                            + Deadline.describe(context.peerTimeoutNs()) + " (BRAID_PEER_TIMEOUT)");
                }
            }
            case FAILED, MISUSED -> {
                endAt(sending ? message.count() : Math.min(finished, message.count()));
                closeControl();
                String text = "the " + this + " failed at its other end: " + Log.printable(message.reason());
                fail(message.type() == MessageType.MISUSED ? new UsageException(text) : new PeerLostException(text));
            }
            default ->
                throw new BraidException("the " + this + " got " + message.type() + " after its handshake: run one"
                        + " release of Braid on every rank");
        }
    }

    /** A peer that synced and then vanished has exited normally, which is as good as a close. */
    private void onControlLost(BraidException cause) {
        if (limit == NO_LIMIT && peerSynced >= 0) {
            endAt(Math.max(peerSynced, finished));
        } else if (limit == NO_LIMIT) {
            fail(cause);
        }
        acksAwaited = 0;
    }

    private void endAt(long count) {
        if (sending) {
            // The receiver has these, even if the path never reports them.
            while (finished < Math.min(count, submitted)) {
                finishedBytes += requests.sizeBytes(finished++);
            }
            limit = finished;
            closePath();
        } else {
            limit = Math.max(count, requests.first());
            finished = Math.min(finished, limit);
        }
    }

    /** Acknowledges what is safe, and ends the link if it cannot go on. */
    private void updateState(long nowNs) {
        if (state == State.ENDED) {
            return;
        }
        if (state == State.LINGERING) {
            long timeoutNs = context.peerTimeoutNs();
            if (isAcknowledged() || (timeoutNs > 0 && nowNs - lingeringSinceNs > timeoutNs)) {
                abort(Objects.requireNonNull(failure));
                return;
            }
        }
        peerDataArrived = peerDataArrived
                || path == null
                || finished >= limit
                || state != State.OPEN
                || path.hasArrived(peerMark);
        if (finished >= limit) {
            closePath();
        }
        for (; acksOwed > 0 && peerDataArrived && control != null; acksOwed--) {
            control.send(ControlMessage.of(MessageType.ACK, 0, 0));
        }
        if (finished >= limit && requests.end() > limit && state == State.OPEN) {
            closeControl();
            fail(new PeerLostException("the " + this + " was closed by its peer after " + limit + " messages, so this "
                    + (sending ? "send" : "receive") + " cannot complete: look for an error on the peer"));
        } else if (control == null && !peerDataArrived && submitted > finished && nowNs - movedNs() > FAULT_GRACE_NS) {
            fail(new PeerLostException("the peer of the " + this + " left before message " + finished
                    + " had arrived: keep both ends running until the link is closed"));
        } else if (path != null && limit == NO_LIMIT && state == State.OPEN) {
            checkFault(path.fault());
            if (control != null && finished < requests.end() && stalls.isTimeToAsk(nowNs)) {
                control.send(ControlMessage.of(MessageType.STALLED, finished, 0));
            }
        }
    }

    private void checkFault(@Nullable String fault) {
        if (fault != null && faultDeadline == null) {
            faultDeadline = Deadline.after(Duration.ofNanos(FAULT_GRACE_NS));
        } else if (fault != null && faultDeadline != null && faultDeadline.passed()) {
            fail(broken(fault));
        }
    }

    private PeerLostException broken(String how) {
        return new PeerLostException(
                "the " + this + " broke: " + how + "; only BRAID_BACKEND=tcp carries a link over a network fault");
    }

    /** Asks the peer to confirm that it has what was finished so far; see {@link #isAcknowledged}. */
    void beginSync() {
        announce(MessageType.SYNC);
    }

    /** Finishes no further request, and tells the peer. {@link #finishClose} follows. */
    void beginClose() {
        if (state == State.OPEN) {
            announce(MessageType.CLOSE);
            // Announcing can fail the link.
            state = state == State.OPEN ? State.CLOSING : state;
        }
    }

    /** Whether the peer may read the memory of unfinished sends itself. */
    boolean exposesOpenSends() {
        return sending && submitted > finished && !context.backend().copies();
    }

    boolean hasCompletedSends() {
        return sending && finished > 0;
    }

    /** Lets go of the caller's memory. Unfinished requests fail with {@code cause}. */
    void finishClose(BraidException cause) {
        if (state == State.CLOSING && hasCompletedSends() && !isAcknowledged() && dropOpenSends()) {
            state = State.LINGERING;
            lingeringSinceNs = System.nanoTime();
            failure = cause;
            registrations.clear();
        } else if (state != State.LINGERING) {
            abort(cause);
        }
    }

    private boolean dropOpenSends() {
        return submitted == finished || (path != null && path.tryDropOpenSends());
    }

    private void announce(MessageType type) {
        if (control == null || path == null || state != State.OPEN || limit != NO_LIMIT) {
            return;
        }
        try {
            control.send(ControlMessage.of(type, finished, sending ? path.mark() : 0));
            acksAwaited++;
        } catch (BraidException e) {
            fail(e);
        }
    }

    /** Whether nothing is left to wait for: the peer has answered, or none of our memory or messages is at stake. */
    boolean isAcknowledged() {
        return acksAwaited <= 0 || control == null || path == null || submitted == (sending ? 0 : finished);
    }

    /** Ends the link without telling the peer. Unfinished requests fail with {@code cause}. */
    void abort(BraidException cause) {
        closeControl();
        fail(cause);
    }

    private void fail(BraidException cause) {
        closePath();
        if (control != null && state == State.OPEN) {
            MessageType type = cause instanceof UsageException ? MessageType.MISUSED : MessageType.FAILED;
            control.send(ControlMessage.withReason(type, finished, String.valueOf(cause.getMessage())));
        }
        failure = failure == null ? cause : failure;
        state = State.ENDED;
        closeControl();
    }

    private void closePath() {
        if (path != null) {
            path.close();
            path = null;
            registrations.clear();
        }
    }

    private void closeControl() {
        if (control != null) {
            context.closer().execute(control::close);
            control = null;
        }
    }

    void signalOnControl(Wakeup waiter) {
        if (control != null) {
            control.signalOnProgress(waiter);
        }
    }

    /** How often the control connection has been read. */
    long controlReads() {
        return controlReads;
    }

    void register(long address, long sizeBytes) {
        if (path != null) {
            registrations.add(address, sizeBytes);
        }
    }

    /** False, with nothing done, if an unfinished request lies in the range. */
    boolean tryDeregister(long address, long sizeBytes) {
        if (requests.touches(finished, address, sizeBytes)) {
            return false;
        }
        registrations.remove(address, sizeBytes);
        return true;
    }

    /** Whether something is under way that only polling will bring to an end. */
    boolean needsPolling() {
        return state != State.ENDED
                && (finished < requests.end() || acksOwed > 0 || acksAwaited > 0 || faultDeadline != null);
    }

    /** Whether the oldest request can be taken off {@link #requests}. */
    boolean hasFinishedRequest() {
        return requests.first() < finished;
    }

    /** Whether unfinished requests throw. */
    boolean hasFailed() {
        return failure != null;
    }

    boolean hasEnded() {
        return state == State.ENDED;
    }

    void throwFailure() {
        if (failure != null) {
            throw failure;
        }
    }

    void describe(StatsSink.LinkStats stats) {
        stats.sending = sending;
        stats.backend = backendName;
        stats.messages = finished;
        stats.bytes = finishedBytes;
        stats.openRequests = (int) (requests.end() - finished);
        stats.silentNs = System.nanoTime() - movedNs();
    }

    long movedNs() {
        return stalls.movedNs();
    }

    @Override
    public String toString() {
        return backendName + (sending ? " link to " : " link from ") + peer.get();
    }
}
