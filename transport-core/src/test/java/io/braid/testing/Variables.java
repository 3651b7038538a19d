package io.braid.testing;

import io.braid.Settings;
import java.util.HashMap;
import java.util.Map;

/** Settings as the parameters of tests give them. */
public final class Variables {
    private Variables() {}

    /** Reads "NAME=VALUE NAME=VALUE". The word TLS stands for the settings of the shared certificate. */
    public static Map<String, String> parse(String text) {
        Map<String, String> variables = new HashMap<>();
        for (String pair : text.isEmpty() ? new String[0] : text.split(" ", -1)) {
            if (pair.equals("TLS")) {
                variables.putAll(Certificates.shared());
            } else {
                variables.put(pair.substring(0, pair.indexOf('=')), pair.substring(pair.indexOf('=') + 1));
            }
        }
        return variables;
    }

    /** The settings with what {@link #parse} finds in the text. */
    public static Settings apply(String text, Settings settings) {
        Settings changed = settings;
        for (Map.Entry<String, String> variable : parse(text).entrySet()) {
            changed = changed.with(variable.getKey(), variable.getValue());
        }
        return changed;
    }
}
