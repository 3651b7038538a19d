package io.braid.internal.os;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.DatagramChannel;
import java.nio.channels.UnsupportedAddressTypeException;

/** Asks the kernel's routes which of this host's addresses leads to another. */
public final class SourceAddress {
    private static final int DISCARD_PORT = 9;

    private SourceAddress() {}

    /** Connecting a UDP socket looks the route up, and sends nothing. */
    public static InetAddress toward(InetAddress remote) throws IOException {
        try (DatagramChannel socket = DatagramChannel.open()) {
            socket.connect(new InetSocketAddress(remote, DISCARD_PORT));
            return ((InetSocketAddress) socket.getLocalAddress()).getAddress();
        } catch (UnsupportedAddressTypeException e) {
            throw new IOException("IPv6 is turned off here", e);
        }
    }
}
