package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Errno;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.SourceAddress;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.tcp.connect.ListeningPort;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.util.Exceptions;
import io.braid.internal.wire.SharedSecret;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Starts the servers and clients of {@link FixedAddressEngine}, and owns the ports that they need. Thread-safe. */
final class FixedAddresses {
    private final FixedAddressContext context;
    private final ListeningPort.Shared shared;
    private final List<ListeningPort> serverPorts = new ArrayList<>();
    private final List<ListeningPort> clientPorts = new ArrayList<>();
    private boolean closed;

    FixedAddresses(FixedAddressContext context, ListeningPort.Shared shared) {
        this.context = context;
        this.shared = shared;
    }

    synchronized FixedAddressEngine.PairListener listenAt(InetSocketAddress local, String secret) throws BindException {
        checkOpen();
        ListeningPort port;
        try {
            port = local.getAddress().isAnyLocalAddress()
                    ? openOnAllAddresses(local.getPort())
                    : open(local.getAddress(), local.getPort());
        } catch (IOException e) {
            if (isTaken(e)) {
                throw new BindException(Exceptions.reason(e));
            }
            throw failure("listen at " + new HostPort(local.getAddress().getHostAddress(), local.getPort()), e);
        }
        FixedAddressServer server = new FixedAddressServer(context, port, new SharedSecret(secret));
        serverPorts.add(port);
        port.startAccepting(server);
        return server;
    }

    /** A client listens too: when that port refuses, the server knows that the client's process has ended. */
    synchronized FixedAddressEngine.PairSource connectTo(
            InetSocketAddress remote, String secret, List<ListeningPort> devicePorts) {
        checkOpen();
        ListeningPort port;
        try {
            InetAddress source = SourceAddress.toward(remote.getAddress());
            port = Stream.concat(devicePorts.stream(), clientPorts.stream())
                    .filter(known -> known.device().address().equals(source))
                    .findFirst()
                    .orElse(null);
            if (port == null) {
                port = open(source, 0);
                clientPorts.add(port);
                port.startAccepting(null);
            }
        } catch (IOException e) {
            throw failure("reach " + remote.getAddress().getHostAddress(), e);
        }
        FixedAddressClient client = new FixedAddressClient(context, new Route(port, remote), new SharedSecret(secret));
        context.links().mainLoop().schedule(client);
        return client;
    }

    /** On the main loop's thread. */
    synchronized void close() {
        closed = true;
        serverPorts.forEach(ListeningPort::close);
        clientPorts.forEach(ListeningPort::close);
        context.outbound().standbys().closeAll();
    }

    /** An IPv6 socket serves both families, where the host has IPv6. */
    private ListeningPort openOnAllAddresses(int number) throws IOException {
        try {
            return open(InetAddress.getByAddress(new byte[16]), number);
        } catch (IOException | UnsupportedOperationException e) {
            if (e instanceof IOException failed && isTaken(failed)) {
                throw failed;
            }
            return open(InetAddress.getByAddress(new byte[4]), number);
        }
    }

    private ListeningPort open(InetAddress address, int number) throws IOException {
        Device known = InterfaceSelector.withAddress(address);
        Device device = known != null ? known : new Device("any", address, 0, 0, null);
        return ListeningPort.open(device, number, shared);
    }

    private void checkOpen() {
        if (closed) {
            throw new UsageException("the transport was closed: open a new one");
        }
    }

    private static boolean isTaken(IOException cause) {
        return cause instanceof BindException || Errno.of(cause) == Errno.EADDRINUSE;
    }

    private static BraidException failure(String action, IOException cause) {
        return Errno.isOutOfDescriptors(cause)
                ? DescriptorBudget.exhausted(action)
                : new BraidException("cannot " + action + ": " + Exceptions.reason(cause), cause);
    }
}
