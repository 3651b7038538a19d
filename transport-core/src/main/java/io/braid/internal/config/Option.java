package io.braid.internal.config;

/**
 * One setting, declared once.
 *
 * @param name its environment variable
 * @param defaultText the default as a user would type it
 * @param help one or two sentences for the settings page
 */
public record Option<T>(String name, Type<T> type, String defaultText, String help) {
    /** Reads one kind of value. */
    public interface Type<T> {
        /**
         * Reads {@code text}.
         *
         * @throws IllegalArgumentException if it is not one of the {@link #allowed} values; a message says why not
         */
        T parse(String text);

        /** What may be typed, as words that can follow "use". */
        String allowed();
    }
}
