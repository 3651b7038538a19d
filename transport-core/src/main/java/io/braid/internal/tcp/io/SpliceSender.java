package io.braid.internal.tcp.io;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Errno;
import io.braid.internal.os.Libc;
import io.braid.internal.util.Memory;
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

    private final Libc libc;
    private final int socket;
    private final int readEnd;
    private final int writeEnd;
    private long pipedBytes;

    private SpliceSender(Libc libc, int socket, int readEnd, int writeEnd) {
        this.libc = libc;
        this.socket = socket;
        this.readEnd = readEnd;
        this.writeEnd = writeEnd;
    }

    /** Returns null if no large pipe can be spared. */
    static @Nullable SpliceSender open(Libc libc, int socket) {
        long pair = Memory.allocate(2 * Integer.BYTES);
        long made = libc.pipe2(pair, O_NONBLOCK_CLOEXEC);
        int[] ends = {Memory.getInt(pair), Memory.getInt(pair + Integer.BYTES)};
        Memory.free(pair);
        if (made < 0) {
            return null;
        }
        if (libc.fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES) < 0 || !DescriptorBudget.tryReserve(2, ends[1])) {
            libc.close(ends[0]);
            libc.close(ends[1]);
            return null;
        }
        NativeHooks.current().descriptorOpened(ends[0]);
        NativeHooks.current().descriptorOpened(ends[1]);
        return new SpliceSender(libc, socket, ends[0], ends[1]);
    }

    /** Puts what fits of the payload and its seal into the empty pipe, and returns how much. */
    long send(IoVector output) {
        long taken = libc.vmsplice(writeEnd, output.iovec(), output.count(), SPLICE_F_NONBLOCK);
        if (taken <= 0) {
            return DECLINED;
        }
        pipedBytes = taken;
        return taken;
    }

    /** Moves the pipe's content on, and tells whether it is empty. Nothing else may be written until it is. */
    boolean drain() throws IOException {
        while (pipedBytes > 0) {
            long moved = libc.splice(readEnd, socket, pipedBytes, SPLICE_F_NONBLOCK);
            if (moved == 0 || Errno.isRetry(moved)) {
                return false;
            }
            if (moved < 0) {
                throw Errno.toException("splice", moved);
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
            libc.close(end);
        }
        DescriptorBudget.release(2);
    }
}
