package io.braid.internal.tcp.io;

import io.braid.internal.os.Errno;
import io.braid.internal.os.Libc;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Sends the caller's pages through a pipe with vmsplice and splice. Unlike MSG_ZEROCOPY, that saves the send copy on
 * loopback too.
 */
final class SpliceSender {
    private static final int SPLICE_F_NONBLOCK = 2;

    private final Libc libc;
    private final int socket;
    private final SplicePipes pipes;
    private final SendMethod method;
    private SplicePipes.@Nullable Pipe pipe;
    private long pipedBytes;

    SpliceSender(Libc libc, int socket, SplicePipes pipes, SendMethod method) {
        this.libc = libc;
        this.socket = socket;
        this.pipes = pipes;
        this.method = method;
    }

    /** Puts what fits of the first segment into a pipe, and returns how much, or -1 if the bytes have to be copied. */
    long send(IoVector output) {
        SplicePipes.Pipe taken = pipes.take();
        if (taken == null) {
            return -1;
        }
        long count = libc.vmsplice(taken.writeEnd(), output.iovec(), 1, SPLICE_F_NONBLOCK);
        if (count <= 0) {
            pipes.giveBack(taken);
            method.giveUp("the kernel cannot splice this memory");
            return -1;
        }
        pipe = taken;
        pipedBytes = count;
        return count;
    }

    /** Moves the pipe's content on, and tells whether it is empty. Nothing else may be written until it is. */
    boolean drain() throws IOException {
        while (pipe != null) {
            long moved = libc.splice(pipe.readEnd(), socket, pipedBytes, SPLICE_F_NONBLOCK);
            if (moved == 0 || Errno.isRetry(moved)) {
                return false;
            }
            if (moved < 0) {
                if (Errno.isUnsupported(moved)) {
                    method.giveUp("the kernel refuses it");
                }
                throw Errno.toException("splice", moved);
            }
            pipedBytes -= moved;
            if (pipedBytes == 0) {
                pipes.giveBack(pipe);
                pipe = null;
            }
        }
        return true;
    }

    boolean isEmpty() {
        return pipe == null;
    }

    void close() {
        if (pipe != null) {
            pipes.discard(pipe);
        }
    }
}
