package io.braid.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Platform;

/** The C library through JNA's direct mapping. Pointers and sizes are longs, which spares JNA all conversions. */
final class JnaLibc implements Libc {
    private JnaLibc() {}

    static Libc load() {
        if (!Platform.isLinux() || !Platform.is64Bit()) {
            throw new UnsatisfiedLinkError("this is not 64-bit Linux");
        }
        Native.register(Calls.class, Platform.C_LIBRARY_NAME);
        return new JnaLibc();
    }

    @Override
    public long send(int socket, long address, long length, int flags) {
        return result(Calls.send(socket, address, length, flags));
    }

    @Override
    public long recv(int socket, long address, long length, int flags) {
        return result(Calls.recv(socket, address, length, flags));
    }

    @Override
    public long recvmsg(int socket, long message, int flags) {
        return result(Calls.recvmsg(socket, message, flags));
    }

    @Override
    public long pipe2(long ends, int flags) {
        return result(Calls.pipe2(ends, flags));
    }

    @Override
    public long fcntl(int descriptor, int command, long argument) {
        return result(Calls.fcntl(descriptor, command, argument));
    }

    @Override
    public long vmsplice(int pipe, long iovec, long count, int flags) {
        return result(Calls.vmsplice(pipe, iovec, count, flags));
    }

    @Override
    public long splice(int from, int to, long length, int flags) {
        return result(Calls.splice(from, 0, to, 0, length, flags));
    }

    @Override
    public long close(int descriptor) {
        return result(Calls.close(descriptor));
    }

    @Override
    public long schedSetAffinity(long maskBytes, long mask) {
        return result(Calls.sched_setaffinity(0, maskBytes, mask));
    }

    private static long result(long returned) {
        return returned >= 0 ? returned : -Native.getLastError();
    }

    private static final class Calls {
        static native long send(int socket, long address, long length, int flags);

        static native long recv(int socket, long address, long length, int flags);

        static native long recvmsg(int socket, long message, int flags);

        static native int pipe2(long ends, int flags);

        static native int fcntl(int descriptor, int command, long argument);

        static native long vmsplice(int pipe, long iovec, long count, int flags);

        static native long splice(int from, long fromOffset, int to, long toOffset, long length, int flags);

        static native int close(int descriptor);

        static native int sched_setaffinity(int thread, long maskBytes, long mask);
    }
}
