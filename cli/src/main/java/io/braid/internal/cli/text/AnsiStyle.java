package io.braid.internal.cli.text;

import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Help.Ansi.Style;

/** Colour, on a terminal that wants it. It bypasses picocli's markup, which a peer's text could contain. */
public enum AnsiStyle {
    BOLD(Style.bold),
    OK(Style.fg_green),
    WARNING(Style.fg_yellow),
    ERROR(Style.fg_red);

    private static final boolean ENABLED = Ansi.AUTO.enabled();

    private final Style style;

    AnsiStyle(Style style) {
        this.style = style;
    }

    public String apply(String text) {
        return ENABLED ? style.on() + text + Style.reset.on() : text;
    }
}
