package io.braid.internal.config.syntax;

/** Undoes what shells, env files and YAML leave around a value. */
public final class Text {
    private static final int MAX_SHOWN_CHARS = 200;
    private static final int MIN_KEY_CHARS = 64;

    private Text() {}

    /** Drops the spaces and line ends around {@code text}, and one pair of quotes around all of it. */
    public static String clean(String text) {
        String bare = strip(text);
        int last = bare.length() - 1;
        if (last > 0 && bare.indexOf(closingQuote(bare.charAt(0)), 1) == last) {
            return strip(bare.substring(1, last));
        }
        return bare;
    }

    /** Whether it is a key or a certificate: as PEM, as Base64 of that (a Kubernetes secret), or as the bare body. */
    public static boolean isPem(String text) {
        return text.contains("-----BEGIN")
                || text.contains("LS0tLS1CRUdJT")
                || (text.length() >= MIN_KEY_CHARS && text.matches("[\\s'\"]*+M[A-I][A-Za-z0-9+/]{62}[^.]*"));
    }

    /** {@code text} for a message: control characters made visible, and a long value cut short. */
    public static String shown(String text) {
        // It may be a private key, given where its file's name belongs.
        if (isPem(text)) {
            return "(PEM text)";
        }
        StringBuilder shown = new StringBuilder();
        for (int i = 0; i < Math.min(text.length(), MAX_SHOWN_CHARS); i++) {
            char c = text.charAt(i);
            switch (c) {
                case '\r' -> shown.append("\\r");
                case '\n' -> shown.append("\\n");
                case '\t' -> shown.append("\\t");
                default -> shown.append(Character.isISOControl(c) ? '?' : c);
            }
        }
        return text.length() > MAX_SHOWN_CHARS ? shown + "..." : shown.toString();
    }

    /** Like {@link String#strip}, but also for the no-break spaces and invisible marks that copying brings along. */
    public static String strip(String text) {
        int start = 0;
        int end = text.length();
        while (start < end && isSpace(text.charAt(start))) {
            start++;
        }
        while (start < end && isSpace(text.charAt(end - 1))) {
            end--;
        }
        return text.substring(start, end);
    }

    static boolean isSpace(char c) {
        return Character.isWhitespace(c) || Character.isSpaceChar(c) || c == '\uFEFF' || c == '\u200B';
    }

    /** The quote that pairs with {@code opening}, or -1, which no string holds. */
    private static int closingQuote(char opening) {
        return switch (opening) {
            case '"', '\'' -> opening;
            case '\u201C' -> '\u201D';
            case '\u2018' -> '\u2019';
            default -> -1;
        };
    }
}
