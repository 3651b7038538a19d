package io.braid.internal.config;

import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Servers with commas between them. They come out sorted, so that ranks may list them in any order. */
record ServerList(int max) implements Option.Type<List<HostPort>> {
    private static final int MAX_HOST_CHARS = 253;

    /** Ranks show each other their lists, and an error shows two, in texts of up to 64 KiB. */
    private static final int MAX_CHARS = 24_000;

    @Override
    public List<HostPort> parse(String text) {
        if (text.length() > MAX_CHARS) {
            throw new IllegalArgumentException("it has more than " + MAX_CHARS + " characters");
        }
        List<HostPort> servers = new ArrayList<>();
        for (String item : text.split("[,\n]", -1)) {
            if (Text.clean(item).isEmpty()) {
                continue;
            }
            HostPort server = HostPort.tryParse(item);
            if (server == null || !isHostName(server.host())) {
                throw new IllegalArgumentException("'" + Text.clean(item) + "' is no host:port");
            }
            if (servers.contains(server)) {
                throw new IllegalArgumentException("it names " + server + " twice");
            }
            servers.add(server);
            if (servers.size() > max) {
                throw new IllegalArgumentException("it has too many servers");
            }
        }
        servers.sort(Comparator.comparing(HostPort::host).thenComparingInt(HostPort::port));
        return List.copyOf(servers);
    }

    @Override
    public String allowed() {
        return "up to " + max + " of host:port, with commas between them";
    }

    private static boolean isHostName(String host) {
        return host.length() <= MAX_HOST_CHARS && host.matches("[\\w.:%-]+");
    }
}
