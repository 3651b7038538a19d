package io.braid.internal.tcp.link;

import io.braid.internal.protocol.Sender;
import io.braid.internal.protocol.Stream;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.io.StreamIo;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.EventLoopPool;
import io.braid.internal.tcp.socket.Poller;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.SpinLock;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Moves bytes between one connection and the protocol. Whichever thread holds {@code owner} may do so. */
final class TcpStream<S extends Stream> extends EventLoop.Handler {
    /** So that one busy stream cannot keep a thread from the others. */
    private static final int MAX_READS_PER_TRANSFER = 8;

    private enum State {
        OPEN,
        /** The protocol wants it closed. */
        ABORTED,
        /** One thread has taken on closing it, after which {@code owner} stays locked for good. */
        CLOSING
    }

    final S stream;
    private final TcpLink<S> link;
    private final Connection connection;
    private final StreamIo io;
    private final int localPort;
    private final EventLoopPool workers;

    /** It changes only on its own thread, while that holds {@code owner}. */
    private volatile EventLoop loop;

    /** Null if a polling caller serves it, or else the main loop. */
    private volatile EventLoopPool.@Nullable Worker worker;

    private final SpinLock owner = new SpinLock();
    private final AtomicReference<State> state = new AtomicReference<>(State.OPEN);

    /** The protocol has frames for it. */
    private volatile boolean outputDue = true;

    /** The socket took less than there was to write. */
    private volatile boolean blocked;

    /** Its {@link StreamIo} holds bytes that have left the socket. */
    private volatile boolean inputBuffered;

    private Poller.@Nullable Registration registration;

    /** Its maker owns it until {@link #start}. */
    TcpStream(
            TcpLink<S> link,
            S stream,
            Connection connection,
            StreamIo io,
            int localPort,
            EventLoop mainLoop,
            EventLoopPool workers,
            EventLoopPool.@Nullable Worker worker) {
        this.link = link;
        this.stream = stream;
        this.connection = connection;
        this.io = io;
        this.localPort = localPort;
        this.workers = workers;
        this.worker = worker;
        this.loop = worker != null ? worker.loop() : mainLoop;
        inputBuffered = io.hasInput();
        owner.lock();
    }

    void start() {
        owner.unlock();
        loop.schedule(this);
        // Another thread may have left output for the owner.
        runDeferred();
    }

    Route route() {
        return connection.route();
    }

    boolean isOffloaded() {
        return worker != null;
    }

    /** Whether it has work that no input announces. */
    boolean needsPolling() {
        return blocked || inputBuffered;
    }

    /** Under the link's lock. */
    void onOutputReady() {
        outputDue = true;
    }

    /** Under the link's lock. */
    void onAborted() {
        state.set(State.ABORTED);
    }

    /** Closes it or gets its frames on their way, as the protocol has asked. The thread must own no stream. */
    void runDeferred() {
        if (!isOpen()) {
            close();
        } else if (outputDue && worker != null && !loop.isCurrent()) {
            loop.schedule(this);
        } else if (outputDue && !blocked) {
            transfer(false);
        }
    }

    @Override
    protected void run() {
        // It may have been scheduled on the loop that it has left.
        if (!loop.isCurrent() || moveIfSaturated()) {
            loop.schedule(this);
            return;
        }
        if (worker != null || !link.leaveToCaller()) {
            transfer(true);
            link.runDeferred();
        }
        updateInterest();
    }

    /** Returns whether it now belongs to another loop. */
    private boolean moveIfSaturated() {
        EventLoopPool.Worker present = worker;
        if (present == null || !present.isSaturated() || !owner.tryLock()) {
            return false;
        }
        try {
            EventLoopPool.Worker next = workers.rebalance(present, connection.socket(), link.end instanceof Sender);
            if (next == present) {
                return false;
            }
            if (registration != null) {
                registration.cancel();
                registration = null;
            }
            worker = next;
            loop = next.loop();
            return true;
        } finally {
            owner.unlock();
        }
    }

    /** Tells the loop what to wait for. On the loop's thread. */
    void updateInterest() {
        if (state.get() == State.CLOSING) {
            return;
        }
        try {
            if (registration == null) {
                registration = loop.register(connection.socket(), this);
            }
            boolean ours = isServedByLoop();
            registration.interest(ours, ours && blocked);
            if (ours && inputBuffered && isOpen()) {
                loop.schedule(this);
            }
        } catch (IOException | RuntimeException e) {
            onError(Exceptions.reason(e));
            link.runDeferred();
        }
    }

    /** Writes what is due and reads what has come, unless another thread is at it. Run what is deferred afterwards. */
    void transfer(boolean read) {
        boolean reading = read;
        // Output that became due while this thread was the owner has nobody else to write it.
        while (isOpen() && (reading || (outputDue && !blocked)) && owner.tryLock()) {
            boolean wasBlocked = blocked;
            try {
                writeAndRead(reading);
            } catch (RuntimeException | Error e) {
                link.failInternally(e);
            } finally {
                owner.unlock();
            }
            if (((blocked && !wasBlocked) || inputBuffered) && isServedByLoop()) {
                loop.schedule(this);
            }
            reading = false;
        }
    }

    private boolean isOpen() {
        return state.get() == State.OPEN;
    }

    private boolean isServedByLoop() {
        return worker != null || !link.caller.isPolling();
    }

    private void writeAndRead(boolean read) {
        try {
            write();
            if (read && read()) {
                write();
            }
        } catch (IOException e) {
            try {
                // The peer's last acknowledgements may lie in front of the error.
                while (isOpen() && read()) {
                    Thread.onSpinWait();
                }
            } catch (IOException same) {
                e.addSuppressed(same);
            }
            onError(Exceptions.reason(e));
        }
    }

    private boolean read() throws IOException {
        boolean polled = !isServedByLoop();
        int reads = 0;
        while (reads < MAX_READS_PER_TRANSFER && isOpen()) {
            int wanted = stream.readLength();
            int count = io.read(stream.readAddress(), wanted, polled && stream.expectsSmallMessage());
            if (count < 0) {
                onError("closed by the peer");
            }
            if (count <= 0) {
                break;
            }
            reads++;
            stream.checkRead(count);
            parse(count);
            // Neither an acknowledgement, which frees the sender's buffer, nor a finished request waits for more reads.
            if (count < wanted || outputDue || (polled && link.end.hasResult())) {
                break;
            }
        }
        if ((reads > 0 || inputBuffered) && inputBuffered != io.hasInput()) {
            inputBuffered = !inputBuffered;
        }
        return reads > 0;
    }

    private void parse(int count) {
        link.lock.lock();
        try {
            link.end.onRead(stream, count, System.nanoTime());
        } finally {
            link.lock.unlock();
        }
    }

    private void write() throws IOException {
        if (!outputDue && !blocked) {
            return;
        }
        IoVector output = stream.output();
        boolean full = false;
        while (isOpen() && !full) {
            if (!io.flush()) {
                full = true;
            } else if (!output.isEmpty()) {
                long written = io.write(output);
                output.consume(written);
                full = written == 0;
            } else if (outputDue) {
                fill();
                output.addChecksums();
            } else {
                break;
            }
        }
        if (blocked != full) {
            blocked = full;
        }
    }

    private void fill() {
        link.lock.lock();
        try {
            outputDue = false;
            link.end.fill(stream);
        } finally {
            link.lock.unlock();
        }
    }

    private void onError(String cause) {
        link.locked(end -> end.onStreamError(stream, cause));
    }

    /** Stops all I/O on an aborted stream and reports that, unless another thread is at it. */
    private void close() {
        if (!state.compareAndSet(State.ABORTED, State.CLOSING)) {
            return;
        }
        owner.lock();
        boolean reset = true;
        try {
            reset = !link.end.isEnded() || !tryWriteCloseFrame();
            if (!link.end.isEnded()) {
                Log.debug("stream " + stream.id() + " with " + link.end.peer() + " ends: " + stream.closeReason());
            }
            io.release();
        } finally {
            release(reset);
        }
    }

    private void release(boolean reset) {
        // Only its loop closes a descriptor, so the loop never meets the number again in another socket's hands.
        loop.execute(() -> {
            try {
                if (registration != null) {
                    registration.cancel();
                }
            } finally {
                connection.close(reset);
            }
        });
        if (worker != null) {
            worker.release();
        }
        link.removeStream(this);
    }

    /** Returns false if the connection is broken. */
    private boolean tryWriteCloseFrame() {
        try {
            if (link.test(end -> end.fillCloseFrame(stream))) {
                io.writeLast(stream.output());
            }
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    void describe(StatsSink.StreamStats stats) {
        stats.id = stream.id();
        stats.device = connection.route().device().name();
        stats.localPort = localPort;
        stats.bytes = stream.payloadBytes();
        stats.bytesPerSecond = stream.bytesPerSecond();
        stats.roundTripNs = 0;
        stats.retransmits = 0;
        if (state.get() != State.CLOSING) {
            connection.socket().describe(stats);
        }
    }
}
