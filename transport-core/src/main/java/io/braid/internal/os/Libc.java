package io.braid.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The Linux calls that Netty lacks. They only add speed, so JNA is optional, and it loads late because loading takes
 * longer than all the rest of the start.
 */
public final class Libc {
    public static final int EINTR = 4;
    public static final int EAGAIN = 11;
    public static final int EFAULT = 14;
    public static final int ENOBUFS = 105;

    public static final int MSG_PEEK = 0x2;
    public static final int MSG_TRUNC = 0x20;
    public static final int MSG_ERRQUEUE = 0x2000;
    public static final int MSG_NOSIGNAL = 0x4000;
    public static final int MSG_MORE = 0x8000;
    public static final int MSG_ZEROCOPY = 0x4000000;

    public enum State {
        LOADING,
        READY,
        MISSING
    }

    private static final AtomicBoolean asked = new AtomicBoolean();
    private static volatile State state = State.LOADING;

    private Libc() {}

    /** Starts loading on a thread of its own, the first time. */
    public static State loadSoon() {
        if (state == State.LOADING && asked.compareAndSet(false, true)) {
            Thread loader = new Thread(Libc::load, "braid-load");
            loader.setDaemon(true);
            loader.start();
        }
        return state;
    }

    public static synchronized State load() {
        if (state == State.LOADING) {
            try {
                NativeHooks.current().onThreadAwake();
                Calls.register();
                state = State.READY;
            } catch (LinkageError | RuntimeException e) {
                Log.info("JNA cannot load (" + e + "), so sends are copied by the kernel and threads are not pinned");
                state = State.MISSING;
            }
        }
        return state;
    }

    /** A {@link NativeHooks.Recv}, for after {@link State#READY}. */
    public static int recv(int socket, long address, int length, int flags) {
        long count = Calls.recv(socket, address, length, flags);
        return count >= 0 ? (int) count : -Calls.errno();
    }

    public static IOException failure(String call, int errno) {
        return new IOException(call + ": " + Calls.strerror(errno));
    }

    /** Only after {@link State#READY}. Pointers and sizes are longs, which spares JNA all conversions. */
    public static final class Calls {
        private Calls() {}

        private static void register() {
            if (!Platform.isLinux() || !Platform.is64Bit()) {
                throw new UnsatisfiedLinkError("this is not 64-bit Linux");
            }
            Native.register(Calls.class, Platform.C_LIBRARY_NAME);
        }

        public static int errno() {
            return Native.getLastError();
        }

        public static native long send(int socket, long address, long length, int flags);

        static native long recv(int socket, long address, long length, int flags);

        public static native long recvmsg(int socket, long message, int flags);

        public static native int pipe2(int[] ends, int flags);

        public static native int fcntl(int descriptor, int command, long argument);

        public static native long vmsplice(int pipe, long iovec, long count, int flags);

        public static native long splice(int from, long fromOffset, int to, long toOffset, long length, int flags);

        public static native int close(int descriptor);

        public static native int sched_setaffinity(int thread, long maskBytes, long[] mask);

        static native String strerror(int errno);
    }
}
