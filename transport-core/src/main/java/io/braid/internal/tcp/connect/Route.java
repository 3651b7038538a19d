package io.braid.internal.tcp.connect;

import io.braid.UsageException;
import io.braid.internal.spi.Device;
import io.braid.internal.wire.Endpoint;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;

/** One of a link's paths: from a port's interface here to a port there. */
public record Route(ListeningPort port, InetSocketAddress remote) {
    public static Route of(ListeningPort port, Endpoint endpoint) {
        try {
            InetAddress address = InetAddress.getByAddress(endpoint.address());
            // A link-local address means nothing without an interface, and the peer's number for it is not ours.
            if (address.isLinkLocalAddress() && port.device().address() instanceof Inet6Address local) {
                address = Inet6Address.getByAddress(null, endpoint.address(), local.getScopeId());
            }
            return new Route(port, new InetSocketAddress(address, endpoint.port()));
        } catch (UnknownHostException e) {
            throw new IllegalStateException("an endpoint has 4 or 16 bytes", e);
        }
    }

    /**
     * Pairs our interfaces with the peer's. The first route starts at {@code chosen}; further ones join interfaces that
     * share a subnet, since nothing else says that two of them can reach each other.
     */
    public static List<Route> plan(
            List<ListeningPort> ports, ListeningPort chosen, List<Endpoint> endpoints, boolean several) {
        List<ListeningPort> candidates = new ArrayList<>(ports);
        candidates.remove(chosen);
        candidates.add(0, chosen);
        List<Route> routes = new ArrayList<>();
        routes.add(first(candidates, several ? endpoints : endpoints.subList(0, 1)));
        for (int i = 0; several && !routes.get(0).isSameHost() && i < endpoints.size(); i++) {
            for (ListeningPort port : candidates) {
                Route route = of(port, endpoints.get(i));
                // An address that both hosts have, such as a container bridge's, leads back to this one.
                if (route.isLocalSubnet() && !route.isSameHost() && !route.overlaps(routes)) {
                    routes.add(route);
                }
            }
        }
        return List.copyOf(routes);
    }

    private static Route first(List<ListeningPort> candidates, List<Endpoint> endpoints) {
        for (int i = 0; i < endpoints.size(); i++) {
            Route route = of(candidates.get(0), endpoints.get(i));
            if (route.isLocalSubnet() && (i == 0 || !route.isSameHost())) {
                return route;
            }
        }
        for (ListeningPort port : candidates) {
            Route route = of(port, endpoints.get(0));
            if (port.device().address().getAddress().length == endpoints.get(0).address().length) {
                return route;
            }
        }
        Device device = candidates.get(0).device();
        throw new UsageException("the peer listens on " + of(candidates.get(0), endpoints.get(0)) + ", but "
                + device.name() + " here has " + device.address().getHostAddress()
                + ": set NCCL_SOCKET_FAMILY to the same family on every node");
    }

    public Device device() {
        return port.device();
    }

    public boolean isSameHost() {
        return remote.getAddress().isLoopbackAddress()
                || remote.getAddress().equals(port.device().address());
    }

    private boolean isLocalSubnet() {
        return port.device().sharesSubnet(remote.getAddress());
    }

    private boolean overlaps(List<Route> routes) {
        for (Route other : routes) {
            if (other.port == port || other.remote.equals(remote)) {
                return true;
            }
        }
        return false;
    }

    @Override
    public String toString() {
        String host = remote.getAddress().getHostAddress();
        return (remote.getAddress() instanceof Inet6Address ? "[" + host + "]" : host) + ":" + remote.getPort();
    }
}
