package io.braid.internal.rendezvous;

import io.braid.internal.config.syntax.HostPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.regex.Pattern;

/**
 * Where the ranks meet. A port that the user did not name may be taken, so it has spares: rank 0 listens on the first
 * that is free, and the others try them all.
 *
 * @param jobSecret empty if the job has none
 * @param loopbackMeansHere whether a loopback host may be only this rank's word for a host that others know by another
 */
record RendezvousAddress(HostPort first, String jobSecret, boolean hasSpares, boolean loopbackMeansHere) {
    private static final int PORTS = 4;

    /** Jobs that share a host tend to have neighbouring ports, or round ones. */
    private static final int PORT_STEP = 101;

    private static final Pattern IP_LITERAL = Pattern.compile("[0-9]{1,3}(\\.[0-9]{1,3}){3}|.*:.*");

    int portCount() {
        return hasSpares ? PORTS : 1;
    }

    HostPort at(int index) {
        int port = first.port() + index * PORT_STEP;
        return new HostPort(first.host(), port <= HostPort.MAX_PORT ? port : first.port() - index * PORT_STEP);
    }

    /** It differs from port to port, so a job on a spare one never admits a job whose first port that is. */
    String secretAt(int index) {
        return "rendezvous " + index + " " + jobSecret;
    }

    /**
     * A name can mean something else to other hosts than it does here, as when a host's own name resolves to 127.0.1.1,
     * so only localhost and an address of this host narrow what rank 0 binds.
     */
    InetSocketAddress toBind(int index) throws IOException {
        String host = first.host();
        if (host.equalsIgnoreCase("localhost") || IP_LITERAL.matcher(host).matches()) {
            InetAddress address = InetAddress.getByName(host);
            if (address.isLoopbackAddress() ? !loopbackMeansHere : NetworkInterface.getByInetAddress(address) != null) {
                return new InetSocketAddress(address, at(index).port());
            }
        }
        return new InetSocketAddress(at(index).port());
    }

    /** Without the secret. */
    @Override
    public String toString() {
        return first.toString();
    }
}
