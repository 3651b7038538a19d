package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.internal.backend.Control.Message;
import io.braid.internal.backend.Control.Verb;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Wakeup;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The state of one end of a bridged link: its requests on their way through the pipe, and how it ends. One thread at a
 * time. Requests are numbered from 0, and {@code requests.first() <= finished <= submitted <= requests.end()}.
 *
 * <p>An end that closes tells the other how many requests it has finished, and that count is final for both. A receiver
 * answers once those messages are on its side, so they outlive the sender however late they are received.
 */
final class Flow {
    /**
     * The control link is read when it is this stale, between moving data and reporting it. A sender that cancels waits
     * far longer for its answer before it hands memory back, so a receiver that woke from a freeze and read such memory
     * (UCX reads it directly) learns of the cancellation before it reports the bytes.
     */
    private static final long CONTROL_STALE_NS = 10_000_000;

    /** A pipe may break just before the control link tells why. */
    private static final long GRACE_NS = 1_500_000_000;

    private static final long OPEN_ENDED = Long.MAX_VALUE;
    private static final byte[] NO_BODY = {};

    final RequestQueue requests = new RequestQueue();
    final Pins pins;

    private final Bridge bridge;
    private final boolean sending;
    private final Supplier<String> peer;
    private final StallWatch stalls;
    private @Nullable Pipe pipe;
    private @Nullable Control control;
    private @Nullable BraidException failure;

    private long submitted;
    private long finished;
    private long finishedBytes;
    private long controlReadNs = System.nanoTime();
    private long troubleNs;
    private boolean troubled;
    private boolean closing;

    /** The requests that can ever finish, once the peer has left. */
    private long limit = OPEN_ENDED;

    /** What the peer had finished at its last SYNC, or -1. */
    private long peerSynced = -1;

    private long peerMark;
    private int answersOwed;
    private int answersAwaited;
    private boolean delivered = true;

    Flow(Bridge bridge, boolean sending, Pipe pipe, Control control, Supplier<String> peer) {
        this.bridge = bridge;
        this.sending = sending;
        this.pipe = pipe;
        this.control = control;
        this.peer = peer;
        this.stalls = new StallWatch(bridge.peerTimeoutNs(), controlReadNs);
        this.pins = new Pins(bridge.backend());
    }

    /** Moves what can be moved, and tells whether anything was. */
    boolean advance(boolean readControl) {
        boolean moved = false;
        try {
            moved = pipe != null && move(pipe);
            long nowNs = System.nanoTime();
            if (moved) {
                stalls.onMoved(nowNs);
            }
            if (readControl || nowNs - controlReadNs > CONTROL_STALE_NS) {
                controlReadNs = nowNs;
                moved |= readControl();
            }
            settle(nowNs);
        } catch (BraidException e) {
            fail(e);
        }
        return moved;
    }

    /** Queues a request, and starts it if the pipe has room. */
    void post(long address, long sizeBytes) {
        requests.add(address, sizeBytes);
        try {
            if (requests.end() == finished + 1) {
                stalls.onMoved(System.nanoTime());
            }
            if (pipe != null) {
                submitTo(pipe);
            }
        } catch (BraidException e) {
            fail(e);
        }
    }

    private boolean move(Pipe open) {
        long before = submitted + finished;
        submitTo(open);
        boolean moved = open.progress();
        while (!closing && finished < Math.min(submitted, limit)) {
            long sizeBytes = open.reap();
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

    private void submitTo(Pipe open) {
        while (!closing && submitted < Math.min(requests.end(), limit)) {
            long address = requests.address(submitted);
            long sizeBytes = requests.sizeBytes(submitted);
            if (!open.submit(address, sizeBytes, pins.around(address, sizeBytes))) {
                return;
            }
            submitted++;
        }
    }

    private boolean readControl() {
        boolean heard = false;
        while (control != null) {
            Message message;
            try {
                message = control.receive();
            } catch (BraidException e) {
                dropControl();
                peerIsGone(e);
                return true;
            }
            if (message == null) {
                break;
            }
            heard = true;
            hear(message);
        }
        return heard;
    }

    private void hear(Message message) {
        switch (message.verb()) {
            case ACK -> answersAwaited--;
            case SYNC, CLOSE -> {
                peerSynced = message.count();
                peerMark = message.mark();
                answersOwed++;
                delivered = sending;
                stalls.onMoved(System.nanoTime());
                if (message.verb() == Verb.CLOSE) {
                    endAt(message.count());
                }
            }
            case STALLED -> {
                if (control != null && requests.end() > message.count() && stalls.standsStill(controlReadNs)) {
                    control.send(Verb.STALLED_TOO, message.count(), 0, NO_BODY);
                }
            }
            case STALLED_TOO -> {
                if (message.count() == finished && stalls.onConfirmed(controlReadNs)) {
                    throw broken("both ends have posted message " + finished + ", and nothing has moved for "
                            + Deadline.describe(bridge.peerTimeoutNs()) + " (BRAID_PEER_TIMEOUT)");
                }
            }
            case FAILED, MISUSED -> {
                endAt(sending ? message.count() : Math.min(finished, message.count()));
                dropControl();
                String text = "the " + this + " failed at its other end: " + Log.printable(message.text());
                fail(message.verb() == Verb.MISUSED ? new UsageException(text) : new PeerLostException(text));
            }
            default ->
                throw new BraidException("the " + this + " got " + message.verb() + " in mid-life: run one"
                        + " release of Braid on every rank");
        }
    }

    /** A peer that synced and then vanished has exited normally, which is as good as a close. */
    private void peerIsGone(BraidException cause) {
        if (limit == OPEN_ENDED && peerSynced >= 0) {
            endAt(Math.max(peerSynced, finished));
        } else if (limit == OPEN_ENDED) {
            fail(cause);
        }
        answersAwaited = 0;
    }

    private void endAt(long count) {
        if (sending) {
            // The receiver has these, even if the pipe's own word of it never comes.
            while (finished < Math.min(count, submitted)) {
                finishedBytes += requests.sizeBytes(finished++);
            }
            limit = finished;
            dropPipe();
        } else {
            limit = Math.max(count, requests.first());
            finished = Math.min(finished, limit);
        }
    }

    /** Draws the consequences of what has happened so far. */
    private void settle(long nowNs) {
        if (failure != null) {
            return;
        }
        delivered = delivered || pipe == null || finished >= limit || closing || pipe.hasArrived(peerMark);
        if (finished >= limit) {
            dropPipe();
        }
        for (; answersOwed > 0 && delivered && control != null; answersOwed--) {
            control.send(Verb.ACK, 0, 0, NO_BODY);
        }
        if (finished >= limit && requests.end() > limit && !closing) {
            dropControl();
            fail(new PeerLostException("the " + this + " was closed by its peer after " + limit + " messages, so this "
                    + (sending ? "send" : "receive") + " cannot complete: look for an error on the peer"));
        } else if (control == null && !delivered && submitted > finished && nowNs - movedNs() > GRACE_NS) {
            fail(new PeerLostException("the peer of the " + this + " left before message " + finished
                    + " had arrived: keep both ends running until the link is closed"));
        } else if (pipe != null && limit == OPEN_ENDED && !closing) {
            watch(pipe.trouble(), nowNs);
            if (control != null && finished < requests.end() && stalls.isTimeToAsk(nowNs)) {
                control.send(Verb.STALLED, finished, 0, NO_BODY);
            }
        }
    }

    private void watch(@Nullable String trouble, long nowNs) {
        if (trouble != null && !troubled) {
            troubled = true;
            troubleNs = nowNs;
        } else if (trouble != null && nowNs - troubleNs > GRACE_NS) {
            fail(broken(trouble));
        }
    }

    private PeerLostException broken(String how) {
        return new PeerLostException(
                "the " + this + " broke: " + how + "; only BRAID_BACKEND=tcp carries a link over a network fault");
    }

    /** Asks the peer to confirm that it has what was finished so far; see {@link #isAnswered}. */
    void sync() {
        announce(Verb.SYNC);
    }

    /** Finishes no further request, and tells the peer. {@link #abandon} follows once that {@link #isAnswered}. */
    void beginClose() {
        if (!closing) {
            announce(Verb.CLOSE);
            closing = true;
        }
    }

    private void announce(Verb verb) {
        if (control == null || pipe == null || closing || limit != OPEN_ENDED) {
            return;
        }
        try {
            control.send(verb, finished, sending ? pipe.mark() : 0, NO_BODY);
            answersAwaited++;
        } catch (BraidException e) {
            fail(e);
        }
    }

    /** Whether nothing is left to wait for: the peer has answered, or none of our memory or messages is at stake. */
    boolean isAnswered() {
        return answersAwaited <= 0 || control == null || pipe == null || submitted == (sending ? 0 : finished);
    }

    /** Ends the link without a word to the peer. Unfinished requests fail with {@code cause}. */
    void abandon(BraidException cause) {
        dropControl();
        fail(cause);
    }

    private void fail(BraidException cause) {
        dropPipe();
        if (failure == null) {
            failure = cause;
            if (control != null && !closing) {
                control.send(
                        cause instanceof UsageException ? Verb.MISUSED : Verb.FAILED,
                        finished,
                        String.valueOf(cause.getMessage()));
            }
        }
        dropControl();
    }

    private void dropPipe() {
        if (pipe != null) {
            pipe.close();
            pipe = null;
            pins.clear();
        }
    }

    private void dropControl() {
        if (control != null) {
            bridge.dispose(control::close);
            control = null;
        }
    }

    void signalOnControl(Wakeup waiter) {
        if (control != null) {
            control.signalOnProgress(waiter);
        }
    }

    boolean hasPipe() {
        return pipe != null;
    }

    /** Whether something is under way that only polling will bring to an end. */
    boolean isWaiting() {
        return failure == null && (finished < requests.end() || answersOwed > 0 || answersAwaited > 0 || troubled);
    }

    @Nullable
    BraidException failure() {
        return failure;
    }

    long finished() {
        return finished;
    }

    long finishedBytes() {
        return finishedBytes;
    }

    long movedNs() {
        return stalls.movedNs();
    }

    @Override
    public String toString() {
        return bridge.name() + (sending ? " link to " : " link from ") + peer.get();
    }
}
