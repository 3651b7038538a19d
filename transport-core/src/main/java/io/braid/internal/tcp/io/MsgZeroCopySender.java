package io.braid.internal.tcp.io;

import io.braid.internal.os.Errno;
import io.braid.internal.os.Libc;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.IoVector;
import java.io.IOException;

/**
 * One socket's MSG_ZEROCOPY sends. The kernel reports their completions on the socket's error queue. No buffer waits
 * for those, as the chunk's checksum covers that; they only show whether a copy was saved.
 */
final class MsgZeroCopySender {
    private static final int MAX_OUTSTANDING = 256;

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
    private final SendMethod method;
    private final long message = Memory.allocate(MESSAGE_BYTES + CONTROL_BYTES);
    private int outstanding;

    /** Until the kernel has reported one send, it gets no second. */
    private int maxOutstanding = 1;

    MsgZeroCopySender(Libc libc, int socket, SendMethod method) {
        this.libc = libc;
        this.socket = socket;
        this.method = method;
    }

    boolean hasRoom() {
        return outstanding < maxOutstanding;
    }

    /** Sends from the first segment, and returns how much, or -1 if the bytes have to be copied. */
    long send(IoVector output) throws IOException {
        long sent = libc.send(socket, output.address(0), output.length(0), Libc.MSG_ZEROCOPY | Libc.MSG_NOSIGNAL);
        if (sent > 0) {
            outstanding++;
            return sent;
        }
        if (Errno.isRetry(sent)) {
            return 0;
        }
        if (sent == -Errno.ENOBUFS) {
            method.giveUp("ENOBUFS; raising ulimit -l or net.core.optmem_max may help");
        } else if (sent == -Errno.EFAULT) {
            method.giveUp("EFAULT; this memory cannot be pinned");
        } else if (Errno.isUnsupported(sent)) {
            method.giveUp("the kernel refuses it");
        } else {
            throw Errno.toException("send", sent);
        }
        return -1;
    }

    /** Reads the completions that have come. Until then the socket counts as ready. */
    void reap() {
        long control = message + MESSAGE_BYTES;
        while (outstanding > 0) {
            Memory.fill(message, MESSAGE_BYTES + CONTROL_BYTES, (byte) 0);
            Memory.putLong(message + MESSAGE_CONTROL, control);
            Memory.putLong(message + MESSAGE_CONTROL_LENGTH, CONTROL_BYTES);
            if (libc.recvmsg(socket, message, Libc.MSG_ERRQUEUE) < 0) {
                return;
            }
            // IPv4 and IPv6 differ in the control message's level and type, but not in what follows.
            if (Memory.getByte(control + ERROR_ORIGIN) == ORIGIN_ZEROCOPY) {
                outstanding -= Memory.getInt(control + ERROR_LAST) - Memory.getInt(control + ERROR_FIRST) + 1;
                maxOutstanding = MAX_OUTSTANDING;
                if ((Memory.getByte(control + ERROR_CODE) & CODE_COPIED) != 0) {
                    method.giveUp("the kernel copies on this route anyway");
                }
            }
        }
    }

    void free() {
        Memory.free(message);
    }
}
