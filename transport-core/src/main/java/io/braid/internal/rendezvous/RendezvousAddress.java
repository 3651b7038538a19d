package io.braid.internal.rendezvous;

import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.dial.Hosts;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;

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

    /** The same ports, on a loopback host and nowhere else. */
    RendezvousAddress onlyAt(String loopbackHost) {
        return new RendezvousAddress(new HostPort(loopbackHost, first.port()), jobSecret, hasSpares, false);
    }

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

    /** An address that this host lacks is that of a proxy or of NAT in front of it, so rank 0 then listens everywhere. */
    InetSocketAddress toBind(int index) throws IOException {
        InetSocketAddress named = Hosts.toListenOn(at(index));
        InetAddress host = named.getAddress();
        boolean narrows =
                host.isLoopbackAddress() ? !loopbackMeansHere : NetworkInterface.getByInetAddress(host) != null;
        return narrows ? named : new InetSocketAddress(named.getPort());
    }

    /** Without the secret. */
    @Override
    public String toString() {
        return first.toString();
    }
}
