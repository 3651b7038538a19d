package io.braid.internal.tcp;

import io.braid.internal.config.TcpOptions.ZeroCopy;
import io.braid.internal.os.Libc;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.util.Log;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Chooses how one stream's large chunks reach the kernel, and falls back for that stream when a way does not pay. */
final class ZeroCopyWriter {
    /** An aborted socket lets go of its pages as soon as its packets have left the device's queue. */
    private static final int MAX_DRAIN_STEPS = 500;

    private static final long DRAIN_STEP_NS = 200_000;

    private enum Way {
        UNDECIDED,
        PINNED,
        SPLICED,
        COPIED
    }

    private final EpollSocket sock;
    private final OutStream stream;
    private final ZeroCopy wanted;
    private final boolean insisted;
    private final boolean sameHost;
    private final EngineCounters counters;
    private Way way = Way.UNDECIDED;
    private @Nullable MsgZeroCopySender pinned;
    private @Nullable SpliceSender splicer;

    ZeroCopyWriter(TcpEngine engine, EpollSocket sock, OutStream stream, boolean sameHost) {
        this.sock = sock;
        this.stream = stream;
        this.wanted = engine.zeroCopy;
        this.insisted = engine.lendsAtAnyRate;
        this.sameHost = sameHost;
        this.counters = engine.counters;
    }

    /** Writes some of the output, and returns how much. */
    long write(IoVector output) throws IOException {
        int before = output.countBeforeZeroCopy();
        // A slow stream gains nothing, and if it has to be given up, its queued packets would hold the buffers.
        if (before < output.count() && way == Way.UNDECIDED && (insisted || stream.isFast())) {
            decide();
        }
        boolean lends = before < output.count() && (way == Way.PINNED || (way == Way.SPLICED && output.isSealed()));
        if (!lends) {
            return copy(output);
        }
        if (before > 0) {
            return before == 1 ? writeHeader(output) : sock.write(output, before);
        }
        if (way == Way.PINNED && pinned != null) {
            long sent = pinned.send(output);
            if (sent != MsgZeroCopySender.DECLINED) {
                counters.zeroCopyBytes.addAndGet(sent);
                return sent;
            }
            checkPinned(pinned);
        } else if (splicer != null) {
            long lent = splicer.send(output);
            if (lent != SpliceSender.DECLINED) {
                counters.splicedBytes.addAndGet(output.zeroCopyBytesAmong(lent));
                return lent;
            }
            fallBack("splice", "the kernel cannot lend this memory", false);
        }
        return copy(output);
    }

    private long copy(IoVector output) throws IOException {
        long written = sock.write(output, output.count());
        long lendableBytes = output.zeroCopyBytesAmong(written);
        if (lendableBytes > 0) {
            counters.copiedBytes.addAndGet(lendableBytes);
        }
        return written;
    }

    /** Headers are copied, since their memory is reused at once, and wait to share a packet with the payload. */
    private long writeHeader(IoVector output) throws IOException {
        int flags = Libc.MSG_MORE | Libc.MSG_NOSIGNAL;
        long sent = Libc.Calls.send(sock.descriptor(), output.address(0), output.length(0), flags);
        return sent >= 0 ? sent : sock.write(output, 1);
    }

    /** Sends what {@link #write} has taken and the socket has not, and tells whether that is all gone. */
    boolean drain() throws IOException {
        return splicer == null || splicer.drain();
    }

    boolean isDrained() {
        return splicer == null || splicer.isEmpty();
    }

    /** The stream position from which the kernel may still read the caller's memory. */
    long heldFrom() {
        return pinned == null ? MsgZeroCopySender.NOTHING_HELD : pinned.heldFrom();
    }

    void reap() {
        if (pinned != null) {
            pinned.reap();
            checkPinned(pinned);
        }
    }

    /** Makes the kernel let go of the caller's memory. */
    void close() {
        if (heldFrom() != MsgZeroCopySender.NOTHING_HELD || (splicer != null && stream.hasBacklog())) {
            sock.abortConnection();
        }
        if (pinned != null) {
            pinned.reap();
            for (int step = 0; step < MAX_DRAIN_STEPS && heldFrom() != MsgZeroCopySender.NOTHING_HELD; step++) {
                LockSupport.parkNanos(DRAIN_STEP_NS);
                pinned.reap();
            }
            if (heldFrom() != MsgZeroCopySender.NOTHING_HELD) {
                Log.info(
                        "an aborted stream's last packets are still in the device's queue, where they can only be read");
            }
            pinned.free();
        }
        if (splicer != null) {
            splicer.close();
        }
    }

    private void decide() {
        Libc.State libc = Libc.loadSoon();
        if (libc == Libc.State.MISSING) {
            way = Way.COPIED;
        } else if (libc == Libc.State.LOADING) {
            return;
        } else if (wanted == ZeroCopy.SPLICE || (wanted == ZeroCopy.AUTO && sameHost)) {
            startSplicing();
        } else if (sock.enableZeroCopy()) {
            pinned = new MsgZeroCopySender(sock.descriptor());
            way = Way.PINNED;
        } else {
            fallBack("MSG_ZEROCOPY", "the kernel lacks it", wanted == ZeroCopy.AUTO);
        }
    }

    private void checkPinned(MsgZeroCopySender sends) {
        if (way == Way.PINNED && !sends.giveUpReason().isEmpty()) {
            fallBack("MSG_ZEROCOPY", sends.giveUpReason(), wanted == ZeroCopy.AUTO);
        }
    }

    private void fallBack(String from, String reason, boolean toSplice) {
        counters.zeroCopyFallbacks.incrementAndGet();
        Log.once(
                Level.INFO, "a stream gives up " + from + " (" + reason + ") for " + (toSplice ? "splice" : "copying"));
        way = Way.COPIED;
        stream.setSealing(false);
        if (toSplice) {
            startSplicing();
        }
    }

    private void startSplicing() {
        splicer = SpliceSender.open(sock.descriptor());
        if (splicer == null) {
            fallBack("splice", "no large pipe can be spared; see ulimit -n and fs.pipe-user-pages-soft", false);
        } else {
            way = Way.SPLICED;
            stream.setSealing(true);
        }
    }
}
