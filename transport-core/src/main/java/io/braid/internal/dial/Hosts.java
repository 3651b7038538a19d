package io.braid.internal.dial;

import io.braid.internal.config.syntax.HostPort;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.regex.Pattern;

/** What a host's name or address stands for. A look-up can take seconds, so no thread that moves data calls this. */
public final class Hosts {
    private static final Pattern IP_LITERAL = Pattern.compile("[0-9]{1,3}(\\.[0-9]{1,3}){3}|.*:.*");

    private Hosts() {}

    /**
     * All addresses of a host, as they are now. The JVM keeps its answers for 30 s, by a setting that is the program's,
     * so it is asked only for the names that the system does not know: a program may have given it a resolver.
     */
    public static List<InetAddress> lookUp(String host) throws UnknownHostException {
        List<InetAddress> fresh = isAddress(host) ? List.of() : SystemResolver.lookUp(host);
        return fresh.isEmpty() ? List.of(InetAddress.getAllByName(host)) : fresh;
    }

    /**
     * Where a server listens that its clients know by this host and port. A name can have several addresses, and can
     * mean something else to other hosts, as when a host's own name resolves to 127.0.1.1. So only an address and
     * localhost narrow it, and any other name stands for all addresses.
     */
    public static InetSocketAddress toListenOn(HostPort server) throws UnknownHostException {
        return isAddress(server.host()) || server.host().equalsIgnoreCase("localhost")
                ? new InetSocketAddress(InetAddress.getByName(server.host()), server.port())
                : new InetSocketAddress(server.port());
    }

    /** Whether a server that is known by this host and port listens where no other host can reach it. */
    public static boolean isLoopback(HostPort server) {
        try {
            return toListenOn(server).getAddress().isLoopbackAddress();
        } catch (UnknownHostException e) {
            return false;
        }
    }

    private static boolean isAddress(String host) {
        return IP_LITERAL.matcher(host).matches();
    }
}
