package io.braid.internal.tcp.connect;

import io.braid.internal.spi.Device;
import io.braid.internal.wire.Endpoint;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;

/**
 * One of a link's paths: to a port there, from an interface here.
 *
 * @param port the one here that the peer is told to dial back
 */
public record Route(ListeningPort port, InetSocketAddress remote, Source source) {
    /** Where a connection's source address comes from. */
    public enum Source {
        /** The kernel's routes, as for NCCL's own sockets. A peer with strict rp_filter may accept no other. */
        KERNEL,
        /** As that, to another of this host's own addresses. */
        SAME_HOST,
        /** The port's, since routing rules may choose the card by it; or the kernel's, if that does not connect. */
        PREFER_PORT,
        /** The port's, as the path would otherwise be the same as another. */
        PORT
    }

    public Route(ListeningPort port, InetSocketAddress remote) {
        this(port, remote, Source.KERNEL);
    }

    public static Route of(ListeningPort port, Endpoint endpoint) {
        try {
            InetAddress address = InetAddress.getByAddress(endpoint.address());
            // A link-local address means nothing without an interface, and the peer's number for it is not ours.
            if (address.isLinkLocalAddress()
                    && port.device().address() instanceof Inet6Address local
                    && address instanceof Inet6Address) {
                address = Inet6Address.getByAddress(null, endpoint.address(), local.getScopeId());
            }
            return new Route(port, new InetSocketAddress(address, endpoint.port()));
        } catch (UnknownHostException e) {
            throw new IllegalStateException("an endpoint has 4 or 16 bytes", e);
        }
    }

    Route with(Source other) {
        return new Route(port, remote, other);
    }

    public Device device() {
        return port.device();
    }

    public boolean isSameHost() {
        return source == Source.SAME_HOST
                || remote.getAddress().isLoopbackAddress()
                || remote.getAddress().equals(port.device().address());
    }

    boolean isLocalSubnet() {
        return port.device().sharesSubnet(remote.getAddress());
    }

    @Override
    public String toString() {
        String host = remote.getAddress().getHostAddress();
        return (remote.getAddress() instanceof Inet6Address ? "[" + host + "]" : host) + ":" + remote.getPort();
    }
}
