package io.braid.internal.os;

/**
 * The Linux calls that Netty lacks. They only add speed, so a process can do without. Pointers are addresses, and a
 * call that fails returns its {@link Errno}, negated.
 */
public interface Libc {
    int MSG_PEEK = 0x2;
    int MSG_TRUNC = 0x20;
    int MSG_ERRQUEUE = 0x2000;
    int MSG_NOSIGNAL = 0x4000;
    int MSG_MORE = 0x8000;
    int MSG_ZEROCOPY = 0x4000000;

    long send(int socket, long address, long length, int flags);

    long recv(int socket, long address, long length, int flags);

    long recvmsg(int socket, long message, int flags);

    long pipe2(long ends, int flags);

    long fcntl(int descriptor, int command, long argument);

    long vmsplice(int pipe, long iovec, long count, int flags);

    long splice(int from, int to, long length, int flags);

    long close(int descriptor);

    /** For the calling thread. */
    long schedSetAffinity(long maskBytes, long mask);
}
