package io.braid.internal.tcp.connect;

import io.braid.UsageException;
import io.braid.internal.os.SourceAddress;
import io.braid.internal.tcp.connect.Route.Source;
import io.braid.internal.wire.Endpoint;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Pairs this host's interfaces with a peer's, each at most once: those that share a subnet, and then those that the
 * kernel's routes join. The peer's first endpoint, which is what NCCL's Socket would dial, always gets a route.
 */
public final class RoutePlanner {
    /** The chosen one first. */
    private final List<ListeningPort> ports;

    private final List<Route> routes = new ArrayList<>();

    private RoutePlanner(List<ListeningPort> all, ListeningPort chosen) {
        ports = new ArrayList<>(all);
        ports.remove(chosen);
        ports.add(0, chosen);
    }

    /** The first route starts at {@code chosen}, if that shares a subnet with the peer. */
    public static List<Route> plan(List<ListeningPort> ports, ListeningPort chosen, List<Endpoint> endpoints) {
        return new RoutePlanner(ports, chosen).plan(endpoints);
    }

    private List<Route> plan(List<Endpoint> endpoints) {
        Route direct = Route.of(ports.get(0), endpoints.get(0));
        if (endpoints.size() == 1 && direct.isSameHost()) {
            return List.of(direct);
        }
        // An address that both hosts have, such as a container bridge's, leads back to this one.
        List<Endpoint> foreign = new ArrayList<>(endpoints);
        foreign.removeIf(this::isOwn);
        if (foreign.isEmpty()) {
            return List.of(routed(endpoints.get(0)).with(Source.SAME_HOST));
        }
        if (!addInSubnet(ports.get(0), foreign, Source.PREFER_PORT)) {
            routes.add(routed(foreign.get(0)));
        }
        for (ListeningPort port : ports) {
            addInSubnet(port, foreign, Source.PORT);
        }
        for (Endpoint endpoint : foreign) {
            Route route = routed(endpoint);
            boolean ownCard = route.device().address().equals(sourceToward(route)) && !isUsed(route.port());
            if (!isReached(route) && (ownCard || endpoint.equals(endpoints.get(0)))) {
                routes.add(route);
            }
        }
        checkFamily(routes.get(0));
        return List.copyOf(routes);
    }

    private boolean addInSubnet(ListeningPort port, List<Endpoint> endpoints, Source source) {
        for (Endpoint endpoint : endpoints) {
            Route route = Route.of(port, endpoint);
            if (route.isLocalSubnet() && !isUsed(port) && !isReached(route)) {
                return routes.add(route.with(source));
            }
        }
        return false;
    }

    /** The kernel's route, from the port that has its source address; or else from one of the same family, or any. */
    private Route routed(Endpoint endpoint) {
        Route fallback = Route.of(ports.get(0), endpoint);
        for (ListeningPort port : ports) {
            fallback = isOfOneFamily(fallback) ? fallback : Route.of(port, endpoint);
        }
        InetAddress source = sourceToward(fallback);
        for (ListeningPort port : ports) {
            if (port.device().address().equals(source)) {
                return Route.of(port, endpoint);
            }
        }
        return fallback;
    }

    private boolean isOwn(Endpoint endpoint) {
        Route route = routed(endpoint);
        return route.isSameHost() || route.remote().getAddress().equals(sourceToward(route));
    }

    private boolean isUsed(ListeningPort port) {
        return routes.stream().anyMatch(route -> route.port().equals(port));
    }

    private boolean isReached(Route candidate) {
        return routes.stream().anyMatch(route -> route.remote().equals(candidate.remote()));
    }

    private static void checkFamily(Route route) {
        if (!isOfOneFamily(route) && sourceToward(route) == null) {
            throw new UsageException(
                    "the peer listens on " + route + ", but " + route.device().name() + " here has "
                            + route.device().address().getHostAddress()
                            + ": set NCCL_SOCKET_FAMILY to the same family on every node");
        }
    }

    private static boolean isOfOneFamily(Route route) {
        return route.device().address().getClass()
                == route.remote().getAddress().getClass();
    }

    private static @Nullable InetAddress sourceToward(Route route) {
        try {
            return SourceAddress.toward(route.remote().getAddress());
        } catch (IOException noRoute) {
            return null;
        }
    }
}
