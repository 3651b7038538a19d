package io.braid.internal.config.syntax;

import io.braid.UsageException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * {@code host:port} or {@code [address]:port}, as people type it: also with spaces, quotes or {@code tcp://} around it.
 *
 * @param host without brackets, and not resolved
 */
public record HostPort(String host, int port) {
    public static final int MAX_PORT = 65_535;

    /** The host in brackets or without, then the rest. A second colon would make a bare host an IPv6 address. */
    private static final Pattern HOST =
            Pattern.compile("(?is)(?:tcp://)?+(?:\\[([^\\]\\s]+)]|([^:\\s/\\[\\]]+)(?=\\s*(?::[^:]*)?\\z))(.*)");

    private static final Pattern PORT = Pattern.compile("\\s*:\\s*([0-9]{1,5})/?");

    /**
     * Reads the value of the variable that {@code source} names.
     *
     * @throws UsageException if {@link #tryParse} refuses it
     */
    public static HostPort parse(String source, String text) {
        HostPort parsed = tryParse(text);
        if (parsed == null) {
            throw new UsageException(source + "=" + Text.shown(text)
                    + " is not allowed: use host:port, or [address]:port for IPv6, with a port from 1 to " + MAX_PORT);
        }
        return parsed;
    }

    /** Null unless {@code text} has a host and a port from 1 to {@link #MAX_PORT}. */
    public static @Nullable HostPort tryParse(String text) {
        Matcher parts = HOST.matcher(Text.clean(text));
        if (!parts.matches()) {
            return null;
        }
        Matcher digits = PORT.matcher(parts.group(3));
        int port = digits.matches() ? Integer.parseInt(digits.group(1)) : 0;
        return port < 1 || port > MAX_PORT ? null : new HostPort(host(parts), port);
    }

    /** The host alone, or null if there is none; for another program's variable, whose port is not ours to judge. */
    public static @Nullable String hostOf(String text) {
        Matcher parts = HOST.matcher(Text.clean(text));
        return parts.matches() ? host(parts) : null;
    }

    private static String host(Matcher parts) {
        return parts.group(1) == null ? parts.group(2) : parts.group(1);
    }

    @Override
    public String toString() {
        return Text.shown(host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
