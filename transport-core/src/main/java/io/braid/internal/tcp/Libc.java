package io.braid.internal.tcp;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import io.braid.internal.host.HostHooks;
import io.braid.internal.host.Log;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The Linux calls that Netty lacks. They only add speed, so JNA is optional, and it loads late because loading takes
 * longer than all the rest of the start.
 */
final class Libc {
    static final int EINTR = 4;
    static final int EAGAIN = 11;
    static final int EFAULT = 14;
    static final int ENOBUFS = 105;

    static final int MSG_PEEK = 0x2;
    static final int MSG_TRUNC = 0x20;
    static final int MSG_ERRQUEUE = 0x2000;
    static final int MSG_NOSIGNAL = 0x4000;
    static final int MSG_MORE = 0x8000;
    static final int MSG_ZEROCOPY = 0x4000000;

    enum State {
        LOADING,
        READY,
        MISSING
    }

    private static final AtomicBoolean asked = new AtomicBoolean();
    private static volatile State state = State.LOADING;

    private Libc() {}

    /** Starts loading on a thread of its own, the first time. */
    static State loadSoon() {
        if (state == State.LOADING && asked.compareAndSet(false, true)) {
            Thread loader = new Thread(Libc::load, "braid-load");
            loader.setDaemon(true);
            loader.start();
        }
        return state;
    }

    static synchronized State load() {
        if (state == State.LOADING) {
            try {
                HostHooks.current().awake();
                Calls.register();
                state = State.READY;
            } catch (LinkageError | RuntimeException e) {
                Log.info("JNA cannot load (" + e + "), so sends are copied by the kernel and threads are not pinned");
                state = State.MISSING;
            }
        }
        return state;
    }

    /** A {@link HostHooks.Recv}, for after {@link State#READY}. */
    static int recv(int socket, long address, int length, int flags) {
        long count = Calls.recv(socket, address, length, flags);
        return count >= 0 ? (int) count : -Calls.errno();
    }

    static IOException failure(String call, int errno) {
        return new IOException(call + ": " + Calls.strerror(errno));
    }

    /** Only after {@link State#READY}. Pointers and sizes are longs, which spares JNA all conversions. */
    static final class Calls {
        private Calls() {}

        private static void register() {
            if (!Platform.isLinux() || !Platform.is64Bit()) {
                throw new UnsatisfiedLinkError("this is not 64-bit Linux");
            }
            Native.register(Calls.class, Platform.C_LIBRARY_NAME);
        }

        static int errno() {
            return Native.getLastError();
        }

        static native long send(int socket, long address, long length, int flags);

        static native long recv(int socket, long address, long length, int flags);

        static native long recvmsg(int socket, long message, int flags);

        static native int pipe2(int[] ends, int flags);

        static native int fcntl(int descriptor, int command, long argument);

        static native long vmsplice(int pipe, long iovec, long count, int flags);

        static native long splice(int from, long fromOffset, int to, long toOffset, long length, int flags);

        static native int close(int descriptor);

        static native int sched_setaffinity(int thread, long maskBytes, long[] mask);

        static native String strerror(int errno);
    }
}
