package io.braid;

import io.braid.internal.config.Config;
import java.util.HashMap;
import java.util.Map;

/** Settings by the names of their environment variables. Immutable. */
public final class Settings {
    private final Map<String, String> variables;

    private Settings(Map<String, String> variables) {
        this.variables = Map.copyOf(variables);
    }

    /** Every setting at its default, whatever the environment says. */
    public static Settings defaults() {
        return new Settings(Map.of());
    }

    /** The settings in this process's environment. */
    public static Settings fromEnvironment() {
        return new Settings(System.getenv());
    }

    /**
     * A copy with one variable changed, for example {@code with("BRAID_PEER_TIMEOUT", "90s")}.
     *
     * @throws UsageException if the value is not allowed
     */
    public Settings with(String name, String value) {
        Config.of(Map.of(name, value));
        Map<String, String> changed = new HashMap<>(variables);
        changed.put(name, value);
        return new Settings(changed);
    }

    /** The variables that are set, as they were given. */
    public Map<String, String> toMap() {
        return variables;
    }
}
