package io.braid.internal.tcp.link;

import io.braid.internal.codec.BlockCodec;
import io.braid.internal.codec.CodecWarmUp;
import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.protocol.Stream;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.io.StreamIo;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.LoopAssignment;
import io.braid.internal.tcp.socket.SpinLock;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.SpareTime;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;

/** Moves bytes between one connection and the protocol. Whichever thread holds {@code owner} may do so. */
final class TcpStream<S extends Stream> extends EventLoop.Handler {
    /** So that one busy stream cannot keep a thread from the others. */
    private static final int MAX_READS_PER_TRANSFER = 8;

    private static final int MAX_BLOCKS_PER_TRANSFER = 8;

    /** A read or write of more than this is of bulk data. */
    private static final int BULK_BYTES = 48 << 10;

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

    /** Without a worker, a polling caller serves it, or else the main loop. It changes only while {@code owner} is held. */
    private final LoopAssignment assignment;

    private final SpinLock owner = new SpinLock();
    private final AtomicReference<State> state = new AtomicReference<>(State.OPEN);

    /** The protocol has frames for it. */
    private volatile boolean outputDue = true;

    /** The socket took less than there was to write. */
    private volatile boolean blocked;

    /** Its {@link StreamIo} holds bytes that have left the socket. */
    private volatile boolean inputBuffered;

    /** It has a block to compress, which had to wait for its next turn. */
    private volatile boolean codingLeft;

    /** Some of the output that is due must not wait for a worker. */
    private volatile boolean urgent;

    /** Its maker owns it until {@link #start}. */
    TcpStream(TcpLink<S> link, S stream, Connection connection, StreamIo io, int localPort, LoopAssignment assignment) {
        this.link = link;
        this.stream = stream;
        this.connection = connection;
        this.io = io;
        this.localPort = localPort;
        this.assignment = assignment;
        inputBuffered = io.hasInput();
        owner.lock();
    }

    void start() {
        owner.unlock();
        schedule();
        // Another thread may have left output for the owner.
        runDeferred();
    }

    Route route() {
        return connection.route();
    }

    boolean isOffloaded() {
        return assignment.isOffloaded();
    }

    /** Whether it has work that no input announces. */
    boolean needsPolling() {
        return blocked || inputBuffered || codingLeft;
    }

    /** Under the link's lock. */
    void onOutputReady() {
        urgent |= stream.isOutputUrgent();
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
        } else if (outputDue && assignment.isAwayFromWorker() && !(urgent && assignment.isOnLoan())) {
            schedule();
        } else if (outputDue && !blocked) {
            transfer(false);
        }
    }

    @Override
    protected void run() {
        // It may have been scheduled on the loop that it has left.
        if (!assignment.loop().isCurrent() || move()) {
            schedule();
            return;
        }
        if (isOffloaded() || !link.leaveToCaller()) {
            transfer(true);
            link.runDeferred();
        }
        updateInterest();
    }

    private void schedule() {
        assignment.loop().schedule(this);
    }

    /** Returns whether it now belongs to another loop. */
    private boolean move() {
        if (!assignment.wantsToMove() || !owner.tryLock()) {
            return false;
        }
        try {
            assignment.move();
            return !assignment.loop().isCurrent();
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
            boolean ours = isServedByLoop();
            assignment.watch(this, ours, ours && blocked);
            if (ours && (inputBuffered || codingLeft) && isOpen()) {
                schedule();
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
            if (assignment.wantsLoan()
                    || (((blocked && !wasBlocked) || inputBuffered || codingLeft) && isServedByLoop())) {
                schedule();
            }
            reading = false;
        }
    }

    private boolean isOpen() {
        return state.get() == State.OPEN;
    }

    private boolean isServedByLoop() {
        return isOffloaded() || !link.caller.isPolling();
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
            if (count > BULK_BYTES) {
                assignment.onBulkWork();
            }
            stream.checkRead(count);
            parse(count);
            while (stream.isDecodingDue()) {
                code();
            }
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
        if (!outputDue && !blocked && !codingLeft) {
            return;
        }
        IoVector output = stream.output();
        boolean full = false;
        int blocks = 0;
        while (isOpen() && !full) {
            if (!io.flush()) {
                full = true;
            } else if (!output.isEmpty()) {
                long written = io.write(output);
                output.consume(written);
                full = written == 0;
                if (written > BULK_BYTES) {
                    assignment.onBulkWork();
                }
            } else if (stream.isCodingDue() && blocks < MAX_BLOCKS_PER_TRANSFER && !assignment.isAwayFromWorker()) {
                blocks += code() ? 1 : 0;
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
        if (codingLeft != (stream.isCodingDue() && !full)) {
            codingLeft = !codingLeft;
        }
    }

    private void fill() {
        double spareTime = link.mayCode && CodecWarmUp.isDone() ? spareTime() : 0;
        link.lock.lock();
        try {
            outputDue = false;
            urgent = false;
            link.end.fill(stream, spareTime);
        } finally {
            link.lock.unlock();
        }
    }

    private boolean code() {
        long fromNs = System.nanoTime();
        boolean success = stream.code(BlockCodec.current());
        long nowNs = System.nanoTime();
        link.lock.lock();
        try {
            link.end.onCoded(stream, success, nowNs - fromNs, nowNs);
        } finally {
            link.lock.unlock();
        }
        if (success) {
            assignment.onBulkWork();
        }
        return success;
    }

    /** A caller has both directions to code, and a worker mostly one. */
    private double spareTime() {
        return assignment.mayGoOnLoan() || assignment.isAwayFromWorker()
                ? CodingPolicy.PLENTY
                : SpareTime.current().share() * (isOffloaded() ? CodingPolicy.PLENTY : 1);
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
        assignment.loop().execute(() -> {
            try {
                assignment.stopWatching();
            } finally {
                connection.close(reset);
            }
        });
        assignment.release();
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
