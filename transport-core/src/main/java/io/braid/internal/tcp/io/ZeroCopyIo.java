package io.braid.internal.tcp.io;

import io.braid.internal.config.TcpOptions.ZeroCopy;
import io.braid.internal.os.Libc;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Objects;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Sends large chunks without the kernel's copy, and falls back for its stream when a way does not pay. */
final class ZeroCopyIo extends PlainIo {
    /** An aborted socket lets go of its pages as soon as its packets have left the device's queue. */
    private static final Duration RELEASE_TIMEOUT = Duration.ofMillis(100);

    /** @param atAnyRate otherwise only a fast stream stops copying */
    record Policy(ZeroCopy wanted, boolean atAnyRate) {}

    private enum Mode {
        /** Copying until the stream has proved fast. */
        UNDECIDED,
        MSG_ZEROCOPY,
        SPLICE,
        COPY
    }

    private final EpollSocket socket;
    private final Libc libc;
    private final OutStream stream;
    private final Policy policy;
    private final boolean sameHost;
    private final SendCounters counters;
    private final LongConsumer onKernelHolds;
    private Mode mode = Mode.UNDECIDED;

    // Each outlives its mode, until the kernel is done with what it was given.
    private @Nullable MsgZeroCopySender pinning;
    private @Nullable SpliceSender splicing;

    private volatile long heldFrom = MsgZeroCopySender.NOTHING_HELD;

    ZeroCopyIo(
            EpollSocket socket,
            Libc libc,
            OutStream stream,
            Policy policy,
            boolean sameHost,
            SendCounters counters,
            LongConsumer onKernelHolds) {
        super(socket);
        this.socket = socket;
        this.libc = libc;
        this.stream = stream;
        this.policy = policy;
        this.sameHost = sameHost;
        this.counters = counters;
        this.onKernelHolds = onKernelHolds;
    }

    @Override
    public long write(IoVector output) throws IOException {
        int before = output.countBeforeZeroCopy();
        if (before == output.count()) {
            return socket.write(output, before);
        }
        // A slow stream gains nothing, and if it has to be given up, its queued packets would hold the buffers.
        if (mode == Mode.UNDECIDED && (policy.atAnyRate || stream.rate().isFast())) {
            decide();
        }
        if (mode != Mode.MSG_ZEROCOPY && !(mode == Mode.SPLICE && output.isSealed())) {
            return copy(output);
        }
        if (before > 0) {
            return before == 1 ? writeHeader(output) : socket.write(output, before);
        }
        return mode == Mode.MSG_ZEROCOPY
                ? pin(Objects.requireNonNull(pinning), output)
                : splice(Objects.requireNonNull(splicing), output);
    }

    private long pin(MsgZeroCopySender sender, IoVector output) throws IOException {
        long sent = sender.send(output);
        if (sent == MsgZeroCopySender.DECLINED) {
            checkStillPays(sender);
            return copy(output);
        }
        counters.zeroCopyBytes.addAndGet(sent);
        reportHeld(sender);
        return sent;
    }

    private long splice(SpliceSender sender, IoVector output) throws IOException {
        long sent = sender.send(output);
        if (sent == SpliceSender.DECLINED) {
            fallBack("splice", "the kernel cannot splice this memory", false);
            return copy(output);
        }
        counters.splicedBytes.addAndGet(output.zeroCopyBytesAmong(sent));
        return sent;
    }

    private long copy(IoVector output) throws IOException {
        long written = socket.write(output, output.count());
        counters.copiedBytes.addAndGet(output.zeroCopyBytesAmong(written));
        return written;
    }

    /** Headers are copied, since their memory is reused at once, and wait to share a packet with the payload. */
    private long writeHeader(IoVector output) throws IOException {
        int flags = Libc.MSG_MORE | Libc.MSG_NOSIGNAL;
        long sent = libc.send(socket.descriptor(), output.address(0), output.length(0), flags);
        return sent >= 0 ? sent : socket.write(output, 1);
    }

    @Override
    public boolean flush() throws IOException {
        return splicing == null || splicing.drain();
    }

    @Override
    public boolean awaitsCompletions() {
        return heldFrom != MsgZeroCopySender.NOTHING_HELD;
    }

    @Override
    public boolean pollCompletions() {
        if (pinning == null || !awaitsCompletions()) {
            return false;
        }
        pinning.reap();
        checkStillPays(pinning);
        return reportHeld(pinning);
    }

    /** The protocol must hear of this before it hears the acknowledgement, which the same owner reads. */
    private boolean reportHeld(MsgZeroCopySender sender) {
        long position = sender.heldFrom();
        if (position == heldFrom) {
            return false;
        }
        heldFrom = position;
        onKernelHolds.accept(position);
        return true;
    }

    @Override
    public void writeLast(IoVector output) throws IOException {
        // Otherwise the stream is in the middle of a chunk.
        if (splicing == null || splicing.isEmpty()) {
            super.writeLast(output);
        }
    }

    @Override
    public void release() {
        if (awaitsCompletions() || (splicing != null && stream.backlogBytes() > 0)) {
            socket.abortConnection();
        }
        if (pinning != null) {
            if (!pinning.awaitCompletions(Deadline.after(RELEASE_TIMEOUT))) {
                Log.info(
                        "an aborted stream's last packets are still in the device's queue, where they can only be read");
            }
            pinning.free();
        }
        if (splicing != null) {
            splicing.close();
        }
    }

    private void decide() {
        if (policy.wanted == ZeroCopy.SPLICE || (policy.wanted == ZeroCopy.AUTO && sameHost)) {
            startSplicing();
        } else if (socket.enableZeroCopy()) {
            pinning = new MsgZeroCopySender(libc, socket.descriptor());
            mode = Mode.MSG_ZEROCOPY;
        } else {
            fallBack("MSG_ZEROCOPY", "the kernel lacks it", policy.wanted == ZeroCopy.AUTO);
        }
    }

    private void checkStillPays(MsgZeroCopySender sender) {
        if (mode == Mode.MSG_ZEROCOPY && !sender.giveUpReason().isEmpty()) {
            fallBack("MSG_ZEROCOPY", sender.giveUpReason(), policy.wanted == ZeroCopy.AUTO);
        }
    }

    private void fallBack(String from, String reason, boolean toSplice) {
        counters.fallbacks.incrementAndGet();
        Log.once(
                Level.INFO, "a stream gives up " + from + " (" + reason + ") for " + (toSplice ? "splice" : "copying"));
        mode = Mode.COPY;
        stream.setSealing(false);
        if (toSplice) {
            startSplicing();
        }
    }

    private void startSplicing() {
        splicing = SpliceSender.open(libc, socket.descriptor());
        if (splicing == null) {
            fallBack("splice", "no large pipe can be spared; see ulimit -n and fs.pipe-user-pages-soft", false);
        } else {
            mode = Mode.SPLICE;
            stream.setSealing(true);
        }
    }
}
