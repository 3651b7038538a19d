package io.braid.internal.tcp.io;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TcpOptions.ZeroCopy;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.os.Libc;
import io.braid.internal.os.LibcLoader;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.BoundedMap;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Chooses each new stream's {@link StreamIo}, from the settings and from what this process can do. */
public final class StreamIoFactory {
    private static final int MAX_REMEMBERED_ROUTES = 16_384;

    private final @Nullable Libc libc;
    private final ZeroCopy wanted;
    private final ZeroCopyIo.@Nullable Shared zeroCopy;
    private final long zeroCopyFromBytes;

    /**
     * The most that a stream sends under one TLS key. That is under half of what is safe, and less than the JDK sends before it
     * updates a key by itself. Only tests set the property.
     */
    private final long keyBytes = Long.getLong("braid.test.tlsKeyBytes", 120_000_000_000L);

    private final SendCounters counters = new SendCounters();

    /** By local and remote address. For the main loop's thread only. */
    private final Map<List<InetAddress>, SendMethod> methods = new BoundedMap<>(MAX_REMEMBERED_ROUTES);

    /** @throws UsageException if the settings ask for a way of sending that this process lacks */
    public StreamIoFactory(Config config, SocketProvider sockets) {
        libc = sockets == SocketProvider.EPOLL ? LibcLoader.load() : null;
        // Records are encrypted into a buffer that is reused at once, so the kernel has to copy them.
        wanted = TlsOptions.isOn(config) ? ZeroCopy.OFF : config.get(TcpOptions.ZERO_COPY);
        boolean named = wanted == ZeroCopy.MSG_ZEROCOPY || wanted == ZeroCopy.SPLICE;
        if (named && libc == null) {
            throw new UsageException("BRAID_ZERO_COPY asks for a way of sending that needs Linux, Netty's native epoll"
                    + " and JNA, and one of them is missing: use BRAID_ZERO_COPY=auto");
        }
        boolean atAnyRate = named || config.isSet(TcpOptions.ZERO_COPY_MIN_BYTES);
        zeroCopy = libc == null || wanted == ZeroCopy.OFF
                ? null
                : new ZeroCopyIo.Shared(libc, new SplicePipes(libc), counters, atAnyRate);
        zeroCopyFromBytes = zeroCopy == null ? Long.MAX_VALUE : config.get(TcpOptions.ZERO_COPY_MIN_BYTES);
    }

    /** The smallest chunk that the protocol should offer for sending without a copy. */
    public long zeroCopyFromBytes() {
        return zeroCopyFromBytes;
    }

    public StreamIo forSending(
            TcpSocket socket, OutStream stream, InetAddress local, InetAddress remote, boolean sameHost) {
        if (zeroCopy == null || !(socket instanceof EpollSocket linux)) {
            return new PlainIo(socket);
        }
        boolean splices = wanted == ZeroCopy.SPLICE || (wanted == ZeroCopy.AUTO && sameHost);
        SendMethod method = methods.computeIfAbsent(List.of(local, remote), route -> new SendMethod(splices, counters));
        return new ZeroCopyIo(linux, stream, method, zeroCopy);
    }

    /** The stream's owner runs {@code expire} when the key is half used up, and again when it is used up. */
    public StreamIo forSending(TlsIo tls, Runnable expire) {
        tls.reportEvery(keyBytes / 2, expire);
        return tls;
    }

    public StreamIo forReceiving(TcpSocket socket, @Nullable TlsIo tls) {
        StreamIo io =
                libc != null && socket instanceof EpollSocket linux ? new PeekingIo(linux, libc) : new PlainIo(socket);
        if (tls == null) {
            return io;
        }
        tls.readThrough(io);
        return tls;
    }

    /** Comes after the streams have closed. */
    public void close() {
        if (zeroCopy != null) {
            zeroCopy.pipes().close();
        }
    }

    public void addTo(StatsSink.Totals totals) {
        totals.copiedBytes += counters.copiedBytes.get();
        totals.zeroCopyBytes += counters.zeroCopyBytes.get();
        totals.splicedBytes += counters.splicedBytes.get();
        totals.zeroCopyFallbacks += counters.fallbacks.get();
    }
}
