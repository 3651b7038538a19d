package io.braid.internal.cli.text;

import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Help.Ansi.Style;

/** Colour, on a terminal that wants it. It bypasses picocli's markup, which a peer's text could contain. */
public enum Paint {
    STRONG(Style.bold),
    GOOD(Style.fg_green),
    DOUBTFUL(Style.fg_yellow),
    BAD(Style.fg_red);

    private static final boolean ENABLED = Ansi.AUTO.enabled();

    private final Style style;

    Paint(Style style) {
        this.style = style;
    }

    public String on(String text) {
        return ENABLED ? style.on() + text + Style.reset.on() : text;
    }
}
