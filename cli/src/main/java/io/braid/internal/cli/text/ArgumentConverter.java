package io.braid.internal.cli.text;

import io.braid.internal.config.Option;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.config.syntax.Quantity;
import io.braid.internal.config.syntax.Text;
import java.time.Duration;
import java.util.function.Function;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads an argument as a setting of the same type is read. */
public abstract class ArgumentConverter<T> implements ITypeConverter<T> {
    /** Such as 4M. */
    public static final class Size extends ArgumentConverter<Long> {
        public Size() {
            super(OptionTypes.size(0, 64L << 30));
        }
    }

    /** Such as 500ms. */
    public static final class Time extends ArgumentConverter<Duration> {
        public Time() {
            super(OptionTypes.duration(Duration.ofMillis(100), Duration.ofHours(1)));
        }
    }

    /** Such as 8Gbit/s, in bytes per second. */
    public static final class Rate extends ArgumentConverter<Long> {
        public Rate() {
            super(Quantity::bytesPerSecond, "a rate such as 500Mbit/s, 8Gbit/s or 1GB/s");
        }
    }

    private final Function<String, T> parser;
    private final String allowed;

    private ArgumentConverter(Option.Type<T> type) {
        this(type::parse, type.allowed());
    }

    private ArgumentConverter(Function<String, T> parser, String allowed) {
        this.parser = parser;
        this.allowed = allowed;
    }

    @Override
    public T convert(String text) {
        try {
            return parser.apply(Text.clean(text));
        } catch (IllegalArgumentException e) {
            String reason = e.getMessage() == null ? "" : " (" + e.getMessage() + ")";
            throw new TypeConversionException("'" + text + "' is not allowed" + reason + ": use " + allowed);
        }
    }
}
