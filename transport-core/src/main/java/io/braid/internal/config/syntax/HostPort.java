package io.braid.internal.config.syntax;

import io.braid.UsageException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where rank 0 listens. The host is not resolved until it is dialled. */
public record HostPort(String host, int port) {
    private static final Pattern FORM = Pattern.compile(
            "(?:tcp://)?(?:\\[([^\\]\\s]+)]|([^:\\s/\\[\\]]+))\\s*:\\s*([0-9]{1,5})/?", Pattern.CASE_INSENSITIVE);
    private static final Pattern LITERAL = Pattern.compile("[0-9]{1,3}(\\.[0-9]{1,3}){3}|.*:.*");

    /** Reads host:port, as given by the variable or flag that {@code source} names. */
    public static HostPort parse(String source, String text) {
        Matcher form = FORM.matcher(Text.clean(text));
        int port = form.matches() ? Integer.parseInt(form.group(3)) : 0;
        if (port < 1 || port > 65_535) {
            throw new UsageException(source + "=" + Text.shown(text)
                    + " is not allowed: use host:port, or [address]:port for IPv6, with a port from 1 to 65535");
        }
        return new HostPort(form.group(1) == null ? form.group(2) : form.group(1), port);
    }

    /**
     * What rank 0 binds. A name can mean something else to other hosts than it does here, as when a host's own name
     * resolves to 127.0.1.1, so only localhost and an address of this host narrow it.
     */
    public InetSocketAddress listeningAddress() throws IOException {
        if (host.equalsIgnoreCase("localhost") || LITERAL.matcher(host).matches()) {
            InetAddress address = InetAddress.getByName(host);
            if (address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null) {
                return new InetSocketAddress(address, port);
            }
        }
        return new InetSocketAddress(port);
    }

    @Override
    public String toString() {
        return Text.shown(host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
