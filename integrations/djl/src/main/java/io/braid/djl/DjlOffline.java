package io.braid.djl;

import io.braid.UsageException;
import java.util.Map;
import java.util.Properties;

/**
 * Turns off DJL's downloads and its telemetry, which queries the cloud's metadata address when an engine starts.
 *
 * <p>This class refers to no class of DJL, so using it loads none.
 */
public final class DjlOffline {
    private DjlOffline() {}

    /**
     * Sets the system properties by which DJL stays off the network. Call it first in {@code main}.
     *
     * @throws UsageException if the environment overrules them
     */
    public static void enable() {
        enable(System.getenv(), System.getProperties());
    }

    static void enable(Map<String, String> environment, Properties properties) {
        // DJL prefers the variable to the property, and takes every value but "true" for false, "1" too.
        // OPT_OUT_TRACKING needs no such check, because offline mode alone stops the telemetry.
        String offline = environment.get("DJL_OFFLINE");
        if (offline != null && !Boolean.parseBoolean(offline)) {
            throw new UsageException(
                    "DJL_OFFLINE is '" + offline + "', which lets DJL use the network; unset it, or set it to true");
        }
        properties.setProperty("ai.djl.offline", "true");
        properties.setProperty("OPT_OUT_TRACKING", "true");
    }
}
