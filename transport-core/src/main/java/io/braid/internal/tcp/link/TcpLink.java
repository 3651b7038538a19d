package io.braid.internal.tcp.link;

import io.braid.BraidException;
import io.braid.internal.codec.CodecWarmUp;
import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.protocol.LinkIo;
import io.braid.internal.protocol.LinkOptions;
import io.braid.internal.protocol.Stream;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.socket.SpinLock;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.SpareTime;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.CloseFrame;
import java.lang.System.Logger.Level;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One end of a link on real sockets: the lock around its protocol, its streams, and their hand-over between a polling
 * caller and the main loop.
 *
 * <p>The protocol's requests come under the lock and only set flags. Whoever called into it then calls {@link
 * #runDeferred}, holding neither the lock nor a stream, and that acts on them.
 */
public final class TcpLink<S extends Stream> implements LinkIo {
    /** Timers may run this late, which saves waking the main loop for each. */
    private static final long TIMER_SLACK_NS = 10_000_000;

    final SpinLock lock = new SpinLock();
    final LinkEnd<S> end;
    final CallerPollTracker caller = new CallerPollTracker(System.nanoTime());
    final PeerLabel label;

    final boolean mayCode;

    /** Whether a busy caller hands the primary stream to a worker. Within a host, workers have streams of their own. */
    final boolean lendsPrimary;

    /** That of the latest stream; empty without TLS. */
    volatile String cipher = "";

    private final LinkSide side;
    private final LinkContext context;
    private final LinkTimer timer;
    private final WaitList waiters = new WaitList();
    private volatile TcpStream<S>[] streams = noStreams();
    private volatile boolean deferred;
    private volatile boolean progressed;
    private volatile boolean timerMoved;
    private volatile boolean flushAwaited;
    private final AtomicBoolean releaseReported = new AtomicBoolean();
    private int nextQuietStream;

    /** The engine holds this link, and through this the caller's buffers. */
    @SuppressWarnings("UnusedVariable")
    private @Nullable Object bufferOwner;

    /** @param route the first that it takes */
    TcpLink(BiFunction<LinkIo, LinkOptions, LinkEnd<S>> protocol, Route route, LinkSide side, LinkContext context) {
        LinkOptions options = route.isSameHost() ? context.options().withinHost() : context.options();
        this.mayCode = options.compression() != CodingPolicy.Mode.NEVER;
        this.lendsPrimary = options.hasWorkers() && (mayCode || !route.isSameHost());
        if (mayCode) {
            CodecWarmUp.start();
        }
        this.side = side;
        this.context = context;
        this.timer = new LinkTimer(this, context.mainLoop());
        this.end = protocol.apply(this, options);
        this.label = new PeerLabel(end);
    }

    public void startTimer() {
        timer.runSoon();
    }

    /** For a link that has ended. */
    public CloseFrame closeFrame() {
        return Objects.requireNonNull(end.closeFrame());
    }

    /** Otherwise nobody needs to know whether its caller has time to spare. */
    boolean timesCaller() {
        return mayCode || lendsPrimary;
    }

    void keepReachable(Object owner) {
        bufferOwner = owner;
    }

    /** Tries the caller's streams: all, or those that are likely to have work and one of the others in turn. */
    void pollStreams(long nowNs, boolean all) {
        TcpStream<S>[] current = streams;
        int turn = current.length > 1 ? Integer.remainderUnsigned(nextQuietStream++, current.length) : 0;
        for (int i = 0; i < current.length; i++) {
            TcpStream<S> stream = current[i];
            if (!stream.isOffloaded()
                    && (all || i == turn || stream.needsPolling() || end.expectsInput(stream.stream, nowNs))) {
                stream.transfer(true);
                if (timesCaller() && current.length > 1) {
                    // Trying many streams in vain takes long too.
                    SpareTime.current().onTurn(System.nanoTime());
                }
            }
        }
    }

    void tickIfDue() {
        lock.lock();
        try {
            long nowNs = System.nanoTime();
            if (nowNs - end.dueNs() >= 0) {
                end.onTime(nowNs);
                timerMoved();
            }
        } catch (RuntimeException | Error e) {
            end.fail(internalError(e));
        } finally {
            lock.unlock();
        }
        runDeferred();
    }

    /** A fault of Braid's own, or a lack of memory or threads, must fail this link and not leave it hanging. */
    void failInternally(Throwable cause) {
        locked(locked -> locked.fail(internalError(cause)));
    }

    private BraidException internalError(Throwable cause) {
        return new BraidException("a link to " + end.peer() + " met " + Exceptions.withOrigin(cause), cause);
    }

    /** On the main loop: whether a caller is polling, and so serves the streams that no worker does. */
    boolean leaveToCaller() {
        if (caller.check(System.nanoTime())) {
            timer.runSoon();
            for (TcpStream<S> stream : streams) {
                if (!stream.isOffloaded()) {
                    stream.updateInterest();
                }
            }
        }
        return caller.isPolling();
    }

    /** Hands the caller's streams to the main loop. The thread must look at what it waits for after this call. */
    void beforeSleep(Wakeup wakeup) {
        waiters.add(wakeup);
        if (caller.onSleep(System.nanoTime())) {
            timer.runSoon();
        }
    }

    /** Does what the protocol has asked for. */
    void runDeferred() {
        while (deferred) {
            deferred = false;
            for (TcpStream<S> stream : streams) {
                try {
                    stream.runDeferred();
                } catch (RuntimeException | Error e) {
                    failInternally(e);
                }
            }
            if (timerMoved) {
                timerMoved = false;
                timer.runBy(end.dueNs() + (context.mainLoop().isCurrent() ? 0 : TIMER_SLACK_NS));
            }
            if (end.isReleased() && releaseReported.compareAndSet(false, true)) {
                timer.runSoon();
                context.dialer().cancelDials(side);
                context.onReleased().accept(side);
            }
            if (progressed) {
                progressed = false;
                waiters.signalAll();
            }
        }
        if (flushAwaited) {
            // Almost any event can flush a link, and this is only while it closes.
            waiters.signalAll();
        }
    }

    @Override
    public void outputReady(Stream stream) {
        if (stream.attachment() instanceof TcpStream<?> attached) {
            attached.onOutputReady();
        }
        deferred = true;
    }

    @Override
    public void abort(Stream stream) {
        ((TcpStream<?>) Objects.requireNonNull(stream.attachment())).onAborted();
        deferred = true;
    }

    @Override
    public void dial(Dial dial) {
        context.dialer().dial(side, dial);
    }

    @Override
    public void damaged(Stream stream) {
        Route route = ((TcpStream<?>) Objects.requireNonNull(stream.attachment())).route();
        context.mainLoop()
                .execute(() -> Log.once(
                        Level.WARNING,
                        "data from " + route.remote().getAddress().getHostAddress() + " arrived damaged at "
                                + route.device().name()
                                + ", and is sent again. Look for a faulty card or middlebox on that path"));
    }

    @Override
    public void pathImpaired(int path) {
        context.mainLoop().execute(() -> {
            Route route = side.route(path);
            Log.once(
                    Level.WARNING,
                    "the path from " + route.device().name() + " to "
                            + route.remote().getAddress().getHostAddress()
                            + " connects but hardly carries data, so links avoid it. Look for an MTU that differs"
                            + " along it, or for packet loss");
        });
    }

    @Override
    public void timerMoved() {
        timerMoved = true;
        deferred = true;
    }

    @Override
    public void progressed() {
        // A waiter that comes later looks for itself.
        if (!waiters.isEmpty() || end.isReleased()) {
            progressed = true;
            deferred = true;
        }
    }

    /** Adds the stream that {@code admit} makes under the lock, if it makes one. */
    @Nullable
    TcpStream<S> addStream(Supplier<@Nullable TcpStream<S>> admit) {
        lock.lock();
        try {
            TcpStream<S> added = admit.get();
            if (added != null) {
                added.stream.attach(added);
                TcpStream<S>[] grown = Arrays.copyOf(streams, streams.length + 1);
                grown[streams.length] = added;
                streams = grown;
                deferred = true;
            }
            return added;
        } finally {
            lock.unlock();
        }
    }

    void removeStream(TcpStream<S> closed) {
        lock.lock();
        try {
            TcpStream<S>[] rest = Arrays.copyOf(streams, streams.length - 1);
            int index = Arrays.asList(streams).indexOf(closed);
            System.arraycopy(streams, index + 1, rest, index, rest.length - index);
            streams = rest;
            end.onStreamClosed(closed.stream, System.nanoTime());
        } finally {
            lock.unlock();
        }
    }

    /** Calls into the protocol, and runs what that defers. The thread must own no stream. */
    void update(Consumer<LinkEnd<S>> call) {
        locked(call);
        runDeferred();
    }

    /** Calls into the protocol, for a thread that owns a stream and runs what is deferred later. */
    void locked(Consumer<LinkEnd<S>> call) {
        lock.lock();
        try {
            call.accept(end);
        } catch (RuntimeException | Error e) {
            end.fail(internalError(e));
        } finally {
            lock.unlock();
        }
    }

    boolean test(Predicate<LinkEnd<S>> question) {
        lock.lock();
        try {
            return question.test(end);
        } finally {
            lock.unlock();
        }
    }

    /** Waits until the peer has all that was reported as complete, and tells whether that was in time. */
    boolean awaitFlushed(Deadline deadline) {
        flushAwaited = true;
        pollOnce();
        return await(LinkEnd::isFlushed, deadline);
    }

    void pollOnce() {
        pollStreams(System.nanoTime(), true);
        runDeferred();
    }

    void close() {
        context.linger().close(this);
        bufferOwner = null;
    }

    /** Ends the link, whatever is not delivered. */
    public void abandon() {
        update(LinkEnd::close);
    }

    /** For a link that is closing or has ended. It waits only for the streams to stop. */
    void awaitHandedBack() {
        await(locked -> locked.isEnded() ? locked.isReleased() : locked.isHandedBack(), Deadline.NEVER);
    }

    /** For a link that is closing or has ended. It takes as long as the peer does, up to the peer's timeout. */
    public void awaitReleased() {
        await(LinkEnd::isReleased, Deadline.NEVER);
    }

    public boolean isReleased() {
        return end.isReleased();
    }

    private boolean await(Predicate<LinkEnd<S>> condition, Deadline deadline) {
        try (Wakeup wakeup = new Wakeup()) {
            while (!test(condition)) {
                beforeSleep(wakeup);
                if (!test(condition) && !wakeup.awaitUninterruptibly(deadline)) {
                    return false;
                }
            }
            return true;
        }
    }

    public void report(StatsSink sink, StatsSink.LinkStats link, StatsSink.StreamStats stream) {
        TcpStream<S>[] current;
        lock.lock();
        try {
            end.report(link, System.nanoTime());
            current = streams;
        } finally {
            lock.unlock();
        }
        link.role = label.role();
        link.cipher = cipher;
        sink.link(link);
        if (!sink.wantsStreams()) {
            return;
        }
        for (TcpStream<S> each : current) {
            each.describe(stream);
            sink.stream(stream);
        }
    }

    public void addTo(StatsSink.Totals totals) {
        lock.lock();
        try {
            end.addTo(totals);
        } finally {
            lock.unlock();
        }
    }

    @SuppressWarnings("unchecked")
    private static <S extends Stream> TcpStream<S>[] noStreams() {
        return (TcpStream<S>[]) new TcpStream<?>[0];
    }
}
