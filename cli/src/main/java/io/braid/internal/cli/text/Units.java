package io.braid.internal.cli.text;

import java.util.Locale;

/** Quantities for people, to three digits or so. Data is in powers of 1,000, as rates on a network are. */
public final class Units {
    private Units() {}

    public static String bytes(long count) {
        return scale(count, "B", "kB", "MB", "GB", "TB", "PB");
    }

    /** For example "2.10 GB (1.00 GB on the wire)". */
    public static String carried(long payloadBytes, long wireBytes) {
        return bytes(payloadBytes) + " (" + bytes(wireBytes) + " on the wire)";
    }

    public static String rate(long bytesPerSecond) {
        return bytes(bytesPerSecond) + "/s";
    }

    public static String bitRate(long bytesPerSecond) {
        return scale(bytesPerSecond * 8, "bit", "kbit", "Mbit", "Gbit", "Tbit") + "/s";
    }

    /** An interface's nominal speed. */
    public static String lineRate(long mbps) {
        return mbps % 1000 == 0 ? mbps / 1000 + " Gbit/s" : mbps + " Mbit/s";
    }

    public static String time(long nanoseconds) {
        return scale(nanoseconds, "ns", "us", "ms", "s");
    }

    /** For example "1 link" or "2 links". */
    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    /** A word of the code, such as an enum's constant, as users see it. */
    public static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static String scale(long value, String... units) {
        int unit = 0;
        double scaled = (double) value;
        for (; scaled >= 999.5 && unit < units.length - 1; unit++) {
            scaled /= 1000;
        }
        int decimals = unit == 0 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
        return String.format(Locale.ROOT, "%." + decimals + "f %s", scaled, units[unit]);
    }
}
