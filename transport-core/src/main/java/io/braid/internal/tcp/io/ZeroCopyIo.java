package io.braid.internal.tcp.io;

import io.braid.internal.os.Libc;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Sends large chunks without the kernel's copy, for as long as its route's method works. */
final class ZeroCopyIo extends PlainIo {
    /** @param atAnyRate otherwise only a fast stream stops copying, as a slow one gains nothing */
    record Shared(Libc libc, SplicePipes pipes, SendCounters counters, boolean atAnyRate) {}

    private final EpollSocket socket;
    private final OutStream stream;
    private final SendMethod method;
    private final Shared shared;

    // Both are null until the stream has proved fast.
    private @Nullable MsgZeroCopySender pinning;
    private @Nullable SpliceSender splicing;

    ZeroCopyIo(EpollSocket socket, OutStream stream, SendMethod method, Shared shared) {
        super(socket);
        this.socket = socket;
        this.stream = stream;
        this.method = method;
        this.shared = shared;
    }

    @Override
    public int read(long address, int length, boolean awaited) throws IOException {
        if (pinning != null) {
            pinning.reap();
        }
        return socket.read(address, length);
    }

    @Override
    public long write(IoVector output) throws IOException {
        int before = output.countBeforeZeroCopy();
        if (before == output.count()) {
            return socket.write(output, before);
        }
        if (!(shared.atAnyRate || stream.rate().isFast()) || !isReady()) {
            return copy(output);
        }
        if (before > 0) {
            return before == 1 ? writeHeader(output) : socket.write(output, before);
        }
        long sent = splicing != null ? splicing.send(output) : pinning != null ? pinning.send(output) : -1;
        if (sent < 0) {
            return copy(output);
        }
        (splicing != null ? shared.counters.splicedBytes : shared.counters.zeroCopyBytes).addAndGet(sent);
        return sent;
    }

    private boolean isReady() {
        if (pinning == null && splicing == null && !method.isGivenUp()) {
            if (method.splices()) {
                splicing = new SpliceSender(shared.libc, socket.descriptor(), shared.pipes, method);
            } else if (socket.enableZeroCopy()) {
                pinning = new MsgZeroCopySender(shared.libc, socket.descriptor(), method);
            } else {
                method.giveUp("the kernel lacks it");
            }
        }
        return !method.isGivenUp() && (pinning == null || pinning.hasRoom());
    }

    private long copy(IoVector output) throws IOException {
        long written = socket.write(output, output.count());
        shared.counters.copiedBytes.addAndGet(output.zeroCopyBytesAmong(written));
        return written;
    }

    /** Headers are copied, since their memory is reused at once, and wait to share a packet with the payload. */
    private long writeHeader(IoVector output) throws IOException {
        int flags = Libc.MSG_MORE | Libc.MSG_NOSIGNAL;
        long sent = shared.libc.send(socket.descriptor(), output.address(0), output.length(0), flags);
        return sent >= 0 ? sent : socket.write(output, 1);
    }

    @Override
    public boolean flush() throws IOException {
        return splicing == null || splicing.drain();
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
        if (pinning != null) {
            pinning.free();
        }
        if (splicing != null) {
            splicing.close();
        }
    }
}
