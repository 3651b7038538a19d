package io.braid.internal.tcp.socket;

import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import io.braid.internal.wire.IoVector;
import io.netty.channel.ChannelException;
import io.netty.channel.unix.Socket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** A Linux socket, through Netty's JNI calls. The numbers are the same on x86-64 and arm64. */
public final class EpollSocket extends Socket implements TcpSocket {
    private static final int SOL_IP = 0;
    private static final int SOL_SOCKET = 1;
    private static final int SOL_TCP = 6;
    private static final int IP_BIND_ADDRESS_NO_PORT = 24;
    private static final int SO_BUSY_POLL = 46;
    private static final int SO_INCOMING_CPU = 49;
    private static final int SO_ZEROCOPY = 60;
    private static final int TCP_INFO = 11;
    private static final int TCP_QUICKACK = 12;
    private static final int TCP_CONGESTION = 13;
    private static final int TCP_NOTSENT_LOWAT = 25;
    private static final int INFO_RTT_US = 68;
    private static final int INFO_TOTAL_RETRANSMITS = 100;

    /** The kernel lowers this to net.core.somaxconn. */
    private static final int BACKLOG = 65_535;

    /** Netty writes the peer's address here on accept: a length, 16 bytes, a scope and a port, with room to spare. */
    private static final int ACCEPTED_ADDRESS_BYTES = 32;

    private static final ByteBuffer info = ByteBuffer.allocateDirect(104).order(ByteOrder.nativeOrder());

    private EpollSocket(int descriptor) {
        super(descriptor);
        NativeHooks.current().descriptorOpened(descriptor);
    }

    public static EpollSocket open(boolean ipv6) throws IOException {
        try {
            return new EpollSocket(newSocketStream0(ipv6));
        } catch (ChannelException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e);
        }
    }

    @Override
    public boolean connect(@Nullable InetAddress source, InetSocketAddress remote) throws IOException {
        if (source != null) {
            // Without it, bind takes a whole port for each stream, and a large job runs out of them.
            trySet(SOL_IP, IP_BIND_ADDRESS_NO_PORT, 1);
            bind(new InetSocketAddress(source, 0));
        }
        return connect(remote);
    }

    @Override
    public boolean hasConnected() throws IOException {
        // Netty only looks for an error, and finds none while the connect is pending either.
        return finishConnect() && remoteAddress() != null;
    }

    @Override
    public void listen(InetSocketAddress local) throws IOException {
        setReuseAddress(true);
        bind(local);
        listen(BACKLOG);
    }

    @Override
    public @Nullable TcpSocket accept() throws IOException {
        int descriptor = accept(new byte[ACCEPTED_ADDRESS_BYTES]);
        return descriptor < 0 ? null : new EpollSocket(descriptor);
    }

    @Override
    public int read(long address, int length) throws IOException {
        try {
            return recvAddress(address, 0, length);
        } catch (RuntimeException e) {
            throw checked(e);
        }
    }

    @Override
    public int write(long address, int length) throws IOException {
        try {
            return sendAddress(address, 0, length);
        } catch (RuntimeException e) {
            throw checked(e);
        }
    }

    @Override
    public long write(IoVector output, int count) throws IOException {
        try {
            return count == 1 ? write(output.address(0), output.length(0)) : writevAddresses(output.iovec(), count);
        } catch (RuntimeException e) {
            throw checked(e);
        }
    }

    /** Netty throws unchecked exceptions for some errors of a connection, such as ENOTCONN. */
    private static IOException checked(RuntimeException cause) {
        return new IOException(Exceptions.reason(cause), cause);
    }

    @Override
    public void set(Option option, int value) throws IOException {
        try {
            switch (option) {
                case NO_DELAY -> setTcpNoDelay(value != 0);
                case SEND_BUFFER -> setSendBufferSize(value);
                case RECEIVE_BUFFER -> setReceiveBufferSize(value);
                case NOT_SENT_LIMIT -> setIntOpt(SOL_TCP, TCP_NOTSENT_LOWAT, value);
                case BUSY_POLL_US -> setIntOpt(SOL_SOCKET, SO_BUSY_POLL, value);
            }
        } catch (ChannelException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    @Override
    public boolean setCongestionControl(String name) {
        try {
            setRawOpt(SOL_TCP, TCP_CONGESTION, ByteBuffer.wrap(name.getBytes(StandardCharsets.US_ASCII)));
            return true;
        } catch (IOException | ChannelException e) {
            return false;
        }
    }

    /** Makes TCP acknowledge every second small packet, and not each. */
    public void delayAcknowledgements() {
        trySet(SOL_TCP, TCP_QUICKACK, 0);
    }

    /** Reads the option back, as gVisor accepts it and ignores it. */
    public boolean enableZeroCopy() {
        try {
            return trySet(SOL_SOCKET, SO_ZEROCOPY, 1) && getIntOpt(SOL_SOCKET, SO_ZEROCOPY) == 1;
        } catch (IOException | ChannelException e) {
            return false;
        }
    }

    @Override
    public int descriptor() {
        return intValue();
    }

    @Override
    public int incomingCpu() {
        try {
            return getIntOpt(SOL_SOCKET, SO_INCOMING_CPU);
        } catch (IOException | ChannelException e) {
            return UNKNOWN;
        }
    }

    @Override
    public void describe(StatsSink.StreamStats stats) {
        synchronized (info) {
            try {
                getRawOpt(SOL_TCP, TCP_INFO, info.clear());
                stats.roundTripNs = Integer.toUnsignedLong(info.getInt(INFO_RTT_US)) * 1000;
                stats.retransmits = Integer.toUnsignedLong(info.getInt(INFO_TOTAL_RETRANSMITS));
            } catch (IOException | ChannelException e) {
                // It was closed meanwhile, and is gone from the next report.
                stats.roundTripNs = 0;
            }
        }
    }

    @Override
    public int localPort() {
        InetSocketAddress local = localAddress();
        return local == null ? 0 : local.getPort();
    }

    @Override
    public void close(boolean reset) {
        if (!isOpen()) {
            return;
        }
        try {
            if (reset) {
                setSoLinger(0);
            }
        } catch (IOException | ChannelException e) {
            Log.debug("could not reset a connection: " + e.getMessage());
        }
        try {
            NativeHooks.current().descriptorClosing(intValue());
            close();
        } catch (IOException e) {
            Log.debug("could not close a socket: " + e.getMessage());
        }
    }

    private boolean trySet(int level, int option, int value) {
        try {
            setIntOpt(level, option, value);
            return true;
        } catch (IOException | ChannelException e) {
            return false;
        }
    }
}
