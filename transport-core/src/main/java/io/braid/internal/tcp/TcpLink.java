package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.protocol.LinkIo;
import io.braid.internal.protocol.Stream;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.socket.EventLoopPool;
import io.braid.internal.util.Log;
import io.braid.internal.util.OutOfLine;
import io.braid.internal.util.SpinLock;
import io.braid.internal.util.WaitList;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Secret;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One end of a link on real sockets: the lock around its protocol, and the hand-over of its streams between a polling
 * caller and the home loop. {@link LinkChannel} adds what the caller sees.
 *
 * <p>The protocol's requests come under the lock and only set flags. Whoever called into it then calls {@link
 * #runDeferred}, holding neither the lock nor a stream, and that acts on them.
 */
abstract class TcpLink<S extends Stream> implements LinkIo {
    static final byte[] NOTHING = {};

    /** Timers may run this late, which saves waking the home loop for each. */
    private static final long TIMER_SLACK_NS = 10_000_000;

    final TcpEngine engine;
    final long id;
    final Secret secret;
    final SpinLock lock = new SpinLock();
    final LinkEnd<S> end;

    private final OutOfLine ticking = (first, second) -> tickNow();
    private final OutOfLine settling = (first, second) -> settleNow();
    final boolean callerHelps;
    final CallerPollTracker attendance;
    private volatile TcpStream<S>[] streams = newArray();
    private volatile boolean unsettled;
    private volatile boolean progressed;
    private volatile boolean timerMoved;
    private volatile boolean removed;
    final WaitList waiters = new WaitList();
    private int nextQuietStream;
    volatile LinkRole role = LinkRole.DATA;

    TcpLink(TcpEngine engine, long id, BiFunction<LinkIo, Long, LinkEnd<S>> protocol, Secret secret) {
        this.engine = engine;
        this.id = id;
        this.secret = secret;
        this.callerHelps = engine.progress != TcpOptions.Progress.THREADS;
        this.attendance = new CallerPollTracker(engine.home);
        this.end = protocol.apply(this, id);
    }

    abstract Route route(int path);

    abstract Greeting.Hello hello(Dial dial, Route route);

    /** The peer has welcomed a dial. Returns whether the connection became a stream. */
    abstract boolean onWelcome(Dial dial, Greeting.Reply reply, Connection connection, long greetingNs);

    void onKernelHolds(S stream, long position) {}

    void onOutOfDescriptors() {}

    /** Tries the streams that are likely to have work, and one of the others in turn. */
    final void pumpOwn(long nowNs, boolean all) {
        TcpStream<S>[] current = streams;
        int turn = current.length > 1 ? Integer.remainderUnsigned(nextQuietStream++, current.length) : 0;
        for (int i = 0; i < current.length; i++) {
            TcpStream<S> stream = current[i];
            if (!stream.offloaded
                    && (all || i == turn || stream.needsAttention() || end.expectsInput(stream.stream, nowNs))) {
                stream.pump(true);
            }
        }
    }

    final void tick() {
        OutOfLine.call(ticking, 0, 0);
        runDeferred();
    }

    private long tickNow() {
        lock.lock();
        try {
            long nowNs = System.nanoTime();
            if (nowNs - end.dueNs() >= 0) {
                end.onTime(nowNs);
                timerMoved = true;
                unsettled = true;
            }
        } finally {
            lock.unlock();
        }
        return 0;
    }

    /** On the home loop. Returns when to be called next. */
    final long onTime(long nowNs) {
        if (leaveToCaller()) {
            return nowNs + attendance.untilNextLookNs();
        }
        if (nowNs - end.dueNs() >= 0) {
            tick();
        }
        return end.dueNs();
    }

    /** On the home loop: whether a caller is polling, and so serves the streams that no worker does. */
    final boolean leaveToCaller() {
        if (attendance.look()) {
            for (TcpStream<S> stream : streams) {
                if (!stream.offloaded) {
                    stream.watch();
                }
            }
        }
        return attendance.isPresent();
    }

    final boolean isCallerDriven() {
        return attendance.isPresent();
    }

    final void wake() {
        waiters.signalAll();
    }

    /** Does what the protocol has asked for. */
    final void runDeferred() {
        if (unsettled) {
            OutOfLine.call(settling, 0, 0);
        }
    }

    private long settleNow() {
        while (unsettled) {
            unsettled = false;
            for (TcpStream<S> stream : streams) {
                if (stream.aborted) {
                    stream.end();
                } else if (stream.outputDue) {
                    stream.push();
                }
            }
            if (timerMoved) {
                timerMoved = false;
                if (!engine.home.isCurrent() || !engine.isTiming()) {
                    engine.home.runTimerBy(end.dueNs() + (engine.home.isCurrent() ? 0 : TIMER_SLACK_NS));
                }
            }
            if (end.isReleased() && !removed) {
                removed = true;
                engine.forget(this, Objects.requireNonNull(end.closeFrame()));
            }
            if (progressed) {
                progressed = false;
                wake();
            }
        }
        return 0;
    }

    @Override
    public final void outputReady(Stream stream) {
        if (stream.attachment() instanceof TcpStream<?> attached) {
            attached.outputDue = true;
        }
        unsettled = true;
    }

    @Override
    public final void abort(Stream stream) {
        ((TcpStream<?>) Objects.requireNonNull(stream.attachment())).aborted = true;
        unsettled = true;
    }

    @Override
    public final void dial(Dial dial) {
        engine.home.execute(() -> {
            if (!end.isEnded()) {
                OutboundHandshake.start(this, dial, route(dial.path()));
            }
        });
    }

    @Override
    public final void timerMoved() {
        timerMoved = true;
        unsettled = true;
    }

    @Override
    public final void progressed() {
        // A waiter that comes later looks for itself.
        if (!waiters.isEmpty() || end.isReleased()) {
            progressed = true;
            unsettled = true;
        }
    }

    /** Adopts a connection, if {@code admit} makes a stream of it. On the home loop. */
    final boolean attach(Connection connection, boolean express, Function<Long, @Nullable S> admit) {
        engine.tuning.beforeData(connection.sock());
        int localPort = connection.sock().localPort();
        EventLoopPool.Worker worker = engine.workers.size() > 0 && !(express && callerHelps)
                ? engine.workers.acquire(connection.sock(), this instanceof SendingLink)
                : null;
        TcpStream<S> attached = null;
        lock.lock();
        try {
            S stream = admit.apply(System.nanoTime());
            if (stream != null) {
                attached = new TcpStream<>(this, stream, connection, localPort, worker, newWriter(stream, connection));
                stream.attach(attached);
                TcpStream<S>[] grown = Arrays.copyOf(streams, streams.length + 1);
                grown[streams.length] = attached;
                streams = grown;
                unsettled = true;
            }
        } finally {
            lock.unlock();
        }
        if (attached != null) {
            attached.kick();
        } else if (worker != null) {
            worker.release();
        }
        runDeferred();
        return attached != null;
    }

    @Nullable
    ZeroCopyWriter newWriter(S stream, Connection connection) {
        return null;
    }

    final void onRead(S stream, int count) {
        lock.lock();
        try {
            end.onRead(stream, count, System.nanoTime());
        } finally {
            lock.unlock();
        }
    }

    final void fill(TcpStream<S> stream) {
        lock.lock();
        try {
            stream.outputDue = false;
            end.fill(stream.stream);
        } finally {
            lock.unlock();
        }
    }

    final boolean fillCloseFrame(S stream) {
        lock.lock();
        try {
            return end.fillCloseFrame(stream);
        } finally {
            lock.unlock();
        }
    }

    final void onBroken(S stream, String cause) {
        lock.lock();
        try {
            end.onStreamError(stream, cause);
        } finally {
            lock.unlock();
        }
    }

    final void fail(BraidException cause) {
        lock.lock();
        try {
            end.fail(cause);
        } finally {
            lock.unlock();
        }
    }

    final void onEnded(TcpStream<S> ended) {
        lock.lock();
        try {
            TcpStream<S>[] rest = Arrays.copyOf(streams, streams.length - 1);
            int index = Arrays.asList(streams).indexOf(ended);
            System.arraycopy(streams, index + 1, rest, index, rest.length - index);
            streams = rest;
            end.onStreamClosed(ended.stream, System.nanoTime());
        } finally {
            lock.unlock();
        }
    }

    /** Returns whether the connection became a stream. */
    final boolean onReply(Dial dial, Greeting.Reply reply, Connection connection, long greetingNs) {
        if (reply.status() == Greeting.Status.WELCOME) {
            return onWelcome(dial, reply, connection, greetingNs);
        }
        if (reply.status() == Greeting.Status.ENDED) {
            CloseFrame farewell = reply.closeFrame();
            locked(end -> end.onCloseFrame(farewell, System.nanoTime()));
        } else if (reply.status() == Greeting.Status.REFUSED) {
            refuse(Log.printable(reply.refusal()));
        }
        onDialFailed(dial, false, "the peer has no descriptor to spare");
        return false;
    }

    final void refuse(String why) {
        locked(end -> end.failAsPeerLost("the peer refused the link: " + why));
    }

    final void onDialFailed(Dial dial, boolean refused, String cause) {
        String trouble = "dialling " + route(dial.path()) + ": " + cause;
        locked(end -> end.onDialFailed(dial, refused, trouble, System.nanoTime()));
    }

    /** Calls into the protocol and settles. The thread must own no stream. */
    final void locked(Consumer<LinkEnd<S>> call) {
        lock.lock();
        try {
            call.accept(end);
        } finally {
            lock.unlock();
        }
        runDeferred();
    }

    final void closeNow() {
        locked(LinkEnd::close);
        awaitQuiet();
    }

    /** Short: at worst another thread is inside a system call that does not block. */
    final void awaitQuiet() {
        for (int attempt = 0; !end.isReleased(); attempt++) {
            SpinLock.backOff(attempt);
            runDeferred();
        }
    }

    final void requestAcks() {
        locked(end -> end.requestAcks(System.nanoTime()));
    }

    /** Reads and writes, and tells whether the peer has all that was reported as complete. */
    final boolean tryFlush() {
        long nowNs = System.nanoTime();
        pumpOwn(nowNs, true);
        runDeferred();
        lock.lock();
        try {
            return end.isFlushed();
        } finally {
            lock.unlock();
        }
    }

    final boolean owesBulk() {
        lock.lock();
        try {
            return end.hasOnlyCopiedBulk();
        } finally {
            lock.unlock();
        }
    }

    public final String peer() {
        return end.peer();
    }

    final void report(StatsSink sink, StatsSink.LinkStats link, StatsSink.StreamStats stream) {
        TcpStream<S>[] current;
        lock.lock();
        try {
            end.report(link, System.nanoTime());
            current = streams;
        } finally {
            lock.unlock();
        }
        link.role = role;
        sink.link(link);
        for (TcpStream<S> each : current) {
            each.describe(stream);
            sink.stream(stream);
        }
    }

    final void addTo(StatsSink.Totals totals) {
        lock.lock();
        try {
            end.addTo(totals);
        } finally {
            lock.unlock();
        }
    }

    @SuppressWarnings("unchecked")
    private static <S extends Stream> TcpStream<S>[] newArray() {
        return (TcpStream<S>[]) new TcpStream<?>[0];
    }
}
