package io.braid.internal.tcp;

import io.braid.UsageException;
import io.braid.internal.config.Tuning;
import io.braid.internal.host.Log;
import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet6Address;
import java.net.InetAddress;

/** The two socket implementations. */
enum Network {
    EPOLL,
    JDK;

    static Network choose(Tuning.Sockets wanted) {
        if (wanted == Tuning.Sockets.JDK) {
            return JDK;
        }
        if (Epoll.isAvailable()) {
            return EPOLL;
        }
        Throwable cause = Epoll.unavailabilityCause();
        if (wanted == Tuning.Sockets.EPOLL) {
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

    /** A new socket of the address's family. */
    Sock open(InetAddress local) throws IOException {
        boolean ipv6 = local instanceof Inet6Address;
        return this == EPOLL ? EpollSock.open(ipv6) : new JdkSock(ipv6);
    }

    Poller newPoller(EventLoop loop) throws IOException {
        return this == EPOLL ? new EpollPoller(loop) : new JdkPoller(loop);
    }
}
