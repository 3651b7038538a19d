package io.braid.internal.tcp.socket;

import io.braid.UsageException;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.util.Log;
import io.netty.channel.IoHandler;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet6Address;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** The two socket implementations. */
public enum SocketProvider {
    EPOLL,
    JDK;

    public static SocketProvider choose(TcpOptions.Sockets wanted) {
        if (wanted == TcpOptions.Sockets.JDK) {
            return JDK;
        }
        String cause = whyNoEpoll();
        if (cause == null) {
            return EPOLL;
        }
        if (wanted == TcpOptions.Sockets.EPOLL) {
            throw new UsageException(
                    "BRAID_SOCKETS=epoll, but Netty's native epoll cannot load (" + cause
                            + "): put netty-transport-native-epoll for this machine on the class path, or use BRAID_SOCKETS=jdk");
        }
        Log.once(
                System.getProperty("os.name", "").equals("Linux") ? Level.WARNING : Level.INFO,
                "Netty's native epoll cannot load (" + cause + "), so plain JDK sockets serve, without zero-copy sends."
                        + " BRAID_SOCKETS=jdk chooses them without this line");
        return JDK;
    }

    private static @Nullable String whyNoEpoll() {
        try {
            // One class from each of three jars, all new in Netty 4.2. A build may have chosen 4.1 for any of them.
            Class<?>[] unused = {ThreadAwareExecutor.class, IoHandler.class, EpollIoHandler.class};
            return Epoll.isAvailable() ? null : String.valueOf(Epoll.unavailabilityCause());
        } catch (LinkageError e) {
            return e + "; Braid needs Netty 4.2, and io.braid:transport-core-shaded brings its own";
        }
    }

    /** A new socket of the address's family. */
    public TcpSocket open(InetAddress address) throws IOException {
        boolean ipv6 = address instanceof Inet6Address;
        return this == EPOLL ? EpollSocket.open(ipv6) : new JdkSocket(ipv6);
    }

    Poller newPoller(EventLoop loop) throws IOException {
        return this == EPOLL ? new EpollPoller(loop) : new JdkPoller(loop);
    }
}
