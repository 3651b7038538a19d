package io.braid.internal.tcp.socket;

import io.braid.internal.spi.StatsSink;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** A non-blocking TCP socket that reads and writes native memory. */
public interface TcpSocket {
    /** What {@link #descriptor} and {@link #incomingCpu} give where the system does not tell. */
    int UNKNOWN = -1;

    /** Starts connecting, from {@code source} if one is given, and tells whether that is already done. */
    boolean connect(@Nullable InetAddress source, InetSocketAddress remote) throws IOException;

    /** Throws if the connect has failed. */
    boolean hasConnected() throws IOException;

    void listen(InetSocketAddress local) throws IOException;

    @Nullable
    TcpSocket accept() throws IOException;

    /** Returns the bytes read, 0 if there are none now, or -1 at the end of the stream. */
    int read(long address, int length) throws IOException;

    /** Returns the bytes written, which may be 0. */
    int write(long address, int length) throws IOException;

    /** Writes from the first {@code count} segments, which the caller then consumes. */
    long write(IoVector output, int count) throws IOException;

    /** Sets an option, or throws if the system has none such. */
    void set(Option option, int value) throws IOException;

    /** Chooses the congestion control, and tells whether the system allowed it. */
    default boolean setCongestionControl(String name) {
        return false;
    }

    default int descriptor() {
        return UNKNOWN;
    }

    /** The CPU that handled the latest packet. */
    default int incomingCpu() {
        return UNKNOWN;
    }

    /** Adds the kernel's round trip and retransmits, where it tells them. */
    default void describe(StatsSink.StreamStats stats) {}

    int localPort();

    /** Closes it; with {@code reset}, what is unsent is dropped and the peer gets a reset. */
    void close(boolean reset);

    enum Option {
        NO_DELAY,
        SEND_BUFFER,
        RECEIVE_BUFFER,
        NOT_SENT_LIMIT,
        BUSY_POLL_US
    }
}
