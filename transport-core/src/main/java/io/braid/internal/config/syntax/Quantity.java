package io.braid.internal.config.syntax;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;

/** Reads numbers with units, left to right. Each refusal is an IllegalArgumentException that says why. */
public final class Quantity {
    private static final int MAX_CHARS = 64;
    private static final long SECOND_NS = 1_000_000_000L;

    private final String text;
    private int position;

    private Quantity(String text) {
        if (text.length() > MAX_CHARS) {
            throw new IllegalArgumentException("it is too long");
        }
        this.text = Text.strip(text).toLowerCase(Locale.ROOT);
    }

    /** A whole number with no unit. */
    public static long count(String text) {
        Quantity reader = new Quantity(text);
        BigDecimal number = reader.number();
        reader.expectEnd();
        return times(number, 1);
    }

    /** K, M and G are powers of 1024 however they are spelt, as in nccl-tests. */
    public static long bytes(String text) {
        Quantity reader = new Quantity(text);
        BigDecimal number = reader.number();
        int shift = switch (reader.unit()) {
            case "", "b", "byte", "bytes" -> 0;
            case "k", "kb", "ki", "kib" -> 10;
            case "m", "mb", "mi", "mib" -> 20;
            case "g", "gb", "gi", "gib" -> 30;
            default -> throw new IllegalArgumentException("the unit is not one of B, KiB, MiB and GiB");
        };
        reader.expectEnd();
        return times(number, 1L << shift);
    }

    /** K, M and G are powers of 1,000, as on a network. The case of a lone B tells bits from bytes. */
    public static long bytesPerSecond(String text) {
        Quantity reader = new Quantity(text);
        BigDecimal number = reader.number();
        String unit = reader.text.substring(reader.position).replace(" ", "");
        if (!unit.matches("[kmgt](bits?|bytes?|b)(/s|/sec|ps)?")) {
            throw new IllegalArgumentException(unit.isEmpty() ? "a rate needs a unit" : "the unit is unknown");
        }
        boolean bits = unit.contains("bit") || (!unit.contains("byte") && !text.contains("B"));
        if (!unit.contains("bit") && !unit.contains("byte") && !text.matches(".*(Bps|B/s|bps|[KMGT]b/s)(ec)?")) {
            throw new IllegalArgumentException("it could mean bits or bytes");
        }
        BigDecimal scaled = number.movePointRight(3 * ("kmgt".indexOf(unit.charAt(0)) + 1));
        return times(scaled.divide(BigDecimal.valueOf(bits ? 8 : 1), 0, RoundingMode.CEILING), 8) / 8;
    }

    /** One time, or a sum from the larger unit to the smaller, such as {@code 1m30s}. Only zero needs no unit. */
    public static long nanoseconds(String text) {
        Quantity reader = new Quantity(text);
        BigDecimal totalNs = BigDecimal.ZERO;
        long previousUnitNs = Long.MAX_VALUE;
        do {
            BigDecimal number = reader.number();
            String unit = reader.unit();
            long unitNs = unit.isEmpty() && number.signum() == 0 ? 0 : unitNs(unit);
            if (unitNs >= previousUnitNs) {
                throw new IllegalArgumentException("its units do not go from larger to smaller");
            }
            previousUnitNs = unitNs;
            totalNs = totalNs.add(number.multiply(BigDecimal.valueOf(unitNs)));
        } while (reader.position < reader.text.length());
        return times(totalNs, 1);
    }

    /** As {@link #bytes} would read it back. */
    public static String ofBytes(long bytes) {
        String[] units = {"", "KiB", "MiB", "GiB"};
        int unit = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, units.length - 1);
        return (bytes >> (10 * unit)) + units[unit];
    }

    /** As {@link #nanoseconds} would read it back. */
    public static String ofNanoseconds(long ns) {
        for (String unit : new String[] {"d", "h", "min", "s", "ms", "us"}) {
            if (ns != 0 && ns % unitNs(unit) == 0) {
                return ns / unitNs(unit) + unit;
            }
        }
        return ns == 0 ? "0" : ns + "ns";
    }

    private static long unitNs(String unit) {
        return switch (unit) {
            case "ns" -> 1;
            // The micro sign and the Greek letter look alike.
            case "us", "\u00B5s", "\u03BCs", "usec", "microsecond", "microseconds" -> 1_000;
            case "ms", "msec", "millisecond", "milliseconds" -> 1_000_000;
            case "s", "sec", "secs", "second", "seconds" -> SECOND_NS;
            case "m", "min", "mins", "minute", "minutes" -> 60 * SECOND_NS;
            case "h", "hr", "hrs", "hour", "hours" -> 3600 * SECOND_NS;
            case "d", "day", "days" -> 86_400 * SECOND_NS;
            case "" -> throw new IllegalArgumentException("a time needs a unit");
            default -> throw new IllegalArgumentException("the unit is not one of us, ms, s, min, h and d");
        };
    }

    private static long times(BigDecimal number, long factor) {
        BigDecimal product = number.multiply(BigDecimal.valueOf(factor));
        if (product.compareTo(BigDecimal.valueOf(Long.MAX_VALUE)) > 0) {
            throw new IllegalArgumentException("it is too large");
        }
        if (product.compareTo(BigDecimal.valueOf(product.longValue())) != 0) {
            throw new IllegalArgumentException("it does not come to a whole number");
        }
        return product.longValue();
    }

    private BigDecimal number() {
        if (take('-')) {
            throw new IllegalArgumentException("it is negative");
        }
        take('+');
        String whole = digits();
        String fraction = take('.') ? digits() : "";
        if (whole.isEmpty() && fraction.isEmpty()) {
            throw new IllegalArgumentException("a number is missing");
        }
        if (take(',')) {
            throw new IllegalArgumentException("a comma could mark thousands or a fraction");
        }
        boolean leadingZero = whole.isEmpty() || whole.charAt(0) == '0';
        if (fraction.length() == 3 && whole.length() <= 3 && !leadingZero) {
            throw new IllegalArgumentException("a point before three digits could mark thousands or a fraction");
        }
        BigDecimal number = new BigDecimal("0" + whole + "." + fraction);
        if (leadingZero && number.compareTo(BigDecimal.TEN) >= 0) {
            throw new IllegalArgumentException("a leading zero could mean octal, as it does for NCCL");
        }
        skipSpaces();
        return number;
    }

    /** Underscores may group digits, as in Java and Python. */
    private String digits() {
        StringBuilder digits = new StringBuilder();
        while (isDigitAt(position)) {
            digits.append(text.charAt(position++));
            if (isDigitAt(position + 1)) {
                take('_');
            }
        }
        return digits.toString();
    }

    private String unit() {
        int start = position;
        while (position < text.length() && Character.isLetter(text.charAt(position))) {
            position++;
        }
        String unit = text.substring(start, position);
        skipSpaces();
        return unit;
    }

    private void expectEnd() {
        if (position < text.length()) {
            throw new IllegalArgumentException("\"" + text.substring(position) + "\" is left over");
        }
    }

    private void skipSpaces() {
        while (position < text.length() && Text.isSpace(text.charAt(position))) {
            position++;
        }
    }

    private boolean take(char expected) {
        boolean found = position < text.length() && text.charAt(position) == expected;
        position += found ? 1 : 0;
        return found;
    }

    private boolean isDigitAt(int index) {
        return index < text.length() && text.charAt(index) >= '0' && text.charAt(index) <= '9';
    }
}
