package io.braid.internal.cli.text;

import io.braid.internal.config.Option;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.config.syntax.Text;
import java.time.Duration;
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

    private final Option.Type<T> type;

    private ArgumentConverter(Option.Type<T> type) {
        this.type = type;
    }

    @Override
    public T convert(String text) {
        try {
            return type.parse(Text.clean(text));
        } catch (IllegalArgumentException e) {
            String reason = e.getMessage() == null ? "" : " (" + e.getMessage() + ")";
            throw new TypeConversionException("'" + text + "' is not allowed" + reason + ": use " + type.allowed());
        }
    }
}
