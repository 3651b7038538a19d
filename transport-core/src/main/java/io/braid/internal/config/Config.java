package io.braid.internal.config;

import io.braid.UsageException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Settings, read from a map of variables. Immutable. */
public final class Config {
    private final Map<String, String> variables;

    private Config(Map<String, String> variables) {
        this.variables = Map.copyOf(variables);
    }

    /** @throws UsageException if any setting has a value that it does not allow */
    public static Config of(Map<String, String> variables) {
        Config config = new Config(variables);
        Catalog.ALL.forEach(config::get);
        return config;
    }

    /** For set-up code: it is not free of allocation. */
    public <T> T get(Option<T> option) {
        String text = variables.getOrDefault(option.name(), option.defaultText());
        try {
            return option.type().parse(text);
        } catch (IllegalArgumentException e) {
            throw new UsageException(option.name() + "=" + text + " is not allowed: use "
                    + option.type().allowed());
        }
    }

    /** A variable that is not Braid's own, such as NCCL_SOCKET_IFNAME, as it was given. */
    public @Nullable String variable(String name) {
        return variables.get(name);
    }
}
