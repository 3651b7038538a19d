package io.braid.internal.tcp.io;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TcpOptions.ZeroCopy;
import io.braid.internal.os.Libc;
import io.braid.internal.os.LibcLoader;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.tcp.socket.TcpSocket;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Chooses each new stream's {@link StreamIo}, from the settings and from what this process can do. */
public final class StreamIoFactory {
    private final @Nullable Libc libc;
    private final ZeroCopyIo.Policy policy;
    private final long zeroCopyFromBytes;
    private final SendCounters counters = new SendCounters();

    /** @throws UsageException if the settings ask for a way of sending that this process lacks */
    public StreamIoFactory(Config config, SocketProvider sockets) {
        libc = sockets == SocketProvider.EPOLL ? LibcLoader.load() : null;
        ZeroCopy wanted = config.get(TcpOptions.ZERO_COPY);
        boolean named = wanted == ZeroCopy.MSG_ZEROCOPY || wanted == ZeroCopy.SPLICE;
        if (named && libc == null) {
            throw new UsageException("BRAID_ZERO_COPY asks for a way of sending that needs Linux, Netty's native epoll"
                    + " and JNA, and one of them is missing: use BRAID_ZERO_COPY=auto");
        }
        policy = new ZeroCopyIo.Policy(wanted, named || config.isSet(TcpOptions.ZERO_COPY_MIN_BYTES));
        zeroCopyFromBytes =
                libc == null || wanted == ZeroCopy.OFF ? Long.MAX_VALUE : config.get(TcpOptions.ZERO_COPY_MIN_BYTES);
    }

    /** The smallest chunk that the protocol should offer for sending without a copy. */
    public long zeroCopyFromBytes() {
        return zeroCopyFromBytes;
    }

    /** {@code onKernelHolds} is told, before a write returns, from which position the kernel may still read. */
    public StreamIo forSending(TcpSocket socket, OutStream stream, boolean sameHost, LongConsumer onKernelHolds) {
        return libc != null && policy.wanted() != ZeroCopy.OFF && socket instanceof EpollSocket linux
                ? new ZeroCopyIo(linux, libc, stream, policy, sameHost, counters, onKernelHolds)
                : new PlainIo(socket);
    }

    public StreamIo forReceiving(TcpSocket socket) {
        return libc != null && socket instanceof EpollSocket linux ? new PeekingIo(linux, libc) : new PlainIo(socket);
    }

    public void addTo(StatsSink.Totals totals) {
        totals.copiedBytes += counters.copiedBytes.get();
        totals.zeroCopyBytes += counters.zeroCopyBytes.get();
        totals.splicedBytes += counters.splicedBytes.get();
        totals.zeroCopyFallbacks += counters.fallbacks.get();
    }
}
