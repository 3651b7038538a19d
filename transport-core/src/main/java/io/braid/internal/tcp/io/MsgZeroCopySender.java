package io.braid.internal.tcp.io;

import io.braid.internal.os.Errno;
import io.braid.internal.os.Libc;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.IdleStrategy;

/**
 * One socket's MSG_ZEROCOPY sends. The kernel numbers each such call, and reports ranges of those numbers on the
 * socket's error queue when it has let go of their pages.
 */
final class MsgZeroCopySender {
    static final long NOTHING_HELD = Long.MAX_VALUE;

    /** What {@link #send} returns when these bytes have to be copied instead. */
    static final long DECLINED = -1;

    private static final int MAX_OUTSTANDING = 256;
    private static final long FINISHED = -1;

    // struct msghdr, then one struct cmsghdr that holds a struct sock_extended_err and an address.
    private static final int MESSAGE_BYTES = 56;
    private static final int MESSAGE_CONTROL = 32;
    private static final int MESSAGE_CONTROL_LENGTH = 40;
    private static final int CONTROL_BYTES = 128;
    private static final int ERROR_ORIGIN = 20;
    private static final int ERROR_CODE = 22;
    private static final int ERROR_FIRST = 24;
    private static final int ERROR_LAST = 28;
    private static final int ORIGIN_ZEROCOPY = 5;
    private static final int CODE_COPIED = 1;

    private final Libc libc;
    private final int socket;
    private final long message = Memory.allocate(MESSAGE_BYTES + CONTROL_BYTES);

    /** The stream position at which each outstanding call began, by its number. */
    private final long[] positions = new long[MAX_OUTSTANDING];

    private int oldest;
    private int next;
    private String giveUpReason = "";

    MsgZeroCopySender(Libc libc, int socket) {
        this.libc = libc;
        this.socket = socket;
    }

    /** Why this socket should stop sending this way, or empty. */
    String giveUpReason() {
        return giveUpReason;
    }

    /** Sends from the first segment, and returns how much. */
    long send(IoVector output) throws IOException {
        if (next - oldest == MAX_OUTSTANDING) {
            return DECLINED;
        }
        long sent = libc.send(socket, output.address(0), output.length(0), Libc.MSG_ZEROCOPY | Libc.MSG_NOSIGNAL);
        if (sent > 0) {
            positions[next++ & (MAX_OUTSTANDING - 1)] = output.writtenBytes();
            return sent;
        }
        if (sent == -Errno.ENOBUFS || sent == -Errno.EFAULT) {
            giveUpReason = sent == -Errno.ENOBUFS
                    ? "ENOBUFS; raising ulimit -l or net.core.optmem_max may help"
                    : "EFAULT; this memory cannot be pinned";
            return DECLINED;
        }
        if (Errno.isRetry(sent)) {
            return 0;
        }
        throw Errno.toException("send", sent);
    }

    /** The position from which the kernel may still read the caller's memory. */
    long heldFrom() {
        return oldest == next ? NOTHING_HELD : positions[oldest & (MAX_OUTSTANDING - 1)];
    }

    /** Reads the completions that have come. */
    void reap() {
        long control = message + MESSAGE_BYTES;
        while (oldest != next) {
            Memory.fill(message, MESSAGE_BYTES + CONTROL_BYTES, (byte) 0);
            Memory.putLong(message + MESSAGE_CONTROL, control);
            Memory.putLong(message + MESSAGE_CONTROL_LENGTH, CONTROL_BYTES);
            if (libc.recvmsg(socket, message, Libc.MSG_ERRQUEUE) < 0) {
                return;
            }
            // IPv4 and IPv6 differ in the control message's level and type, but not in what follows.
            if (Memory.getByte(control + ERROR_ORIGIN) == ORIGIN_ZEROCOPY) {
                complete(Memory.getInt(control + ERROR_FIRST), Memory.getInt(control + ERROR_LAST));
                if ((Memory.getByte(control + ERROR_CODE) & CODE_COPIED) != 0) {
                    giveUpReason = "the kernel copies on this route anyway";
                }
            }
        }
    }

    /** For a socket that has left its event loop, so that polling is all there is. Tells whether all have come. */
    boolean awaitCompletions(Deadline deadline) {
        IdleStrategy backoff = new BackoffIdleStrategy(0, 0, 50_000, 1_000_000);
        for (reap(); oldest != next && !deadline.passed(); reap()) {
            backoff.idle();
        }
        return oldest == next;
    }

    /** Ranges may come out of order, and the numbers wrap. */
    private void complete(int first, int last) {
        for (int number = oldest; number != next; number++) {
            if (Integer.compareUnsigned(number - first, last - first) <= 0) {
                positions[number & (MAX_OUTSTANDING - 1)] = FINISHED;
            }
        }
        while (oldest != next && positions[oldest & (MAX_OUTSTANDING - 1)] == FINISHED) {
            oldest++;
        }
    }

    void free() {
        Memory.free(message);
    }
}
