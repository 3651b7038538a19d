package io.braid.internal.tcp;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Libc;
import io.braid.internal.util.NativeHooks;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Sends the caller's pages through a pipe with vmsplice and splice. Unlike MSG_ZEROCOPY, that saves the send copy on
 * loopback and veth too. The kernel never says when it is done with such pages; the receiver's acknowledgement does,
 * and the chunk's seal covers the case of handing them back without one.
 */
final class SpliceSender {
    /** What {@link #send} returns when this memory has to be copied instead. */
    static final long DECLINED = -1;

    private static final int O_NONBLOCK_CLOEXEC = 0x800 | 0x80000;
    private static final int F_SETPIPE_SZ = 1031;
    private static final int SPLICE_F_NONBLOCK = 2;

    /** The most that a user may ask for by default. */
    private static final int PIPE_BYTES = 1 << 20;

    private final int socket;
    private final int readEnd;
    private final int writeEnd;
    private long pipedBytes;

    private SpliceSender(int socket, int readEnd, int writeEnd) {
        this.socket = socket;
        this.readEnd = readEnd;
        this.writeEnd = writeEnd;
    }

    /** Returns null if no large pipe can be spared. */
    static @Nullable SpliceSender open(int socket) {
        int[] ends = new int[2];
        if (Libc.Calls.pipe2(ends, O_NONBLOCK_CLOEXEC) < 0) {
            return null;
        }
        if (Libc.Calls.fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES) < 0 || !DescriptorBudget.tryReserve(2, ends[1])) {
            Libc.Calls.close(ends[0]);
            Libc.Calls.close(ends[1]);
            return null;
        }
        NativeHooks.current().descriptorOpened(ends[0]);
        NativeHooks.current().descriptorOpened(ends[1]);
        return new SpliceSender(socket, ends[0], ends[1]);
    }

    /** Puts what fits of the payload and its seal into the empty pipe, and returns how much. */
    long send(IoVector output) {
        long lent = Libc.Calls.vmsplice(writeEnd, output.iovec(), output.count(), SPLICE_F_NONBLOCK);
        if (lent <= 0) {
            return DECLINED;
        }
        pipedBytes = lent;
        return lent;
    }

    /** Moves the pipe's content on, and tells whether it is empty. Nothing else may be written until it is. */
    boolean drain() throws IOException {
        while (pipedBytes > 0) {
            long moved = Libc.Calls.splice(readEnd, 0, socket, 0, pipedBytes, SPLICE_F_NONBLOCK);
            if (moved <= 0) {
                int errno = moved < 0 ? Libc.Calls.errno() : Libc.EAGAIN;
                if (errno == Libc.EAGAIN || errno == Libc.EINTR) {
                    return false;
                }
                throw Libc.failure("splice", errno);
            }
            pipedBytes -= moved;
        }
        return true;
    }

    boolean isEmpty() {
        return pipedBytes == 0;
    }

    void close() {
        for (int end : new int[] {readEnd, writeEnd}) {
            NativeHooks.current().descriptorClosing(end);
            Libc.Calls.close(end);
        }
        DescriptorBudget.release(2);
    }
}
