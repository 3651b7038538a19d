package io.braid.internal.ucx;

import io.braid.UsageException;
import io.braid.internal.util.Memory;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** A {@code ucp_context_h}: the transports and devices that UCX's settings allow. It opens no socket. */
final class UcxContext implements AutoCloseable {
    /** A line of ucp_context_print_info, such as "resource 1 : md 1 dev 1 flags -- tcp/lo". */
    private static final Pattern RESOURCE = Pattern.compile("(?m)resource +[0-9]+ .* ([^ /]+)/(\\S+) *$");

    final long handle;
    private final List<MatchResult> resources;

    /** @param settings by UCX's names without their prefix; they win over the process's environment */
    UcxContext(Map<String, String> settings) {
        try (NativeStruct params = new NativeStruct(Ucp.ContextParams.FIELDS)) {
            Ucp.check(Ucp.ucp_config_read(0, 0, params.out), "read its settings", "check the UCX_* variables");
            long config = params.result();
            try {
                settings.forEach((name, value) -> {
                    if (Ucp.ucp_config_modify(config, name, value) != Ucp.OK) {
                        throw new UsageException("UCX refuses UCX_" + name + "=" + value + ": see ucx_info -cf");
                    }
                });
                Memory.putLong(params.struct + Ucp.ContextParams.FEATURES, Ucp.ContextParams.FEATURE_TAG);
                Memory.putInt(params.struct + Ucp.ContextParams.MT_WORKERS_SHARED, 1);
                Ucp.check(
                        Ucp.ucp_init_version(Ucp.API_MAJOR, Ucp.API_MINOR, params.struct, config, params.out),
                        "start",
                        "check the UCX_* variables");
            } finally {
                Ucp.ucp_config_release(config);
            }
            handle = params.result();
        }
        String info = UcxLibc.capture(stream -> Ucp.ucp_context_print_info(handle, stream));
        resources = RESOURCE.matcher(info).results().toList();
    }

    List<String> transports() {
        return resources.stream().map(resource -> resource.group(1)).distinct().toList();
    }

    /** The devices that UCX_NET_DEVICES can name; shared memory is none of them. */
    List<String> networkDevices() {
        return resources.stream()
                .map(resource -> resource.group(2))
                .filter(device -> !device.matches("memory[0-9]*|cuda|rocm_.*|ze_.*"))
                .distinct()
                .toList();
    }

    @Override
    public void close() {
        Ucp.ucp_cleanup(handle);
    }
}
