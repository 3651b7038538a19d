package io.braid.internal.config;

import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.PortRange;
import io.braid.internal.config.syntax.Quantity;
import io.braid.internal.config.syntax.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * The kinds of value that a setting can have. Each takes what people type, and refuses what could mean two things.
 *
 * <p>These are classes and not lambdas because they load while the plugin starts, where each lambda costs time.
 */
public final class OptionTypes {
    /** What {@link #integerOrAuto} gives for "auto". */
    public static final int AUTO = 0;

    static final int MAX_CPU = 8191;

    private static final int MAX_LISTED_CPUS = 1024;
    private static final List<String> YES = List.of("on", "true", "yes", "y", "1", "enable", "enabled");
    private static final List<String> NO = List.of("off", "false", "no", "n", "0", "disable", "disabled");

    /** A type whose values run from {@code min} to {@code max}: a count, bytes or nanoseconds. */
    abstract static class Bounded<T> implements Option.Type<T> {
        final long min;
        final long max;

        Bounded(long min, long max) {
            this.min = min;
            this.max = max;
        }

        /** {@code value} as a user would type it. */
        abstract String format(long value);

        final long within(long value) {
            if (value < min || value > max) {
                throw new IllegalArgumentException(value < min ? "it is too small" : "it is too large");
            }
            return value;
        }

        final String range() {
            return format(min) + " to " + format(max);
        }
    }

    private OptionTypes() {}

    /** Any text; empty when unset. */
    public static Option.Type<String> text() {
        return new Words(false);
    }

    /** Like {@link #text}, but {@link Config#text} never shows it. */
    public static Option.Type<String> secret() {
        return new Words(true);
    }

    /** The name of a file; empty when unset. */
    public static Option.Type<String> path() {
        return new FileName();
    }

    public static Option.Type<Boolean> flag() {
        return new Flag();
    }

    /** A whole number; {@code min} is not negative. */
    public static Option.Type<Integer> integer(int min, int max) {
        return new Count(min, max, false);
    }

    public static Option.Type<Integer> integerOrAuto(int min, int max) {
        return new Count(min, max, true);
    }

    public static Option.Type<Long> size(long minBytes, long maxBytes) {
        return new Size(minBytes, maxBytes);
    }

    public static Option.Type<Duration> duration(Duration min, Duration max) {
        return new Time(min, max, false);
    }

    /** A length of time, or "0", which gives {@link Duration#ZERO}. */
    public static Option.Type<Duration> durationOrNever(Duration min, Duration max) {
        return new Time(min, max, true);
    }

    public static Option.Type<PortRange> portRange() {
        return new Ports();
    }

    /** CPU numbers; empty for "none". */
    public static Option.Type<List<Integer>> cpuList() {
        return new Cpus();
    }

    public static <E extends Enum<E>> Option.Type<E> choice(Class<E> choices) {
        return new Choice<>(choices.getEnumConstants());
    }

    static boolean isSecret(Option.Type<?> type) {
        return type instanceof Words words && words.secret();
    }

    private static String word(String text) {
        return Text.clean(text).toLowerCase(Locale.ROOT);
    }

    /** The ends of {@code first-last}, or the one number twice. */
    private static int[] span(String text, Count ends) {
        String plain = text.replace("..", "-").replace('\u2013', '-').replace(':', '-');
        int dash = plain.indexOf('-', 1);
        int first = ends.parse(dash < 0 ? plain : plain.substring(0, dash));
        int last = dash < 0 ? first : ends.parse(plain.substring(dash + 1));
        if (last < first) {
            throw new IllegalArgumentException("the range ends before it starts");
        }
        return new int[] {first, last};
    }

    private record Words(boolean secret) implements Option.Type<String> {
        @Override
        public String parse(String text) {
            return Text.clean(text);
        }

        @Override
        public String allowed() {
            return "any text";
        }
    }

    private record FileName() implements Option.Type<String> {
        @Override
        public String parse(String text) {
            if (Text.isPem(text)) {
                throw new IllegalArgumentException("it is a file's content");
            }
            return Text.clean(text);
        }

        @Override
        public String allowed() {
            return "the path of a file";
        }
    }

    private static final class Flag implements Option.Type<Boolean> {
        @Override
        public Boolean parse(String text) {
            String word = word(text);
            if (!YES.contains(word) && !NO.contains(word)) {
                throw new IllegalArgumentException();
            }
            return YES.contains(word);
        }

        @Override
        public String allowed() {
            return "on or off";
        }
    }

    private static final class Count extends Bounded<Integer> {
        private final boolean orAuto;

        Count(int min, int max, boolean orAuto) {
            super(min, max);
            this.orAuto = orAuto;
        }

        @Override
        public Integer parse(String text) {
            String word = word(text);
            return orAuto && word.equals("auto") ? AUTO : (int) within(Quantity.count(word));
        }

        @Override
        public String allowed() {
            return (orAuto ? "auto, or " : "") + range();
        }

        @Override
        String format(long value) {
            return Long.toString(value);
        }
    }

    private static final class Size extends Bounded<Long> {
        Size(long minBytes, long maxBytes) {
            super(minBytes, maxBytes);
        }

        @Override
        public Long parse(String text) {
            return within(Quantity.bytes(Text.clean(text)));
        }

        @Override
        public String allowed() {
            return "a size from " + range();
        }

        @Override
        String format(long value) {
            return Quantity.ofBytes(value);
        }
    }

    private static final class Time extends Bounded<Duration> {
        private final boolean orNever;

        Time(Duration min, Duration max, boolean orNever) {
            super(min.toNanos(), max.toNanos());
            this.orNever = orNever;
        }

        @Override
        public Duration parse(String text) {
            String word = word(text);
            long ns = word.equals("never") || word.equals("none") || NO.contains(word) ? 0 : Quantity.nanoseconds(word);
            return Duration.ofNanos(orNever && ns == 0 ? 0 : within(ns));
        }

        @Override
        public String allowed() {
            return (orNever ? "0, or " : "") + "a time from " + range();
        }

        @Override
        String format(long value) {
            return Quantity.ofNanoseconds(value);
        }
    }

    private static final class Ports implements Option.Type<PortRange> {
        @Override
        public PortRange parse(String text) {
            String word = word(text);
            if (word.equals("any") || word.equals("auto") || word.equals("0")) {
                return PortRange.ANY;
            }
            if (word.indexOf(',') >= 0) {
                throw new IllegalArgumentException("a comma could mean two ports or all between them");
            }
            int[] ends = span(word, new Count(1, HostPort.MAX_PORT, false));
            return new PortRange(ends[0], ends[1]);
        }

        @Override
        public String allowed() {
            return "any, or a port or a range such as 40000-40009, within 1 to " + HostPort.MAX_PORT;
        }
    }

    private static final class Cpus implements Option.Type<List<Integer>> {
        @Override
        public List<Integer> parse(String text) {
            String word = word(text);
            if (word.equals("none") || word.equals("off")) {
                return List.of();
            }
            // To taskset, 0-10:2 is every second CPU.
            if (word.indexOf(':') >= 0) {
                throw new IllegalArgumentException("a colon could mark a range or a stride");
            }
            List<Integer> cpus = new ArrayList<>();
            for (String part : word.split(",", -1)) {
                int[] ends = span(Text.strip(part), new Count(0, MAX_CPU, false));
                if (cpus.size() + ends[1] - ends[0] >= MAX_LISTED_CPUS) {
                    throw new IllegalArgumentException("it lists more than " + MAX_LISTED_CPUS + " CPUs");
                }
                for (int cpu = ends[0]; cpu <= ends[1]; cpu++) {
                    cpus.add(cpu);
                }
            }
            return List.copyOf(cpus);
        }

        @Override
        public String allowed() {
            return "none, or CPU numbers such as 4-7,12, within 0 to " + MAX_CPU;
        }
    }

    private static final class Choice<E extends Enum<E>> implements Option.Type<E> {
        private final E[] constants;

        Choice(E[] constants) {
            this.constants = constants;
        }

        @Override
        public E parse(String text) {
            String word = word(text).replace('-', '_');
            // YAML turns an unquoted off into false.
            String meant = NO.contains(word) ? "off" : YES.contains(word) ? "on" : word;
            for (E constant : constants) {
                if (constant.name().toLowerCase(Locale.ROOT).equals(meant)) {
                    return constant;
                }
            }
            throw new IllegalArgumentException();
        }

        @Override
        public String allowed() {
            StringBuilder names = new StringBuilder();
            for (int i = 0; i < constants.length; i++) {
                names.append(i == 0 ? "" : i == constants.length - 1 ? " or " : ", ");
                names.append(constants[i].name().toLowerCase(Locale.ROOT));
            }
            return names.toString();
        }
    }
}
