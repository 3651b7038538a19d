package io.braid.internal.cli.text;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A JSON object to print: one line of ASCII, whatever its strings hold and whatever the locale. */
public final class Json {
    private final Map<String, String> members = new LinkedHashMap<>();

    /** Adds a number, a boolean, an object, a collection, or anything else as its text. */
    public Json put(String name, @Nullable Object value) {
        members.put(name, render(value));
        return this;
    }

    @Override
    public String toString() {
        return members.entrySet().stream()
                .map(member -> quote(member.getKey()) + ":" + member.getValue())
                .collect(Collectors.joining(",", "{", "}"));
    }

    private static String render(@Nullable Object value) {
        if (value == null || (value instanceof Double number && !Double.isFinite(number))) {
            return "null";
        }
        if (value instanceof Collection<?> items) {
            return items.stream().map(Json::render).collect(Collectors.joining(",", "[", "]"));
        }
        boolean literal = value instanceof Number || value instanceof Boolean || value instanceof Json;
        return literal ? value.toString() : quote(value.toString());
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c == '"' || c == '\\') {
                quoted.append('\\').append(c);
            } else if (c < ' ' || c > '~') {
                quoted.append(String.format("\\u%04x", (int) c));
            } else {
                quoted.append(c);
            }
        }
        return quoted.append('"').toString();
    }
}
