package io.braid.internal.tcp.socket;

import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.IoVector;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.NetworkChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A socket of the JDK's, for where Netty's native part cannot load. It copies no more than the native one. */
final class JdkSocket implements TcpSocket {
    private static final int BACKLOG = 4096;

    private final StandardProtocolFamily family;
    private final ByteBuffer readView = Memory.newView();
    private ByteBuffer[] writeViews = {Memory.newView()};

    /** The JDK has two kinds of socket, and which one this is shows at its first use. */
    private @Nullable SocketChannel stream;

    private @Nullable ServerSocketChannel server;

    JdkSocket(boolean ipv6) {
        family = ipv6 ? StandardProtocolFamily.INET6 : StandardProtocolFamily.INET;
    }

    SelectableChannel channel() throws IOException {
        return server != null ? server : stream();
    }

    private SocketChannel stream() throws IOException {
        if (stream == null) {
            stream = SocketChannel.open(family);
            stream.configureBlocking(false);
        }
        return stream;
    }

    @Override
    public boolean connect(@Nullable InetAddress source, InetSocketAddress remote) throws IOException {
        if (source != null) {
            stream().bind(new InetSocketAddress(source, 0));
        }
        return stream().connect(remote);
    }

    @Override
    public boolean hasConnected() throws IOException {
        return stream().finishConnect();
    }

    @Override
    public void listen(InetSocketAddress local) throws IOException {
        ServerSocketChannel opened = ServerSocketChannel.open(family);
        server = opened;
        opened.configureBlocking(false);
        opened.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(local, BACKLOG);
    }

    @Override
    public @Nullable TcpSocket accept() throws IOException {
        SocketChannel accepted = Objects.requireNonNull(server).accept();
        if (accepted == null) {
            return null;
        }
        JdkSocket socket = new JdkSocket(family == StandardProtocolFamily.INET6);
        socket.stream = accepted;
        accepted.configureBlocking(false);
        return socket;
    }

    @Override
    public int read(long address, int length) throws IOException {
        return stream().read(Memory.point(readView, address, length));
    }

    @Override
    public int write(long address, int length) throws IOException {
        return stream().write(Memory.point(writeViews[0], address, length));
    }

    @Override
    public long write(IoVector output, int count) throws IOException {
        while (writeViews.length < count) {
            writeViews = Arrays.copyOf(writeViews, writeViews.length + 1);
            writeViews[writeViews.length - 1] = Memory.newView();
        }
        for (int i = 0; i < count; i++) {
            Memory.point(writeViews[i], output.address(i), output.length(i));
        }
        return stream().write(writeViews, 0, count);
    }

    @Override
    public void set(Option option, int value) throws IOException {
        switch (option) {
            case NO_DELAY -> stream().setOption(StandardSocketOptions.TCP_NODELAY, value != 0);
            case SEND_BUFFER -> stream().setOption(StandardSocketOptions.SO_SNDBUF, value);
            case RECEIVE_BUFFER -> ((NetworkChannel) channel()).setOption(StandardSocketOptions.SO_RCVBUF, value);
            case NOT_SENT_LIMIT, BUSY_POLL_US -> throw new IOException("JDK sockets have no such option");
        }
    }

    @Override
    public int localPort() {
        return server != null
                ? server.socket().getLocalPort()
                : Objects.requireNonNull(stream).socket().getLocalPort();
    }

    @Override
    public void close(boolean reset) {
        try (SelectableChannel closing = server != null ? server : stream) {
            if (reset && closing instanceof SocketChannel connection && connection.isOpen()) {
                connection.setOption(StandardSocketOptions.SO_LINGER, 0);
            }
        } catch (IOException e) {
            Log.debug("could not close a socket: " + e.getMessage());
        }
    }
}
