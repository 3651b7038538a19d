package io.braid.internal.config.syntax;

import java.util.ArrayList;
import java.util.List;

/** A value of NCCL_SOCKET_IFNAME: {@code [^][=]name[:port],...}, where the marks cover the whole list. */
public final class NcclNameFilter {
    private static final int MAX_NAMES = 16;

    private final boolean exclude;
    private final boolean exact;
    private final List<String> names = new ArrayList<>();

    public NcclNameFilter(String text) {
        exclude = text.startsWith("^");
        String rest = exclude ? text.substring(1) : text;
        exact = rest.startsWith("=");
        for (String entry : (exact ? rest.substring(1) : rest).split(",", -1)) {
            int colon = entry.indexOf(':');
            String name = colon < 0 ? entry : entry.substring(0, colon);
            if (!name.isEmpty() && names.size() < MAX_NAMES) {
                names.add(name);
            }
        }
    }

    public boolean admits(String interfaceName) {
        boolean listed = names.isEmpty();
        for (String name : names) {
            listed |= exact ? interfaceName.equals(name) : interfaceName.startsWith(name);
        }
        return listed != exclude;
    }
}
