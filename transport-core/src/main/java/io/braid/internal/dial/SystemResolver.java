package io.braid.internal.dial;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The C library's {@code getaddrinfo}, which has no cache. */
final class SystemResolver {
    private SystemResolver() {}

    /** IPv4 first, as in Java. Empty if the name is unknown, or there is no JNA. */
    static List<InetAddress> lookUp(String host) throws UnknownHostException {
        try {
            return Calls.lookUp(host);
        } catch (LinkageError e) {
            Log.once(
                    Level.INFO, "JNA cannot load, so a name's addresses are as old as networkaddress.cache.ttl allows");
            return List.of();
        }
    }

    /** The numbers are those of 64-bit Linux. */
    private static final class Calls {
        private static final int AF_INET = 2;
        private static final int AF_INET6 = 10;
        private static final int SOCK_STREAM = 1;

        // struct addrinfo
        private static final int FAMILY = 4;
        private static final int SOCKET_TYPE = 8;
        private static final int SOCKET_ADDRESS = 24;
        private static final int NEXT = 40;
        private static final int BYTES = 48;

        // struct sockaddr_in and sockaddr_in6
        private static final int IPV4_ADDRESS = 4;
        private static final int IPV6_ADDRESS = 8;
        private static final int IPV6_SCOPE = 24;

        static {
            if (!Platform.isLinux() || !Platform.is64Bit()) {
                throw new UnsatisfiedLinkError("this is not 64-bit Linux");
            }
            Native.register(Calls.class, Platform.C_LIBRARY_NAME);
        }

        static native int getaddrinfo(String node, Pointer service, Pointer hints, PointerByReference result);

        static native void freeaddrinfo(Pointer result);

        static List<InetAddress> lookUp(String host) throws UnknownHostException {
            PointerByReference first = new PointerByReference();
            try (Memory hints = new Memory(BYTES)) {
                hints.clear();
                hints.setInt(SOCKET_TYPE, SOCK_STREAM);
                if (getaddrinfo(host, Pointer.NULL, hints, first) != 0) {
                    return List.of();
                }
            }
            List<InetAddress> found = new ArrayList<>();
            try {
                for (Pointer entry = first.getValue(); entry != null; entry = entry.getPointer(NEXT)) {
                    Pointer address = entry.getPointer(SOCKET_ADDRESS);
                    if (entry.getInt(FAMILY) == AF_INET) {
                        found.add(InetAddress.getByAddress(host, address.getByteArray(IPV4_ADDRESS, 4)));
                    } else if (entry.getInt(FAMILY) == AF_INET6) {
                        byte[] bytes = address.getByteArray(IPV6_ADDRESS, 16);
                        int scope = address.getInt(IPV6_SCOPE);
                        found.add(
                                scope == 0
                                        ? InetAddress.getByAddress(host, bytes)
                                        : Inet6Address.getByAddress(host, bytes, scope));
                    }
                }
            } finally {
                freeaddrinfo(first.getValue());
            }
            return found.stream()
                    .distinct()
                    .sorted(Comparator.comparing(address -> address instanceof Inet6Address))
                    .toList();
        }
    }
}
