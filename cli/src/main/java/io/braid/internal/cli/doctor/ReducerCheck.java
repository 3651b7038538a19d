package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.NETWORK;

import io.braid.internal.cli.text.Units;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Whether this node reaches the ports of its reduction servers. */
final class ReducerCheck {
    private ReducerCheck() {}

    static List<Finding> run(List<HostPort> servers, Duration timeout) {
        if (servers.isEmpty()) {
            return List.of();
        }
        List<CompletableFuture<String>> dials = servers.stream()
                .map(server -> CompletableFuture.supplyAsync(
                        () -> dial(server, timeout),
                        work -> Threads.daemon("braid-doctor", work).start()))
                .toList();
        List<String> failures = dials.stream()
                .map(CompletableFuture::join)
                .filter(failure -> !failure.isEmpty())
                .toList();
        String all = Units.count(servers.size(), "reduction server");
        return List.of(
                failures.isEmpty()
                        ? NETWORK.ok("reached " + all)
                        : NETWORK.warn(
                                "cannot reach " + failures.size() + " of " + all + ": " + String.join(", ", failures),
                                "start 'braid reducer' there and let the firewall admit its port, or correct"
                                        + " BRAID_REDUCERS"));
    }

    /** Empty if one of the server's addresses takes a connection. */
    private static String dial(HostPort server, Duration timeout) {
        String reason = "the name does not resolve";
        for (InetAddress address : resolve(server.host())) {
            try (Socket socket = new Socket(Proxy.NO_PROXY)) {
                socket.connect(new InetSocketAddress(address, server.port()), (int)
                        Math.min(Integer.MAX_VALUE, Math.max(1, timeout.toMillis())));
                return "";
            } catch (IOException e) {
                reason = Exceptions.reason(e);
            }
        }
        return server + " (" + reason + ")";
    }

    private static InetAddress[] resolve(String host) {
        try {
            return InetAddress.getAllByName(host);
        } catch (UnknownHostException e) {
            return new InetAddress[0];
        }
    }
}
