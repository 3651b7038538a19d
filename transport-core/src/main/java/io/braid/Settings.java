package io.braid;

import static io.braid.internal.util.Exceptions.notNull;

import io.braid.internal.config.Config;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/** Settings by the names of their environment variables. Immutable. */
public final class Settings {
    private final Map<String, String> variables;

    private Settings(Map<String, String> variables) {
        this.variables = Map.copyOf(variables);
    }

    /**
     * Every setting at its default, whatever the environment says, but for the {@code BRAID_TLS_*} variables: a process
     * that has those never sends in clear, unless {@link #with} clears them.
     */
    public static Settings defaults() {
        return fromEnvironment(name -> name.startsWith("BRAID_TLS_"));
    }

    /**
     * The {@code BRAID_*}, {@code NCCL_*} and {@code UCX_*} variables of this process. They are checked when a
     * transport is opened, so {@link #with} can still replace a wrong one.
     */
    public static Settings fromEnvironment() {
        return fromEnvironment(Config::concerns);
    }

    private static Settings fromEnvironment(Predicate<String> wanted) {
        Map<String, String> relevant = new HashMap<>();
        for (Map.Entry<String, String> variable : System.getenv().entrySet()) {
            if (wanted.test(variable.getKey())) {
                relevant.put(variable.getKey(), variable.getValue());
            }
        }
        return new Settings(relevant);
    }

    /**
     * A copy with one variable changed, for example {@code with("BRAID_PEER_TIMEOUT", "90s")}. An empty value
     * stands for the default.
     *
     * @throws UsageException if the name is not a setting or the value is not allowed
     */
    public Settings with(String name, String value) {
        Config.check(notNull(name, "the name of a setting"), notNull(value, "the value of " + name));
        Map<String, String> changed = new HashMap<>(variables);
        changed.put(name, value);
        return new Settings(changed);
    }

    /** The variables that are set, as they were given, a job's secret among them. The map cannot be changed. */
    public Map<String, String> toMap() {
        return variables;
    }
}
