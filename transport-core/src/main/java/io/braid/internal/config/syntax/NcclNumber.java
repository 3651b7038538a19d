package io.braid.internal.config.syntax;

import org.jspecify.annotations.Nullable;

/**
 * A number as NCCL reads it, with C's {@code strtoll(text, NULL, 0)}: {@code 0x10} is 16, {@code 010} is 8, {@code 4M}
 * is 4 and plain text is 0.
 *
 * @param whole whether all of the text counted
 */
public record NcclNumber(long value, boolean whole) {
    /** Null where NCCL keeps its default: for empty text, and on overflow. */
    public static @Nullable NcclNumber parse(String text) {
        if (text.isEmpty()) {
            return null;
        }
        int start = 0;
        while (start < text.length() && " \t\n\u000B\f\r".indexOf(text.charAt(start)) >= 0) {
            start++;
        }
        boolean negative = text.startsWith("-", start);
        start += negative || text.startsWith("+", start) ? 1 : 0;
        int radix = text.startsWith("0", start) ? 8 : 10;
        if (text.regionMatches(true, start, "0x", 0, 2) && isDigitAt(text, start + 2, 16)) {
            radix = 16;
            start += 2;
        }
        int end = start;
        while (isDigitAt(text, end, radix)) {
            end++;
        }
        if (end == start) {
            return new NcclNumber(0, false);
        }
        try {
            long value = Long.parseLong((negative ? "-" : "") + text.substring(start, end), radix);
            return new NcclNumber(value, text.substring(end).isBlank());
        } catch (NumberFormatException overflow) {
            return null;
        }
    }

    /** The value of the first digits, nine at most, or 0 if there are none. NCCL reads port numbers in base 10. */
    public static int decimalPrefix(String text) {
        String bare = text.strip();
        int end = 0;
        while (end < 9 && isDigitAt(bare, end, 10)) {
            end++;
        }
        return end == 0 ? 0 : Integer.parseInt(bare.substring(0, end));
    }

    private static boolean isDigitAt(String text, int index, int radix) {
        return index < text.length() && text.charAt(index) < 128 && Character.digit(text.charAt(index), radix) >= 0;
    }
}
