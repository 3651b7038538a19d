package io.braid.internal.config.syntax;

import java.util.ArrayList;
import java.util.List;

/**
 * A value of NCCL_SOCKET_IFNAME or NCCL_IB_HCA: {@code [^][=]name[:port[:...]],...}. A {@code ^} excludes the listed
 * names, and a {@code =} makes them exact names in place of prefixes; both cover the whole list.
 */
public final class NcclNameFilter {
    private static final int MAX_INTERFACE_NAMES = 16;
    private static final int ANY_PORT = -1;

    private record Entry(String name, int port) {}

    private final boolean exclude;
    private final boolean exact;
    private final List<Entry> entries = new ArrayList<>();

    public NcclNameFilter(String text) {
        exclude = text.startsWith("^");
        String rest = exclude ? text.substring(1) : text;
        exact = rest.startsWith("=");
        for (String entry : (exact ? rest.substring(1) : rest).split(",", -1)) {
            String[] parts = entry.split(":", -1);
            if (!parts[0].isEmpty()) {
                boolean hasPort = parts.length > 1 && !parts[1].isEmpty();
                entries.add(new Entry(parts[0], hasPort ? NcclNumber.decimalPrefix(parts[1]) : ANY_PORT));
            }
        }
    }

    /** As in NCCL, an entry's port means nothing for an interface, and only the first 16 entries count. */
    public boolean admitsInterface(String name) {
        return admits(name, ANY_PORT, Math.min(entries.size(), MAX_INTERFACE_NAMES));
    }

    public boolean admitsRdmaPort(String device, int port) {
        return admits(device, port, entries.size());
    }

    private boolean admits(String name, int port, int entryCount) {
        boolean listed = entries.isEmpty();
        for (int i = 0; i < entryCount; i++) {
            Entry entry = entries.get(i);
            listed |= (exact ? name.equals(entry.name) : name.startsWith(entry.name))
                    && (port == ANY_PORT || entry.port == ANY_PORT || port == entry.port);
        }
        return listed != exclude;
    }
}
