package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.protocol.Stream;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.EventLoopPool;
import io.braid.internal.tcp.socket.Poller;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.OutOfLine;
import io.braid.internal.util.SpinLock;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Moves bytes between one socket and the protocol. Whichever thread holds {@code owner} may do so. */
final class TcpStream<S extends Stream> extends EventLoop.Handler {
    /** So that one busy stream cannot keep a thread from the others. */
    private static final int MAX_READS_PER_PUMP = 8;

    final S stream;

    /** Whether a worker serves it. The others are served by a polling caller, or else by the home loop. */
    final boolean offloaded;

    /** The protocol has frames for it. */
    volatile boolean outputDue = true;

    /** The protocol wants it ended. */
    volatile boolean aborted;

    private final TcpLink<S> link;
    private final Connection connection;
    private final TcpSocket sock;
    private final int localPort;
    private final EventLoopPool.@Nullable Worker worker;
    private final EventLoop loop;
    private final @Nullable ZeroCopyWriter zeroCopy;
    private final @Nullable PeekingReader smallReads;
    private final SpinLock owner = new SpinLock();
    private final OutOfLine transferring = (read, unused) -> transfer(read != 0);
    private final OutOfLine parsing = (count, unused) -> parse((int) count);

    /** The socket took less than there was to write. */
    private volatile boolean blocked;

    /** Then {@code owner} stays locked for good, and the stream's memory is freed. */
    private volatile boolean ended;

    private volatile long heldFrom = MsgZeroCopySender.NOTHING_HELD;
    private Poller.@Nullable Registration watch;

    TcpStream(
            TcpLink<S> link,
            S stream,
            Connection connection,
            int localPort,
            EventLoopPool.@Nullable Worker worker,
            @Nullable ZeroCopyWriter zeroCopy) {
        this.link = link;
        this.stream = stream;
        this.connection = connection;
        this.sock = connection.sock();
        this.localPort = localPort;
        this.worker = worker;
        this.offloaded = worker != null;
        this.loop = worker != null ? worker.loop : link.engine.home;
        this.zeroCopy = zeroCopy;
        this.smallReads = !offloaded && sock instanceof EpollSocket linux ? new PeekingReader(linux) : null;
    }

    void kick() {
        loop.schedule(this);
    }

    /** Whether it has work that no input announces. */
    boolean needsAttention() {
        return blocked || heldFrom != MsgZeroCopySender.NOTHING_HELD;
    }

    @Override
    protected void run() {
        if (offloaded || !link.leaveToCaller()) {
            pump(true);
            link.runDeferred();
        }
        watch();
    }

    /** Tells the loop what to wait for. On the loop's thread. */
    void watch() {
        if (ended) {
            return;
        }
        try {
            if (watch == null) {
                watch = loop.register(sock, this);
            }
            boolean ours = offloaded || !link.isCallerDriven();
            watch.interest(ours, ours && blocked);
        } catch (IOException | RuntimeException e) {
            link.onBroken(stream, Exceptions.reason(e));
            link.runDeferred();
        }
    }

    /** Gets queued frames on their way, on this thread unless a worker serves the stream. */
    void push() {
        if (offloaded && !loop.isCurrent()) {
            kick();
        } else if (!blocked) {
            pump(false);
        }
    }

    /** Writes what is due and reads what has come, unless another thread is at it. The caller then settles the link. */
    void pump(boolean read) {
        boolean reading = read;
        // Output that became due while this thread was the owner has nobody else to write it.
        while (!aborted && (reading || (outputDue && !blocked)) && owner.tryLock()) {
            boolean wasBlocked = blocked;
            try {
                OutOfLine.call(transferring, reading ? 1 : 0, 0);
            } catch (RuntimeException | Error e) {
                link.fail(new BraidException("a link to " + link.peer() + " met " + Exceptions.withOrigin(e), e));
            } finally {
                owner.unlock();
            }
            if (blocked && !wasBlocked && (offloaded || !link.isCallerDriven())) {
                kick();
            }
            reading = false;
        }
    }

    private long transfer(boolean read) {
        try {
            write();
            if (read && read()) {
                write();
            }
        } catch (IOException e) {
            try {
                // The peer's last acknowledgements may lie in front of the error.
                while (!aborted && read()) {
                    Thread.onSpinWait();
                }
            } catch (IOException same) {
                e.addSuppressed(same);
            }
            link.onBroken(stream, Exceptions.reason(e));
        }
        return 0;
    }

    private boolean read() throws IOException {
        boolean polled = !offloaded && link.isCallerDriven();
        int reads = 0;
        while (reads < MAX_READS_PER_PUMP && !aborted) {
            int wanted = stream.readLength();
            int count = smallReads == null
                    ? sock.read(stream.readAddress(), wanted)
                    : smallReads.read(stream.readAddress(), wanted, polled && stream.expectsSmallMessage());
            if (count < 0) {
                link.onBroken(stream, "closed by the peer");
            }
            if (count <= 0) {
                break;
            }
            reads++;
            OutOfLine.call(parsing, count, 0);
            // Neither an acknowledgement, which frees the sender's buffer, nor a finished request waits for more reads.
            if (count < wanted || outputDue || (polled && link.end.hasResult())) {
                break;
            }
        }
        if (zeroCopy != null && heldFrom != MsgZeroCopySender.NOTHING_HELD) {
            zeroCopy.reap();
            return reportHeld(zeroCopy) || reads > 0;
        }
        return reads > 0;
    }

    private long parse(int count) {
        link.onRead(stream, count);
        return 0;
    }

    private void write() throws IOException {
        if (!outputDue && !blocked) {
            return;
        }
        IoVector output = stream.output();
        boolean full = false;
        while (!aborted && !full) {
            if (zeroCopy != null && !zeroCopy.drain()) {
                full = true;
            } else if (!output.isEmpty()) {
                long written = zeroCopy != null ? zeroCopy.write(output) : sock.write(output, output.count());
                output.consume(written);
                full = written == 0;
                if (zeroCopy != null) {
                    reportHeld(zeroCopy);
                }
            } else if (outputDue) {
                link.fill(this);
            } else {
                break;
            }
        }
        if (blocked != full) {
            blocked = full;
        }
    }

    /** The protocol must hear of this before it hears the acknowledgement, which the same owner reads. */
    private boolean reportHeld(ZeroCopyWriter writer) {
        long position = writer.heldFrom();
        if (position == heldFrom) {
            return false;
        }
        heldFrom = position;
        link.onKernelHolds(stream, position);
        return true;
    }

    /** Stops all I/O on a doomed stream and reports that. The thread must own no stream. */
    void end() {
        for (int attempt = 0; !owner.tryLock(); attempt++) {
            if (ended) {
                return;
            }
            SpinLock.backOff(attempt);
        }
        ended = true;
        boolean orderly = link.end.isEnded();
        if ((zeroCopy == null || zeroCopy.isDrained()) && link.fillCloseFrame(stream)) {
            try {
                if (smallReads != null) {
                    smallReads.consumePeeked();
                }
                sock.write(stream.output(), 1);
            } catch (IOException e) {
                orderly = false;
            }
        }
        if (!link.end.isEnded()) {
            Log.debug("stream " + stream.id() + " with " + link.peer() + " ends: " + stream.closeReason());
        }
        if (zeroCopy != null) {
            zeroCopy.close();
        }
        // Only its loop closes a descriptor, so the loop never meets the number again in another socket's hands.
        boolean reset = !orderly;
        loop.execute(() -> {
            if (watch != null) {
                watch.cancel();
            }
            connection.close(reset);
        });
        if (worker != null) {
            link.engine.home.execute(worker::release);
        }
        link.onEnded(this);
    }

    void describe(StatsSink.StreamStats stats) {
        stats.id = stream.id();
        stats.device = connection.route().port().device.name();
        stats.localPort = localPort;
        stats.bytes = stream.payloadBytes();
        stats.bytesPerSecond = stream.bytesPerSecond();
        stats.roundTripNs = 0;
        stats.retransmits = 0;
        if (!ended) {
            sock.describe(stats);
        }
    }
}
