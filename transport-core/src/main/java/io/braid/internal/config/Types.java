package io.braid.internal.config;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** The kinds of value that a setting can have. */
public final class Types {
    /** What {@link #integerOrAuto} gives for "auto". */
    public static final int AUTO = 0;

    private Types() {}

    private record Kind<T>(String allowed, Function<String, T> parser) implements Option.Type<T> {
        @Override
        public T parse(String text) {
            return parser.apply(text);
        }
    }

    /** Any text; empty when unset. */
    public static Option.Type<String> text() {
        return new Kind<>("any text", text -> text);
    }

    public static Option.Type<Boolean> flag() {
        return new Kind<>("on or off", text -> within(List.of("off", "on").indexOf(text), 0, 1) == 1);
    }

    public static Option.Type<Integer> integer(int min, int max) {
        return new Kind<>(min + " to " + max, text -> (int) within(Long.parseLong(text), min, max));
    }

    public static Option.Type<Integer> integerOrAuto(int min, int max) {
        return new Kind<>(
                "auto, or " + min + " to " + max,
                text -> text.equals("auto") ? AUTO : integer(min, max).parse(text));
    }

    public static Option.Type<Long> size(long minBytes, long maxBytes) {
        return new Kind<>(minBytes + " to " + maxBytes + " bytes", text -> {
            int shift = text.endsWith("KiB") ? 10 : text.endsWith("MiB") ? 20 : 0;
            return within(Long.parseLong(text.replaceAll("[KM]iB$", "")) << shift, minBytes, maxBytes);
        });
    }

    /** A length of time, or "0", which gives {@link Duration#ZERO}. */
    public static Option.Type<Duration> durationOrNever(Duration min, Duration max) {
        return new Kind<>("0, or a time such as 90s", text -> {
            if (text.equals("0")) {
                return Duration.ZERO;
            }
            String unit = text.replaceAll("^[0-9]+", "");
            int unitIndex = (int) within(List.of("us", "ms", "s", "min").indexOf(unit), 0, 3);
            long unitNs = new long[] {1_000, 1_000_000, 1_000_000_000, 60_000_000_000L}[unitIndex];
            long count = Long.parseLong(text.substring(0, text.length() - unit.length()));
            return Duration.ofNanos(within(count * unitNs, min.toNanos(), max.toNanos()));
        });
    }

    public static Option.Type<PortRange> portRange() {
        return new Kind<>("any, or a range such as 40000-40009", text -> {
            if (text.equals("any")) {
                return PortRange.ANY;
            }
            int dash = text.indexOf('-');
            int first = integer(1, 65_535).parse(dash < 0 ? text : text.substring(0, dash));
            return new PortRange(first, integer(first, 65_535).parse(text.substring(dash + 1)));
        });
    }

    /** CPU numbers; empty for "none". */
    public static Option.Type<List<Integer>> cpuList() {
        return new Kind<>("none, or CPU numbers such as 4,5", text -> {
            List<Integer> cpus = new ArrayList<>();
            for (String cpu : text.equals("none") ? new String[0] : text.split(",", -1)) {
                cpus.add(integer(0, 8191).parse(cpu));
            }
            return List.copyOf(cpus);
        });
    }

    public static <E extends Enum<E>> Option.Type<E> choice(Class<E> choices) {
        return new Kind<>(
                "one of " + Arrays.toString(choices.getEnumConstants()).toLowerCase(Locale.ROOT),
                text -> Enum.valueOf(choices, text.toUpperCase(Locale.ROOT)));
    }

    private static long within(long value, long min, long max) {
        if (value < min || value > max) {
            throw new IllegalArgumentException("out of range");
        }
        return value;
    }
}
