package io.braid.bridge;

import io.braid.BraidException;
import io.braid.internal.backend.Backends;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.testing.Certificates;
import io.braid.testing.Needs;
import java.util.HashMap;
import java.util.Map;

/** The ways that data can travel between two processes of one host. */
public enum BackendVariant {
    TCP("tcp", "", Map.of()),
    TCP_WITH_TLS("tcp", "", Certificates.shared()),
    UCX_TCP("ucx", "tcp/lo", Map.of("UCX_TLS", "tcp")),
    UCX_SHARED_MEMORY("ucx", "/memory", Map.of("UCX_TLS", "sm")),
    AERON_UDP("aeron", "udp/lo", Map.of("BRAID_AERON_IPC", "off")),
    AERON_IPC("aeron", "ipc", Map.of());

    final String backend;

    /** Part of what the log says the data travels over. */
    final String lane;

    @SuppressWarnings("ImmutableEnumChecker") // From Map.of.
    private final Map<String, String> variables;

    BackendVariant(String backend, String lane, Map<String, String> variables) {
        this.backend = backend;
        this.lane = lane;
        this.variables = variables;
    }

    /** The variables that choose this variant, and then {@code more}, as names and values in turn. */
    public Map<String, String> variables(String... more) {
        if (backend.equals("ucx")) {
            needsUcx();
        }
        Map<String, String> all = loopback("BRAID_BACKEND", backend);
        all.putAll(variables);
        all.putAll(loopback(more));
        return all;
    }

    /** Variables that keep all traffic on this host and pass on the choice of UCX, and then {@code more}. */
    public static Map<String, String> loopback(String... more) {
        Map<String, String> all = new HashMap<>(Map.of("NCCL_SOCKET_IFNAME", "lo", "UCX_NET_DEVICES", "lo"));
        if (System.getenv("BRAID_UCX_HOME") != null) {
            all.put("BRAID_UCX_HOME", System.getenv("BRAID_UCX_HOME"));
        }
        for (int i = 0; i < more.length; i += 2) {
            all.put(more[i], more[i + 1]);
        }
        return all;
    }

    /** Skips the test where UCX cannot start, with the reason. */
    public static void needsUcx() {
        Config config = Config.of(loopback());
        try {
            Backends.describe(Kind.UCX, config, InterfaceSelector.select(config));
        } catch (BraidException e) {
            Needs.that(false, e.getMessage());
        }
    }
}
