package io.braid.internal.cli.perf;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.cli.text.Units;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;

/** nccl-tests' words for types and reductions. Braid's own are understood too. */
final class NcclTestsNames {
    private NcclTestsNames() {}

    static String of(DataType type) {
        return switch (type) {
            case FLOAT32 -> "float";
            case FLOAT64 -> "double";
            case FLOAT16 -> "half";
            default -> Units.word(type);
        };
    }

    static String of(ReduceOp op) {
        return switch (op) {
            case PRODUCT -> "prod";
            case AVERAGE -> "avg";
            default -> Units.word(op);
        };
    }

    /** The constants that {@code text} names: one, or all. Both all_reduce_perf and all-reduce mean allreduce. */
    static <E extends Enum<E>> List<E> parse(String what, String text, E[] constants, Function<E, String> name) {
        String word = text.strip().toLowerCase(Locale.ROOT).replaceAll("_perf$|[-_]", "");
        List<E> found = Arrays.stream(constants)
                .filter(constant -> List.of("all", name.apply(constant), Units.word(constant))
                        .contains(word))
                .toList();
        if (found.isEmpty()) {
            throw new UsageException("'" + text + "' is no " + what + ": use "
                    + Arrays.stream(constants).map(name).collect(Collectors.joining(", ")) + " or all");
        }
        return found;
    }
}
