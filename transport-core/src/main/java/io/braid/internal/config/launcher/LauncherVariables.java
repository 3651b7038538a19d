package io.braid.internal.config.launcher;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.syntax.Text;

/** Reads the variables of other programs. An empty one counts as unset. */
public record LauncherVariables(Config config) {
    private static final int NO_NUMBER = -1;

    public boolean has(String name) {
        return !text(name).isEmpty();
    }

    public String text(String name) {
        String given = config.variable(name);
        return given == null ? "" : Text.clean(given);
    }

    boolean areEqual(String name, String other) {
        return text(name).equals(text(other));
    }

    /** The value; negative if it is no number. */
    public int number(String name) {
        return text(name).matches("[0-9]{1,9}") ? Integer.parseInt(text(name)) : NO_NUMBER;
    }

    public int number(String name, int min, int max) {
        int number = number(name);
        if (number < min || number > max) {
            throw new UsageException(shown(name) + " is not allowed: use " + min + " to " + max);
        }
        return number;
    }

    /** Such as {@code RANK=3}. */
    public String shown(String name) {
        return name + "=" + Text.shown(text(name));
    }
}
